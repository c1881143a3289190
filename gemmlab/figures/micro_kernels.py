"""Figures for Micro-kernels: the steps' speeds, and a tile's registers and code."""

from collections.abc import Mapping

from gemmlab.bench.kernels import PRODUCT_SHAPE
from gemmlab.book.markup import caption, measured, side_by_side, table
from gemmlab.book.views import View
from gemmlab.colours import OURS, PEER, TROUBLE
from gemmlab.experiments.micro_kernels import OrderTrial, Tile
from gemmlab.figures import register_picture
from gemmlab.figures.assembly_listing import COLOURS, loop_counts, loop_listing
from gemmlab.figures.charts import WHISKERS, bars
from gemmlab.figures.drawing import element
from gemmlab.jit.listing import Loop
from gemmlab.measure.timer import Spread
from gemmlab.models.registers import Budget

PEAK_AXIS = "% of the measured FMA peak"
IN_L1 = f"one core, float32, one tile with its slivers in L1. {WHISKERS}"
IN_FIVE_LOOPS = "one core, float32, m, n, k = {}, {}, {}, packing included. {}".format(
    *PRODUCT_SHAPE, WHISKERS
)


def code(loop: Loop) -> View:
    return [
        loop_counts(loop),
        loop_listing(loop),
        caption("Compiled", f"by LLVM. {COLOURS}"),
    ]


def ladder(shares: Mapping[str, Spread], predicted: Mapping[str, float]) -> View:
    """The steps for which there is a prediction."""
    rows = {
        f"{name} (predicted {share:.3g})": (shares[name], OURS)
        for name, share in predicted.items()
    }
    return [bars(rows, PEAK_AXIS, range=[0, 105]), measured(IN_L1)]


def in_both_places(alone: Mapping[str, Spread], product: Mapping[str, Spread]) -> View:
    rows = {}
    for name, share in product.items():
        rows[f"{name}, alone"] = alone[name], PEER
        rows[f"{name}, in a product"] = share, OURS
    figure = bars(rows, PEAK_AXIS, range=[0, 105])
    return [figure, measured(f"alone, from L1; and in a product, {IN_FIVE_LOOPS}")]


def orders(mr: int, vectors: int, turn: int) -> View:
    """The two ways through one rank-1 update, side by side."""
    panels = [
        element("b", f"Holding {hold}")
        + register_picture.update(Budget(mr, vectors, hold), turn)
        for hold in "BA"
    ]
    note = "for one step along k. Each box is a vector; the faintest are not in a register."
    return [side_by_side(*panels), caption("Drawn", note)]


def tile(result: Tile) -> View:
    isa, budget, loop = result.isa, result.budget, result.loop
    views: list[View] = [register_picture.register_file(budget, isa.registers)]
    if result.share is not None:
        name = f"{budget.mr}×{result.nr}, holding {budget.hold}"
        row = {name: (result.share, TROUBLE if loop.spills else OURS)}
        views += [bars(row, PEAK_AXIS, range=[0, 105]), measured(IN_L1)]
    origin = f"by LLVM: {budget.mr}×{result.nr} for {isa.name}. {COLOURS}"
    return [*views, loop_counts(loop), loop_listing(loop), caption("Compiled", origin)]


def order_table(trials: list[OrderTrial]) -> View:
    rows = [
        [
            f"{isa.name}, {mr}×{nr}",
            f"{Budget(mr, nr // isa.lanes(4), 'B').total} of {isa.registers}",
            free.spills,
            kept.spills,
        ]
        for isa, mr, nr, kept, free in trials
    ]
    return [
        table(["Tile", "Registers", "Spills without", "Spills with"], rows),
        caption("Counted", "in one turn of the loop, without and with keep_order."),
    ]
