"""Drawings for Three loops: walks over the matrices, tiles, and crowded sets."""

from markupsafe import Markup

from gemmlab.colours import OPERAND, TROUBLE
from gemmlab.experiments.three_loops.orders import Walk
from gemmlab.figures.drawing import Drawing, Grid

SIDE = 96  # of a matrix, in the drawing's units
DRAWN_LINE = 4  # elements in a cache line


def walk(trace: Walk) -> Markup:
    side = trace.side
    drawing = Drawing(340, 160, f"The elements that {trace.loops.__name__} uses first")
    for name, grid in _c_a_b(drawing, side).items():
        elements = trace.elements[name]
        for turns, opacity in ((side * side, 0.22), (side, 1)):
            for row, column in sorted(set(elements[:turns])):
                drawing.fill(grid.part(row, column, 1, 1), OPERAND[name], opacity)
        drawing.rule(grid, opacity=0.12)
        drawing.rule(grid, (1, DRAWN_LINE), opacity=0.55)
        down, across = (b - a for a, b in zip(*elements[:2], strict=True))
        words = {(0, 0): "stays put", (0, 1): "along a row", (1, 0): "down a column"}
        stride = "n" if down else across
        middle = grid.x + SIDE / 2
        drawing.text(middle, 136, words[down, across], "middle", 12)
        drawing.text(middle, 152, f"stride {stride}", "middle", 12, font_weight="bold")
    return drawing.svg()


def tiles(n: int, tile: int) -> Markup:
    drawing = Drawing(340, 124, f"One product of {tile} by {tile} tiles, at n = {n}")
    count = -(-n // tile)
    ic, pc, jc = (tile * (count * quarters // 4) for quarters in (1, 2, 3))
    corners = {"A": (ic, pc), "B": (pc, jc), "C": (ic, jc)}
    for name, grid in _c_a_b(drawing, n).items():
        row, column = corners[name]
        drawing.fill(
            grid.part(row, 0, tile, n) if name != "B" else grid, OPERAND[name], 0.2
        )
        drawing.rule(
            grid, (tile, tile), weight=min(1, tile * grid.cell / 8), opacity=0.35
        )
        drawing.fill(grid.part(row, column, tile, tile), OPERAND[name])
    return drawing.svg()


def sets(lines_in_set: list[int], ways: int) -> Markup:
    """One square for each set: empty, holding some lines, or asked to hold too many."""
    columns = 64
    while len(lines_in_set) > columns**2 // 2:
        columns *= 2
    grid = Grid(2, 2, -(-len(lines_in_set) // columns), columns, 336 / columns)
    drawing = Drawing(340, grid.height + 4, "The sets in which a column of B falls")
    squares: dict[str, list[str]] = {OPERAND["B"]: [], TROUBLE: []}
    for number, lines in enumerate(lines_in_set):
        if lines:
            row, column = divmod(number, columns)
            colour = TROUBLE if lines > ways else OPERAND["B"]
            squares[colour].append(f"M{column} {row}h1v1h-1z")
    placed = f"translate({grid.x} {grid.y}) scale({grid.cell})"
    for colour, path in squares.items():
        drawing.add("path", d="".join(path), fill=colour, transform=placed)
    drawing.rule(grid, weight=0.5, opacity=0.3)
    return drawing.svg()


def _c_a_b(drawing: Drawing, n: int) -> dict[str, Grid]:
    """Three square matrices, set out as C += A × B."""
    grids = {
        name: Grid(x, 22, n, n, SIDE / n)
        for name, x in {"C": 2, "A": 126, "B": 242}.items()
    }
    for name, grid in grids.items():
        drawing.text(grid.x + SIDE / 2, 15, name, "middle", font_weight="bold")
    drawing.text(112, 74, "+=", "middle")
    drawing.text(232, 74, "×", "middle")
    return grids
