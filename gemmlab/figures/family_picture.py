"""One node of the family tree: its shapes, its sweep, and what stays in a cache."""

from collections.abc import Callable, Sequence

from markupsafe import Markup

from gemmlab.book.markup import caption, side_by_side, table
from gemmlab.book.views import View
from gemmlab.colours import OPERAND
from gemmlab.experiments.family_trace import TINY_SHAPE, TINY_SIZES, Part
from gemmlab.figures.animation import film
from gemmlab.figures.drawing import Drawing, Grid, element
from gemmlab.figures.loop_picture import MEDIUM, Matrices, product_drawing
from gemmlab.models.paths import LAYER_THAT_CUTS, PATHS, Path

Sweep = Callable[[str, int], list[Part]]  # the parts after a variant's first few cuts

DIMENSIONS = {"A": "mk", "B": "kn", "C": "mn"}
SECONDS_A_PART = 1.8
TREE = {
    "GEMM": {
        layer: [path.leaf for path in PATHS.values() if path.layer == layer]
        for layer in LAYER_THAT_CUTS.values()
    }
}


def node(names: Sequence[str], sweep: Sweep) -> View:
    """`names` lead from the root of `TREE` to the node."""
    cuts = len(names) - 1
    path = next(x for x in PATHS.values() if (x.layer, x.leaf)[:cuts] == names[1:])
    story, roles = _story(path, cuts), _roles(path, cuts)
    drawing, matrices = product_drawing(TINY_SHAPE, story)
    background = drawing.lift()
    if cuts:
        parts = sweep(path.name, cuts)
        steps = sweep(path.name, 3) if cuts == 2 else parts
        each = len(steps) // len(parts)
        frames = [
            _frame(drawing, matrices, path, parts[i // each], step)
            for i, step in enumerate(steps)
        ]
    else:
        layers = {x.layer: x for x in PATHS.values()}.values()
        parts = [sweep(x.name, 1)[0] for x in layers]
        frames = [
            _first_cut(drawing, matrices, x, part)
            for x, part in zip(layers, parts, strict=True)
        ]
    drawing.add("g", background)
    rows = ([x, _shape(x, path[:cuts]), roles[x]] for x in DIMENSIONS)
    detail = (
        f"from the family's source, for {TINY_SHAPE[0]} × {TINY_SHAPE[0]} matrices "
        f"with blocks of {TINY_SIZES.mc} × {TINY_SIZES.mc}. Each square is one number."
    )
    return [
        side_by_side(
            film(drawing, frames, SECONDS_A_PART * len(parts)),
            element("p", story, class_="gl-text") + table(["", "Shape", "Role"], rows),
        ),
        caption("Traced", detail),
    ]


def _frame(
    drawing: Drawing, matrices: Matrices, path: Path, part: Part, step: Part
) -> Markup:
    """A layer's or a leaf's operands, and within a leaf's, the numbers now in use."""
    for x, piece in _pieces(matrices, part).items():
        drawing.fill(piece, OPERAND[x], MEDIUM)
        drawing.outline(piece)
    if step != part:
        in_use = _pieces(matrices, step)
        for x, piece in in_use.items():
            drawing.fill(piece, OPERAND[x], 0.9)
        block = in_use[path.resident]
        drawing.outline(block, 3)
        x_middle, y_middle = block.x + block.width / 2, block.y + block.height / 2
        drawing.text(
            x_middle,
            y_middle + 6,
            "L2",
            "middle",
            17,
            color="black",
            font_weight="bold",
        )
    _title(drawing, matrices, path.layer if step == part else path.leaf)
    return drawing.lift()


def _first_cut(drawing: Drawing, matrices: Matrices, path: Path, part: Part) -> Markup:
    for (x, piece), whole in zip(
        _pieces(matrices, part).items(), matrices, strict=True
    ):
        drawing.fill(whole, OPERAND[x], MEDIUM)
        drawing.rule(whole, (piece.rows, piece.columns), weight=2, opacity=0.9)
    _title(drawing, matrices, f"Cut {path.first}: {path.layer}")
    return drawing.lift()


def _title(drawing: Drawing, matrices: Matrices, text: str) -> None:
    a, b, _ = matrices
    drawing.text(a.x + a.width / 2, b.y + b.height / 2, text, "middle", 18)


def _pieces(matrices: Matrices, part: Part) -> dict[str, Grid]:
    pieces = {}
    for (x, dimensions), grid in zip(DIMENSIONS.items(), matrices, strict=True):
        rows, columns = (getattr(part, name) for name in dimensions)
        pieces[x] = grid.part(rows.start, columns.start, len(rows), len(columns))
    return pieces


def _shape(operand: str, short: Sequence[str]) -> str:
    sides = [f"{x}c" if x in short else x for x in DIMENSIONS[operand]]
    kind = ["matrix", "panel", "block"][sum(x in short for x in DIMENSIONS[operand])]
    return "{}, {}\N{NBSP}×\N{NBSP}{}".format(kind, *sides)


def _story(path: Path, cuts: int) -> str:
    return [
        "All three dimensions are long. Any one of them can be cut first.",
        f"{path.first} is cut. Two operands become panels, and every {path.layer} goes "
        f"through the whole of {path.streamed}.",
        f"{path.first} is cut, and then {path.second}. Only {path.long} is long, and "
        f"{path.resident} lacks it: so {path.resident} is the block.",
    ][cuts]


def _roles(path: Path, cuts: int) -> dict[str, str]:
    if cuts == 0:
        return dict.fromkeys(DIMENSIONS, "too large to stay in a cache")
    if cuts == 1:
        sibling = Path(path.first, path.long, path.second)
        return {path.streamed: "streams past, all of it"} | {
            x.resident: f"goes to L2 block by block, if the leaf is {x.leaf}"
            for x in (path, sibling)
        }
    return {
        path.resident: "stays in L2",
        path.kept: f"streams past; the same panel for all leaves of a {path.layer}",
        path.streamed: "streams past; a new panel for each leaf",
    }
