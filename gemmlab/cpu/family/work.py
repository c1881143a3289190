"""What every level of the family is handed: sizes, routines and buffers."""

from collections.abc import Callable
from typing import NamedTuple

from gemmlab.arrays import Array
from gemmlab.cpu.context import Packer, make_context, routine
from gemmlab.cpu.epilogue import ACTIVATIONS, Epilogue
from gemmlab.cpu.workspace import ALIGNMENT
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import round_up
from gemmlab.jit.values import Int, Pointer
from gemmlab.jit.vector import VectorCode
from gemmlab.models.blocks import Sizes
from gemmlab.models.paths import Path


class Room(NamedTuple):
    """How and where one factor is packed."""

    packer: Packer
    buffer: Array


class Work(NamedTuple):
    sizes: Sizes
    a: Room
    b: Room
    tiles: Array  # for a temporary C
    scratch: Array  # for a partial tile
    just_add: Epilogue
    kernel: int
    adder: int


def buffer_lengths(path: Path, shape: tuple[int, int, int], sizes: Sizes) -> list[int]:
    """The numbers in the buffers for A, B, a temporary C and a partial tile."""
    (m, n, k), (mr, nr, mc, kc, nc) = shape, sizes
    rows = round_up(m if path.long == "m" else mc, mr)
    columns = round_up(n if path.long == "n" else nc, nr)
    depth = k if path.long == "k" else kc
    lengths = {"A": rows * depth, "B": depth * columns, "C": rows * columns}
    # Of the streamed operand, only the part in use is ever copied.
    if path.long == "k":
        in_use = {"A": rows * kc, "B": kc * columns}
    else:
        in_use = {"A": mr * kc, "B": kc * nr, "C": 0}
    lengths[path.streamed] = in_use[path.streamed]
    return [round_up(x, ALIGNMENT) for x in (*lengths.values(), mr * nr)]


def make_work(
    sizes: Sizes, kernel: Callable[..., None], lengths: list[int], memory: Array
) -> Work:
    """Build the routines, and share `memory` out among the buffers."""
    dtype, (mr, nr, *_) = memory.dtype, sizes
    lanes = this_machine().isa.lanes(dtype.itemsize)
    context = make_context(sizes, dtype, lanes)
    a, b, c, scratch = (memory[sum(lengths[:i]) :][: lengths[i]] for i in range(4))
    one, (low, high) = dtype.type(1), map(dtype.type, ACTIVATIONS[None])
    return Work(
        sizes,
        Room(context.pack_a, a),
        Room(context.pack_b, b),
        c[: len(c) - len(c) % (mr * nr)].reshape(-1, mr, nr),
        scratch[: mr * nr].reshape(mr, nr),
        Epilogue(one, one, memory[:0], low, high),
        routine(kernel, dtype, lanes, mr, nr),
        routine(add_tiles, dtype, lanes, nr),
    )


def add_tiles(v: VectorCode, nr: int) -> None:
    """Add `count` contiguous tiles, `step` numbers apart, to a band of `rows` rows of C."""
    count, rows, tiles, step, c, ldc = v.arguments(
        count=Int, rows=Int, tiles=Pointer, step=Int, c=Pointer, ldc=Int
    )
    for t in v.loop(count):
        for i in v.loop(rows):
            source, target = tiles + (t * step + i * nr), c + (i * ldc + t * nr)
            for j in range(0, nr, v.lanes):
                v.store(target + j, v.load(target + j) + v.load(source + j))
