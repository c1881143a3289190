"""The calls that the five loops make, traced on a tiny product."""

from dataclasses import dataclass

import numpy as np

from gemmlab.arrays import Array
from gemmlab.cpu.epilogue import Epilogue
from gemmlab.cpu.five_loops import five_loops
from gemmlab.cpu.tracing import corner, in_python
from gemmlab.cpu.workspace import Buffers
from gemmlab.models.blocks import Sizes

TINY_SHAPE = (8, 12, 6)
TINY_SIZES = Sizes(mr=2, nr=3, mc=4, kc=3, nc=6)


@dataclass(frozen=True)
class Step:
    """One call that the loops make, with the indices of those that have been entered."""

    action: str  # "pack B", "pack A" or "kernel"
    jc: int
    pc: int
    ic: int | None = None
    jr: int | None = None
    ir: int | None = None


@dataclass(frozen=True)
class Trace:
    shape: tuple[int, int, int]
    sizes: Sizes
    steps: list[Step]


def trace(shape: tuple[int, int, int] = TINY_SHAPE, sizes: Sizes = TINY_SIZES) -> Trace:
    """Run the source of `five_loops`, and note each call instead of making it."""
    m, n, k = shape
    a, b, c = np.empty((m, k)), np.empty((k, n)), np.empty((m, n))
    steps: list[Step] = []

    def pack(block: Array, packer: str, _buffer: Array) -> list[None]:
        if packer == "B":
            pc, jc = corner(block, b)
            steps.append(Step("pack B", jc, pc))
        else:
            ic, pc = corner(block, a)
            steps.append(Step("pack A", steps[-1].jc, pc, ic))
        return [None] * len(block)

    def update_tile(_kernel: None, _a: None, _b: None, tile: Array, *_: object) -> None:
        (i, j), last = corner(tile, c), steps[-1]
        ir, jr = i - (last.ic or 0), j - last.jc
        steps.append(Step("kernel", last.jc, last.pc, last.ic, jr, ir))

    unused = np.empty(0)
    epilogue, buffers = Epilogue(1, 0, unused, 0, 0), Buffers(unused, unused, unused)
    loops = in_python(five_loops, pack=pack, update_tile=update_tile)
    loops(a, b, c, epilogue, (sizes, None, "A", "B"), buffers)
    return Trace(shape, sizes, steps)
