"""Draw a roofline as SVG, on logarithmic axes. The book and the command both use it."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from gemmlab.colours import BROWN, CYAN, OURS, PEER, PINK
from gemmlab.roofline.canvas import FONT, LEFT, LETTER, RIGHT, Canvas, Span
from gemmlab.roofline.diagnosis import Placement
from gemmlab.roofline.roofs import Ceilings, peak_label

COLOURS = {"L1": PINK, "L2": CYAN, "L3": BROWN, "memory": OURS}
RADII = {"L1": 5.8, "L2": 4.7, "L3": 3.6, "memory": 2.7}  # dots may share a place


class Mark(NamedTuple):
    """One speed, with a dot at its intensity for each level."""

    label: str
    intensities: dict[str, float]
    gflops: float
    spread: Span | None = None
    hollow: bool = False  # for what is modelled or assumed


def marks_of(placements: Iterable[Placement]) -> list[Mark]:
    return [
        Mark(
            p.name,
            p.intensities,
            p.gflops.median,
            (p.gflops.low, p.gflops.high),
            hollow=p.traffic.origin == "assumed",
        )
        for p in placements
    ]


def chart(
    roofs: Ceilings,
    peaks: Sequence[str],
    marks: Sequence[Mark] = (),
    *,
    levels: Sequence[str] | None = None,
    limits: tuple[Span, Span] | None = None,
    path: bool = False,
) -> str:
    """The named `peaks` and `levels`. With `path`, each mark is joined to the next."""
    slopes = {level: roofs.gbytes[level] for level in levels or roofs.gbytes}
    flats = {name: roofs.gflops[name] for name in peaks}
    canvas = Canvas(*(limits or limits_for(roofs, peaks, marks)))
    top, steepest = max(flats.values()), max(slopes.values())
    for level, rate in slopes.items():
        _slope(canvas, level, rate, top, roofs.margin(level) * (level in roofs.noise))
    drawn = {level for mark in marks for level in mark.intensities}
    _legend(canvas, slopes, sorted(drawn - slopes.keys()))
    for name, rate in sorted(flats.items(), key=lambda flat: -flat[1]):
        margin = roofs.margin(name) * (name in roofs.noise)
        _flat(canvas, name, rate, steepest, margin if rate == top else 0, rate < top)
    for before, after in pairwise(marks if path else ()):
        for level in sorted(before.intensities.keys() & after.intensities):
            ends = [(mark.intensities[level], mark.gflops) for mark in (before, after)]
            canvas.line(ends, "stroke='currentColor' opacity='.35'")
    for mark in marks:
        _dots(canvas, mark)
    for mark in marks:
        _name(canvas, mark)
    return canvas.svg(f"The roofline of {roofs.name}")


def limits_for(
    roofs: Ceilings, peaks: Sequence[str], marks: Sequence[Mark]
) -> tuple[Span, Span]:
    """Axes that hold every ridge and every mark."""
    flats = [roofs.gflops[name] for name in peaks]
    xs = [max(flats) / rate for rate in roofs.gbytes.values()]
    left, right = min(xs) / 16, max(xs) * 16
    dots = [x for mark in marks for x in mark.intensities.values()]
    left, right = (
        min([left, *(x / 2 for x in dots)]),
        max([right, *(x * 6 for x in dots)]),
    )
    speeds = [*flats, *(mark.gflops for mark in marks)]
    floor = min(min(speeds) / 2, left * min(roofs.gbytes.values()))
    return (left, right), (floor, max(speeds) * 2.2)


def _slope(canvas: Canvas, level: str, rate: float, top: float, margin: float) -> None:
    start, colour = max(canvas.across[0], canvas.up[0] / rate), _colour(level)
    ends = [(start, start * rate), (top / rate, top)]
    _band(canvas, ends, margin, colour)
    canvas.line(ends, f"stroke='{colour}' stroke-width='2'")


def _legend(canvas: Canvas, slopes: dict[str, float], others: Iterable[str]) -> None:
    """Above the frame, since the caches' slopes can be too close together to label."""
    entries = {level: f"{level} {rate:,.0f}" for level, rate in slopes.items()}
    entries[[*slopes][-1]] += " GB/s"
    spans = (
        f"<tspan dx='10' fill='{_colour(level)}'>{escape(words)}</tspan>"
        for level, words in (entries | {level: level for level in others}).items()
    )
    canvas.add(
        f"<text x='{LEFT - 10}' y='14' font-weight='600'>{''.join(spans)}</text>"
    )


def _flat(
    canvas: Canvas, name: str, rate: float, steepest: float, margin: float, lower: bool
) -> None:
    ends = [(max(rate / steepest, canvas.across[0]), rate), (canvas.across[1], rate)]
    _band(canvas, ends, margin, "currentColor")
    weight = "stroke-dasharray='4 3' opacity='.6'" if lower else "stroke-width='2'"
    canvas.line(ends, f"stroke='currentColor' {weight}")
    y = canvas.at(*ends[1])[1]
    words = f"{peak_label(name)} {rate:,.0f}"
    x = RIGHT - LETTER * len(words)
    canvas.label(words, [(x, y - 5), (x, y + FONT + 1), (x, y + 2 * FONT + 2)])


def _dots(canvas: Canvas, mark: Mark) -> None:
    xs = mark.intensities.values()
    row = [(min(xs), mark.gflops), (max(xs), mark.gflops)]
    canvas.line(row, "stroke='currentColor' opacity='.45'")
    for level, intensity in mark.intensities.items():
        (x, y), colour = canvas.at(intensity, mark.gflops), _colour(level)
        if mark.spread:
            canvas.line([(intensity, end) for end in mark.spread], f"stroke='{colour}'")
        radius = RADII.get(level, 3.6) if len(xs) > 1 else 3.6
        tip = f"{mark.label} {level}: {intensity:.3g} flops a byte, "
        tip += f"{mark.gflops:.3g} GFLOP/s"
        canvas.add(
            f"<circle cx='{x:.1f}' cy='{y:.1f}' r='{radius}' stroke='{colour}' "
            f"fill='{'none' if mark.hollow else colour}' stroke-width='1.5'>"
            f"<title>{escape(tip.strip())}</title></circle>"
        )
        canvas.keep_clear((x - 4, y - 4, x + 4, y + 4))


def _name(canvas: Canvas, mark: Mark) -> None:
    if mark.label:
        xs, width = (
            mark.intensities.values(),
            LETTER * len(mark.label) + 2 * sum(map(str.isupper, mark.label)),
        )
        (first, y), (last, _) = (canvas.at(f(xs), mark.gflops) for f in (min, max))
        sides = last + 8, first - 8 - width
        # Level with its dot, or just under it, a name cannot be taken for another's.
        spots = [(sides[0], y + 4), (last - width / 2, y + 16)]
        spots += [(x, y + down) for x in sides for down in (4, 11, 17, -4, -10)]
        spots += [(last - width / 2, y + down) for down in (-9, 30)]
        canvas.label(mark.label, spots, "font-weight='600'")


def _band(canvas: Canvas, ends: list[Span], margin: float, colour: str) -> None:
    if margin:
        above = [(x, y * (1 + margin)) for x, y in reversed(ends)]
        canvas.line([*ends, *above], f"fill='{colour}' opacity='.2'", "polygon")


def _colour(level: str) -> str:
    return COLOURS.get(level, PEER)
