"""The micro-kernel of the paths that leave A where it lies.

    kernel(kc, a, lda, b, ldb, ahead, step, c, ldc, width, bias, alpha, beta, low, high)

The contract is that of `microkernel.py`, except that:

- `a` is mr contiguous rows, or kc contiguous columns, `lda` numbers apart.
- `b` is kc rows of whole vectors, `ldb` numbers apart.
- Step p may prefetch `ahead + p * step`.
- A ragged kernel touches only the first `width` columns of `c` and `bias`.
"""

from typing import Any, NamedTuple

from gemmlab.arrays import Array, FloatType
from gemmlab.cpu.context import routine
from gemmlab.cpu.epilogue import Epilogue
from gemmlab.cpu.microkernel import store_tile
from gemmlab.hardware.isa import VectorISA
from gemmlab.integers import round_up
from gemmlab.jit.compiled import inlined
from gemmlab.jit.intrinsics import address, call, itemsize
from gemmlab.jit.values import Int, Pointer, Scalar
from gemmlab.jit.vector import VectorCode

UNROLL = 4


def direct_kernel(
    v: VectorCode, mr: int, nr: int, a_by_rows: bool, ragged: bool
) -> None:
    kc, a, lda, b, ldb, ahead, step, c, ldc, width, *epilogue = _arguments(v)
    down, along = (lda, 1) if a_by_rows else (1, lda)
    a_rows, columns = [v.opaque(a + i * down) for i in range(mr)], range(0, nr, v.lanes)
    tile = v.zeros((i, j) for i in range(mr) for j in columns)

    for copy, p in enumerate(v.unrolled_loop(kc, UNROLL)):
        if copy == 0:
            v.prefetch(ahead + p * step)
        b_values = {j: v.load(b + p * ldb + j) for j in columns}
        for i, a_row in enumerate(a_rows):
            a_value = v.broadcast(a_row + p * along)
            for j in columns:
                tile[i, j] = v.fma(a_value, b_values[j], tile[i, j])
            v.keep_order(*(tile[i, j] for j in columns))

    last = columns[-1]
    masks = {last: v.first_lanes(width - last)} if ragged else {}
    store_tile(v, tile, c, ldc, *epilogue, masks=masks)  # type: ignore[misc]


def tile_for(m: int, n: int, isa: VectorISA, lanes: int) -> tuple[int, int]:
    """A tile of few rows, since each takes an address register, and no wider than C."""
    vectors = min(-(-n // lanes), isa.registers // 8)
    rows = 8 if vectors == 1 else 6  # eight sums, to keep the FMA units busy
    return -(-m // -(-m // rows)), vectors * lanes  # 8 rows are 4 + 4, not 6 + 2


class Kernels(NamedTuple):
    """One kernel for whole tiles, and one for each kind of tile at C's edges."""

    whole: int
    narrow: int
    short: int
    corner: int


def kernels_for(
    m: int, n: int, mr: int, nr: int, a_by_rows: bool, dtype: FloatType, lanes: int
) -> Kernels:
    def kernel(rows: int, columns: int) -> int:
        tile, ragged = (rows, round_up(columns, lanes)), columns % lanes > 0
        return routine(direct_kernel, dtype, lanes, *tile, a_by_rows, ragged)

    heights, widths = (mr, m % mr or mr), (min(nr, n), n % nr or nr)
    return Kernels(*[kernel(rows, columns) for rows in heights for columns in widths])


@inlined
def update(
    kernels: Kernels, tile: tuple[int, int], a: Array, b: Array, c: Array,
    epilogue: Epilogue, ahead: tuple[int, int],
) -> None:  # fmt: skip
    """Multiply views of a sliver of A (mr × kc) and of B (kc × nr) into c, or its edge."""
    (mr, nr), (rows, width), size = tile, c.shape, itemsize(c)
    if rows == mr:
        kernel = kernels.whole if width == nr else kernels.narrow
    else:
        kernel = kernels.short if width == nr else kernels.corner
    (down, along), (alpha, beta, bias, low, high) = a.strides, epilogue
    lda, ldb = (down if along == size else along) // size, b.strides[0] // size
    slivers = len(b), address(a), lda, address(b), ldb
    place = address(c), c.strides[0] // size, width, address(bias) if len(bias) else 0
    start, length = ahead
    step = -(-length // (len(b) * size)) if length else 0
    call(kernel, (*slivers, start, step, *place, alpha, beta, low, high))


def _arguments(v: VectorCode) -> list[Any]:
    return v.arguments(
        kc=Int, a=Pointer, lda=Int, b=Pointer, ldb=Int, ahead=Pointer, step=Int,
        c=Pointer, ldc=Int, width=Int,
        bias=Pointer, alpha=Scalar, beta=Scalar, low=Scalar, high=Scalar,
    )  # fmt: skip
