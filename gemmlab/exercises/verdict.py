"""The checker's answer, and how it reads as plain text."""

from dataclasses import dataclass, field

import numpy as np

from gemmlab.arrays import Array
from gemmlab.exercises.exercise import Score

MOST_CELLS = 64  # a side of the picture of wrong elements


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    exercise: str
    problem: str = ""
    hint: str = ""
    wrong: Array | None = None
    scores: list[Score] = field(default_factory=list)
    printed: str = ""

    @property
    def passed(self) -> bool:
        return not self.problem

    def __bool__(self) -> bool:
        return self.passed

    @property
    def headline(self) -> str:
        return f"{self.exercise}: " + (
            "passed." if self else f"not yet. {self.problem}"
        )

    def picture(self) -> tuple[Array, str] | None:
        """The wrong elements, pooled if there are too many to draw, and a legend."""
        if self.wrong is None or not self.wrong.size:
            return None
        cells = np.atleast_2d(self.wrong)
        cells = cells.reshape(-1, cells.shape[-1])
        legend = "The wrong elements in a grid of {} × {}".format(*cells.shape)
        steps = [-(-side // MOST_CELLS) for side in cells.shape]
        for axis, step in enumerate(steps):
            starts = np.arange(0, cells.shape[axis], step)
            cells = np.logical_or.reduceat(cells, starts, axis)
        return cells, legend + (", {} × {} to a mark".format(*steps) * (max(steps) > 1))

    def __repr__(self) -> str:
        lines = [self.headline]
        if picture := self.picture():
            lines.append(f"{picture[1]}:")
            lines += ["  " + "".join(np.where(row, "X", ".")) for row in picture[0]]
        lines += [f"  {describe(score)}" for score in self.scores]
        lines += [f"Hint: {self.hint}"] * bool(self.hint)
        lines += [f"Your code printed:\n{self.printed.rstrip()}"] * bool(self.printed)
        return "\n".join(lines)

    def _ipython_display_(self) -> None:
        from gemmlab.exercises.report import show_verdict

        show_verdict(self)


def describe(score: Score) -> str:
    def amount(value: float) -> str:
        number = (
            f"{value:,.0f}"
            if value >= 100
            else np.format_float_positional(value, 2, fractional=False, trim="-")
        )
        return f"{number} {score.unit}".replace(" %", "%").strip()

    goal = "" if score.at_most is None else f" (goal: at most {amount(score.at_most)})"
    return f"{score.name}: {amount(score.value)}{goal}"
