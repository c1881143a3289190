"""Logarithmic axes of intensity and speed in SVG, with labels that avoid each other."""

import math
from collections.abc import Iterable
from html import escape

WIDTH, HEIGHT = 420, 330
LEFT, RIGHT, TOP, BOTTOM = 50, 414, 26, 292
FONT, LETTER = 12, 7.2  # the height of text, and about the width of a letter

Span = tuple[float, float]
Box = tuple[float, float, float, float]


class Canvas:
    def __init__(self, across: Span, up: Span) -> None:
        self.across, self.up = across, up
        self._parts: list[str] = []
        self._taken: list[Box] = []
        self._axes()

    def at(self, intensity: float, gflops: float) -> tuple[float, float]:
        def share(value: float, span: Span) -> float:
            return math.log(value / span[0]) / math.log(span[1] / span[0])

        x = LEFT + (RIGHT - LEFT) * share(intensity, self.across)
        return x, BOTTOM - (BOTTOM - TOP) * share(gflops, self.up)

    def line(self, points: Iterable[Span], style: str, tag: str = "polyline") -> None:
        corners = " ".join("{:.1f},{:.1f}".format(*self.at(*p)) for p in points)
        self.add(f"<{tag} points='{corners}' {style}/>")

    def text(self, x: float, y: float, words: str, style: str = "") -> None:
        self.add(f"<text x='{x:.1f}' y='{y:.1f}' {style}>{escape(words)}</text>")

    def add(self, element: str) -> None:
        self._parts.append(element)

    def keep_clear(self, box: Box) -> None:
        """Labels will avoid it."""
        self._taken.append(box)

    def label(self, words: str, spots: list[Span], style: str = "") -> None:
        """Write in the first spot that covers the least, and stays in the frame."""
        width = LETTER * len(words)

        def cost(spot: Span) -> int:
            x, y = spot
            covered = sum(
                x < right and left < x + width and y - FONT + 2 < bottom and top < y + 1
                for left, top, right, bottom in self._taken
            )
            return covered + 9 * (x < LEFT or x + width > RIGHT + 1)

        x, y = min(spots, key=cost)
        self.keep_clear((x, y - FONT + 2, x + width, y + 1))
        self.text(x + width / 2, y, words, f"text-anchor='middle' {style}")

    def svg(self, description: str) -> str:
        return (
            f"<svg class='gl-drawing' viewBox='0 0 {WIDTH} {HEIGHT}' role='img' "
            f"aria-label='{escape(description)}' style='max-width:560px' "
            f"font-size='{FONT}' fill='currentColor'>{''.join(self._parts)}</svg>"
        )

    def _axes(self) -> None:
        (left, right), (floor, ceiling) = self.across, self.up
        faint = "stroke='currentColor' opacity='.12'"
        for value in _decades(self.across):
            self.line([(value, floor), (value, ceiling)], faint)
            x = self.at(value, floor)[0]
            self.text(x, BOTTOM + 15, _tick(value), "text-anchor='middle'")
        for value in _decades(self.up):
            self.line([(left, value), (right, value)], faint)
            y = self.at(left, value)[1]
            self.text(LEFT - 4, y + 4, _tick(value), "text-anchor='end'")
        middle = "text-anchor='middle'"
        self.text(
            (LEFT + RIGHT) / 2, HEIGHT - 5, "intensity, in flops for each byte", middle
        )
        self.text(-BOTTOM / 2, FONT, "GFLOP/s", f"{middle} transform='rotate(-90)'")


def _decades(span: Span) -> list[float]:
    low, high = math.ceil(math.log10(span[0])), math.floor(math.log10(span[1]))
    return [10.0**power for power in range(low, high + 1, (high - low) // 9 + 1)]


def _tick(value: float) -> str:
    if 1e-3 <= value <= 1e3:
        return f"{value:g}"
    power = str(round(math.log10(value)))
    return "10" + power.translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
