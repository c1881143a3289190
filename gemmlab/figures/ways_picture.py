"""A cache drawn as its ways, side by side, and what the model puts in them."""

from math import ceil

from markupsafe import Markup

from gemmlab.colours import OPERAND, TROUBLE
from gemmlab.experiments.block_sizes import Filling
from gemmlab.figures.drawing import Drawing
from gemmlab.figures.quantities import in_bytes

WIDTH, HEIGHT, TOP = 340, 64, 24
CACHE_WIDTH = 224  # the rest of the drawing is for what overflows

_PIECES = {
    "L1": {"B": "B's sliver", "A": "A's sliver", "C": "C"},
    "L2": {"A": "A's block", "B": "B's sliver", "C": "C"},
}


def ways(filling: Filling, room_to_overflow: bool = True) -> Markup:
    """Each column is a way. A contiguous piece fills one way, and then the next."""
    cache, names = filling.cache, _PIECES[filling.cache.name]
    title = f"{cache.name}: {cache.ways} ways of {in_bytes(cache.way_bytes)}"
    shares = {x: f"{names[x]}: {count:.3g}" for x, count in filling.ways.items()}
    description = f"{title}. Ways taken by {', '.join(shares.values())}."
    drawing = Drawing(WIDTH, TOP + HEIGHT + 26, description)
    drawing.text(1, TOP - 8, title, font_weight="bold")
    inside = CACHE_WIDTH if room_to_overflow else WIDTH - 2
    column, start = inside / cache.ways, 0.0
    for place, (operand, count) in enumerate(filling.ways.items()):
        _pour(drawing, start, start + count, column, OPERAND[operand])
        start += count
        x = 1 + 135 * place
        drawing.box(x, TOP + HEIGHT + 9, 11, 11, fill=OPERAND[operand])
        drawing.text(x + 15, TOP + HEIGHT + 19, shares[operand])

    line = {"fill": "none", "stroke": "currentColor"}
    for way in range(cache.ways):
        drawing.box(1 + way * column, TOP, column, HEIGHT, stroke_width=0.7, **line)
    drawing.box(1, TOP, inside, HEIGHT, stroke_width=2, **line)
    if filling.overflow:
        width = min(ceil(filling.overflow) * column, WIDTH - inside - 2)
        drawing.box(
            1 + inside, TOP, width, HEIGHT,
            fill="none", stroke=TROUBLE, stroke_width=2, stroke_dasharray="4 3",
        )  # fmt: skip
        drawing.text(WIDTH - 1, TOP - 8, f"{filling.overflow:.3g} too many", "end")
    return drawing.svg()


def _pour(
    drawing: Drawing, start: float, end: float, column: float, colour: str
) -> None:
    """Colour the ways from `start` to `end`, as far as the drawing goes."""
    for way in range(int(start), min(ceil(end), int((WIDTH - 1) / column))):
        top, bottom = max(start - way, 0), min(end - way, 1)
        y, height = TOP + top * HEIGHT, (bottom - top) * HEIGHT
        drawing.box(1 + way * column, y, column, height, fill=colour, opacity=0.85)


def registers(used: int, total: int) -> Markup:
    title = f"Registers: the tile of C takes {used} of {total}"
    drawing = Drawing(WIDTH, TOP + 22, title)
    drawing.text(1, TOP - 8, title, font_weight="bold")
    column = (WIDTH - 2) / total
    for register in range(total):
        drawing.box(
            1 + register * column, TOP, column, 20,
            fill=OPERAND["C"] if register < used else "none", fill_opacity=0.85,
            stroke="currentColor", stroke_width=0.7,
        )  # fmt: skip
    return drawing.svg()
