"""The contenders of the packing races: their memory, their checks, and bare copies."""

from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import types
from threadpoolctl import ThreadpoolController

from gemmlab.arrays import FLOAT32, Array
from gemmlab.cpu.context import Packer
from gemmlab.cpu.packing import pack
from gemmlab.cpu.packing_choice import prepared
from gemmlab.experiments.packing_layout import blocks, packer_for, sizes
from gemmlab.hardware.pages import mapped_words
from gemmlab.integers import round_up, whole_number
from gemmlab.jit.compiled import compiled, entry_point
from gemmlab.measure.accuracy import SampledReference
from gemmlab.measure.timer import Work

LARGEST_SIDE = 4096
_LEAST_FMAS_A_CALL = 1 << 22
_ROWS_CHECKED = 7


def operands(shape: tuple[int, int, int]) -> tuple[Array, Array, Array]:
    """Random A and B, and a C, for a shape (m, n, k). Each starts an ordinary page."""
    m, n, k = (
        whole_number(x, size, LARGEST_SIDE)
        for x, size in zip("mnk", shape, strict=True)
    )
    a, b = random_numbers(m * k, seed=1), random_numbers(k * n, seed=2)
    return a.reshape(m, k), b.reshape(k, n), output(m, n)


def random_numbers(count: int, seed: int) -> Array:
    numbers = _memory(count)
    np.random.default_rng(seed).random(dtype=np.float32, out=numbers)
    numbers -= 0.5
    return numbers


def output(m: int, n: int) -> Array:
    return _memory(m * n).reshape(m, n)


def repeats_for(a: Array, b: Array) -> int:
    """Products in one call. A small one repeats, or Python's microseconds would show."""
    return int(max(1, _LEAST_FMAS_A_CALL // (a.size * b.shape[1])))


def choices(a: Array, b: Array, c: Array, *names: str) -> dict[str, Work]:
    """The product under each named choice of what to pack, run once and checked."""
    ways = {x: prepared(a, b, c, x, blocks(), repeats_for(a, b)) for x in names}
    return {x: checked(way, a, b, c, f"packing {x}") for x, way in ways.items()}


def checked(work: Work, a: Array, b: Array, c: Array, who: str) -> Work:
    c.fill(np.nan)
    work()
    with _blas().limit(limits=1):  # or its threads would spin on through the race
        SampledReference(a, b, _ROWS_CHECKED).check(c, who)
    return work


def copies(a: Array, b: Array) -> dict[str, Work]:
    """The calls of `pack` that `choices` makes for each operand, with no kernel between."""
    (mr, nr, mc, _, nc), repeats = sizes(), repeats_for(a, b)
    panels_across = -(-b.shape[1] // nc)  # all of A is packed again for each
    return {
        "copy A": copying(a, mr, mc, repeats * panels_across),
        "copy B": copying(b.T, nr, nc, repeats),
    }


def copying(x: Array, width: int, rows: int, repeats: int) -> Work:
    """Pack all of x, a piece of `rows` × kc at a time, into one buffer."""
    packer, kc = packer_for(width), sizes().kc
    buffer = _memory(round_up(min(rows, len(x)), width) * kc)
    buffer.fill(0)  # the first touch of a page is slow
    start = _entry_point(numba.typeof(packer))
    return partial(start, x, packer, rows, kc, buffer, repeats)


@compiled
def _pack_all(
    x: Array, packer: Packer, rows: int, kc: int, buffer: Array, repeats: int
) -> None:
    for _ in range(repeats):
        for p in range(0, x.shape[1], kc):
            for i in range(0, len(x), rows):
                pack(x[i : i + rows, p : p + kc], packer, buffer)


@cache
def _entry_point(packer: Any) -> Any:
    matrix, vector = types.Array(types.float32, 2, "A"), types.float32[::1]
    whole = types.int64
    return entry_point(_pack_all, matrix, packer, whole, whole, vector, whole)


@cache
def _blas() -> Any:
    return ThreadpoolController()


def _memory(count: int) -> Array:
    """NumPy's own arrays start anywhere, and change their page size as they grow."""
    words = mapped_words(round_up(count, 2) * FLOAT32.itemsize, huge=False)
    return words.view(FLOAT32)[:count]
