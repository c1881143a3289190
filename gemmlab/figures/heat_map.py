"""The measured map of speed over mc and kc."""

from gemmlab.book.markup import measured
from gemmlab.book.views import View
from gemmlab.colours import OURS, TROUBLE
from gemmlab.experiments.block_sweep import Point, Sweep
from gemmlab.figures.drawing import Drawing

WIDTH, LEFT, TOP, ROW = 340, 36, 18, 46
PALEST = 0.6  # the share of the best speed at which the colour has faded away


def heat_map(sweep: Sweep) -> View:
    mcs = sorted({mc for mc, _ in sweep.speeds}, reverse=True)
    kcs = sorted({kc for _, kc in sweep.speeds})
    marks = {"model": sweep.model, "default": sweep.default, "best": sweep.ranking[0]}
    column, bottom = (WIDTH - LEFT - 2) / len(kcs), TOP + ROW * len(mcs)
    places = {
        (mc, kc): (LEFT + j * column, TOP + i * ROW)
        for i, mc in enumerate(mcs)
        for j, kc in enumerate(kcs)
    }
    description = "Speed over mc and kc. " + " ".join(
        f"The {name} is mc = {mc}, kc = {kc}, at {sweep.speeds[mc, kc].median:.2f}."
        for name, (mc, kc) in marks.items()
    )
    drawing = Drawing(WIDTH, bottom + 36, description)
    fastest = sweep.speeds[marks["best"]].median
    for point, (x, y) in places.items():
        low, median, high = sweep.speeds[point]
        shade = max(0, (median / fastest - PALEST) / (1 - PALEST)) ** 2
        drawing.box(x, y, column - 1, ROW - 1, fill=OURS, opacity=0.04 + 0.66 * shade)
        drawing.text(x + column / 2, y + 27, f"{median:.2f}", "middle")
        drawing.text(x + column / 2, y + 39, f"±{(high - low) / 2:.2f}", "middle", 10)
    _edge_of_l2(drawing, sweep.fits_l2, places, column)
    for point in dict.fromkeys(marks.values()):
        (x, y), names = places[point], [n for n in marks if marks[n] == point]
        label = names[0] if len(names) == 1 else "+".join(name[0] for name in names)
        outline = {"fill": "none", "stroke": "currentColor", "stroke_width": 1.5}
        drawing.box(x + 1, y + 1, column - 3, ROW - 3, **outline)
        drawing.text(x + column / 2, y + 13, label, "middle", 9, font_weight="bold")

    drawing.text(LEFT - 5, TOP - 4, "mc", "end", font_weight="bold")
    drawing.text((WIDTH + LEFT) / 2, bottom + 31, "kc", "middle", font_weight="bold")
    for mc in mcs:
        drawing.text(LEFT - 5, places[mc, kcs[0]][1] + 27, str(mc), "end", 12)
    for kc in kcs:
        drawing.text(
            places[mcs[0], kc][0] + column / 2, bottom + 14, str(kc), "middle", 12
        )
    detail = (
        f"one core, {sweep.dtype}, n = {sweep.n}, a {sweep.tile[0]}×{sweep.tile[1]} tile, "
        f"{sweep.rounds} interleaved rounds. The default's speed is 1, and stronger colour "
        "is faster. ± covers the middle half of the rounds. Beyond the red line, the block "
        "of A is larger than L2. Marks that share a cell are cut to their initials."
    )
    return [drawing.svg(), measured(detail)]


def _edge_of_l2(
    drawing: Drawing, fits: set[Point],
    places: dict[Point, tuple[float, int]], column: float,
) -> None:  # fmt: skip
    """Draw each side that lies between a point that fits and one that does not."""
    mcs, kcs = (sorted(set(axis)) for axis in zip(*places, strict=True))
    sides = []
    for (mc, kc), (x, y) in places.items():
        if (mc, kc) not in fits:
            i, j = mcs.index(mc), kcs.index(kc)
            if j and (mc, kcs[j - 1]) in fits:
                sides.append(f"M{x - 0.5:g} {y - 0.5:g}v{ROW}")
            if i and (mcs[i - 1], kc) in fits:
                sides.append(f"M{x - 0.5:g} {y + ROW - 0.5:g}h{column:g}")
    style = {"stroke": TROUBLE, "stroke_width": 2.5, "stroke_linecap": "square"}
    drawing.add("path", d="".join(sides), **style)
