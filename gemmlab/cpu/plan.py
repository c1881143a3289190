"""Decide how one shape is multiplied: the block sizes, and each thread's part of C."""

from functools import lru_cache
from typing import Any, NamedTuple

from gemmlab.arrays import FloatType
from gemmlab.cpu.context import make_context
from gemmlab.cpu.workspace import Layout, layout_for
from gemmlab.hardware.machine import Machine, this_machine
from gemmlab.integers import round_up
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import Blocks, Sizes

# A smaller part takes less time than handing it to another core.
LEAST_FMAS_A_THREAD = 1 << 19
# In vector FMAs: about a fifth of a second. Python sees Ctrl-C only between rounds.
MOST_EFFORT_A_ROUND = 1 << 30


class Plan(NamedTuple):
    context: Any  # tuples of whole numbers, whose type says which loops run
    layout: Layout
    # C is cut into `parts` rectangles of this many rows and columns.
    parts: int
    rows: int
    columns: int
    # A round gives one rectangle to each thread, for this many steps along k.
    threads: int
    depth: int


def threads_worth_using(m: int, n: int, k: int) -> int:
    return m * n * k // LEAST_FMAS_A_THREAD or 1


@lru_cache(maxsize=1024)
def make_plan(
    m: int, n: int, k: int, dtype: FloatType, threads: int,
    blocks: Blocks | None, machine: Machine | None = None,
) -> Plan:  # fmt: skip
    """A plan for the five loops."""
    machine = machine or this_machine()
    lanes = machine.isa.lanes(dtype.itemsize)
    mr, nr, mc, kc, nc = default_sizes(machine, dtype.itemsize, blocks)
    rows, columns = split_c(m, n, mr, nr, threads)
    if blocks is None:
        # kc decides the order of the sums, so it must not depend on the threads.
        mc, kc, nc = even(rows, mc, mr), even(k, kc, 1), even(columns, nc, nr)
    sizes = Sizes(mr, nr, mc, kc, nc).within(rows, columns, k)
    context, layout = make_context(sizes, dtype, lanes), layout_for(sizes)
    return in_rounds(context, layout, (m, n), (rows, columns), threads, lanes)


def split_c(m: int, n: int, mr: int, nr: int, threads: int) -> tuple[int, int]:
    """The rectangle of whole tiles with which `threads` threads cover C soonest.

    Each thread packs its own rows of A and columns of B, so a square is best.
    """

    def cost(rectangle: tuple[int, int]) -> int:
        rows, columns = rectangle
        return rows * columns + 2 * nr * (rows + columns)  # FMAs, and packing

    return min(
        (
            (round_up(-(-m // down), mr), round_up(-(-n // (threads // down)), nr))
            for down in range(threads, 0, -1)
        ),
        key=cost,
    )


def in_rounds(
    context: Any, layout: Layout, shape: tuple[int, int], rectangle: tuple[int, int],
    threads: int, lanes: int,
) -> Plan:  # fmt: skip
    """Finish a plan, cutting a long product only between tiles and between passes."""
    (m, n), (rows, columns), sizes = shape, rectangle, context.sizes
    unit = sizes.mr * sizes.nr
    while (effort := _effort(rows, columns, sizes, lanes)) > MOST_EFFORT_A_ROUND:
        if max(rows, columns) <= unit:
            break
        if rows > columns:
            rows = round_up(-(-rows // 2), unit)
        else:
            columns = round_up(-(-columns // 2), unit)
    parts = -(-m // rows) * -(-n // columns)
    depth = max(MOST_EFFORT_A_ROUND // effort, 1) * sizes.kc
    return Plan(context, layout, parts, rows, columns, min(threads, parts), depth)


def _effort(rows: int, columns: int, sizes: Sizes, lanes: int) -> int:
    """A generous guess at one pass over a rectangle, also with senseless block sizes."""
    mr, nr, mc, kc, nc = sizes
    blocks, panels = -(-rows // mc), -(-columns // nc)
    tiles = blocks * -(-mc // mr) * panels * -(-nc // nr)
    a_tile = kc * max(mr * nr // lanes, 8) + 4 * mr * nr + 200
    return tiles * a_tile + 16 * kc * (rows * panels + columns)  # FMAs, and packing


def even(length: int, block: int, unit: int) -> int:
    """Shrink a block until `length` falls into equal pieces, with no thin last one."""
    pieces = -(-length // block)
    return round_up(-(-length // pieces), unit)
