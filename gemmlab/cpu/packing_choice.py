"""One program that packs A, B, both or neither, to show what packing is worth.

The loops, the block sizes and the arithmetic are the same for every choice.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from numpy.typing import ArrayLike

from gemmlab.arrays import Array, FloatType
from gemmlab.cpu import arguments
from gemmlab.cpu.context import make_context
from gemmlab.cpu.packing_loops import Setup, loops
from gemmlab.cpu.strided_kernel import strided_kernels
from gemmlab.cpu.workspace import (
    Layout,
    buffers_of,
    give_back,
    layout_for,
    take,
)
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.jit.compiled import compiled, entry_point
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import Blocks

# What each choice packs: A, and B.
CHOICES = {
    "neither": (False, False),
    "A": (True, False),
    "B": (False, True),
    "both": (True, True),
}


def multiply(
    a: ArrayLike, b: ArrayLike, c: Array | None = None,
    *, packed: str, blocks: Blocks | None = None,
) -> Array:  # fmt: skip
    """Return a @ b, in `c` if given, packing "A", "B", "both" or "neither". One thread.

    The result has the bits of `gemm`'s for the same `blocks`. The rows of c must be
    contiguous, as must those of b if it is not packed, and a's rows or columns if it is
    not. A last, ragged sliver is always packed.
    """
    a, b, dtype = arguments.factors(a, b)
    out = np.empty((len(a), b.shape[1]), dtype) if c is None else c
    if c is not None:
        c = arguments.output(c, (len(a), b.shape[1]), dtype)
    a, b = arguments.detached(a, c, dtype), arguments.detached(b, c, dtype)
    prepared(a, b, out, packed, blocks)()
    return out


def prepared(
    a: Array, b: Array, c: Array, packed: str,
    blocks: Blocks | None = None, repeats: int = 1,
) -> Callable[[], None]:  # fmt: skip
    """`multiply` with its checks done, for timing: a call does `repeats` products."""
    if not isinstance(packed, str) or packed not in CHOICES:
        raise ValueError(f"packed must be one of {', '.join(CHOICES)}, not {packed!r}")
    repeats = whole_number("repeats", repeats, 1 << 30)
    a, b, dtype = arguments.factors(a, b)
    if blocks is not None:
        arguments.check_blocks(blocks, dtype)
    (m, k), n, machine = a.shape, b.shape[1], this_machine()
    c = arguments.output(c, (m, n), dtype)
    sizes = default_sizes(machine, dtype.itemsize, blocks).within(m, n, k)
    if 0 in (m, n, k):
        return partial(c.fill, 0)
    _check_layouts(a, b, c, *CHOICES[packed])

    lanes = machine.isa.lanes(dtype.itemsize)
    _, _, pack_a, pack_b = make_context(sizes, dtype, lanes)
    kernels = strided_kernels(sizes.mr, sizes.nr, dtype, lanes)
    setup = Setup(sizes, kernels, pack_a, pack_b, *CHOICES[packed])
    layout = layout_for(sizes)
    start = _entry_point(dtype, numba.typeof(setup), numba.typeof(layout))

    def run() -> None:
        memory = take(layout.length, dtype)
        start(a, b, c, setup, layout, memory, repeats)
        give_back(memory)

    return run


def _check_layouts(
    a: Array, b: Array, c: Array, a_is_packed: bool, b_is_packed: bool
) -> None:
    def has_rows(x: Array) -> bool:
        down, across = x.strides
        return down % x.itemsize == 0 and (across == x.itemsize or x.shape[1] == 1)

    for name, x in [("a", a), ("b", b)]:
        if x.dtype != c.dtype or arguments.overlap(x, c):
            raise ValueError(f"{name} must have c's type, and share no memory with it")
    a_fits = a_is_packed or has_rows(a) or has_rows(a.T)
    for x, fits, need in [
        (a, a_fits, "a must be packed, or have contiguous rows or columns"),
        (b, b_is_packed or has_rows(b), "b must be packed, or have contiguous rows"),
        (c, has_rows(c), "c must have contiguous rows"),
    ]:
        if not fits:
            raise ValueError(f"{need}, but its strides are {x.strides}")


@compiled
def _repeat(
    a: Array, b: Array, c: Array,
    setup: Setup, layout: Layout, memory: Array, repeats: int,
) -> None:  # fmt: skip
    for _ in range(repeats):
        loops(a, b, c, setup, buffers_of(memory, 0, layout, setup.sizes))


@cache
def _entry_point(dtype: FloatType, setup: Any, layout: Any) -> Callable[..., None]:
    number: Any = numba.from_dtype(dtype)
    matrix, vector = types.Array(number, 2, "A"), types.Array(number, 1, "C")
    return entry_point(_repeat, *[matrix] * 3, setup, layout, vector, types.int64)
