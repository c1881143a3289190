"""The ways to block the stencil, and the grids that they run on."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from gemmlab.arrays import FLOAT64, Array
from gemmlab.hardware.caches import MIB
from gemmlab.hardware.cores import default_threads
from gemmlab.hardware.pages import mapped_words
from gemmlab.integers import whole_number
from gemmlab.roofline.sweep import beyond_caches

ROW, WIDE_PLANES = 264, 16  # rows of whole lines, but not a power of two of them
MOST_ROWS, MOST_STEPS = 128, 16

Shape = tuple[int, int, int]


class Scheme(NamedTuple):
    grid: str = "tall"
    rows: int = 0  # 0 for the plain sweep
    steps: int = 1

    @property
    def name(self) -> str:
        return "temporal" if self.steps > 1 else "spatial" if self.rows else "plain"


def checked(scheme: Scheme) -> Scheme:
    if scheme.grid not in ("tall", "wide"):
        raise ValueError(f'grid must be "tall" or "wide", not {scheme.grid!r}')
    steps = whole_number(
        "steps", scheme.steps, MOST_STEPS if scheme.grid == "tall" else 1
    )
    if (scheme.rows or steps > 1) and whole_number(
        "rows", scheme.rows, MOST_ROWS
    ) < 2 * steps:
        raise ValueError(f"rows must be at least {2 * steps}, not {scheme.rows}")
    return scheme


def shape_of(grid: str) -> Shape:
    """Two "tall" or "wide" grids are far larger than L3. Two "small" ones fit in it."""
    threads = default_threads()
    points = beyond_caches(threads) // 16
    if grid == "small":
        return 2 + threads * (MIB // 16 // (32 * ROW)), 32, ROW
    if grid == "wide":
        side = max(round(math.sqrt(points / WIDE_PLANES) / MOST_ROWS), 2) * MOST_ROWS
        return WIDE_PLANES, side, side + 8
    rows = MOST_ROWS * max(threads, 2)  # at least one block for each thread
    return -(-points // (rows * ROW)), rows, ROW


def grids(grid: str) -> tuple[Array, Array]:
    shape = shape_of(grid)
    old, new = (half[: math.prod(shape)].reshape(shape) for half in _memory())
    return old, new


@cache
def _memory() -> Array:
    """Two arrays for every grid. Each row's first inner point starts a cache line."""
    points = max(math.prod(shape_of(grid)) for grid in ("tall", "wide")) + 128
    numbers = mapped_words(8 * (2 * points + 7), huge=True).view(FLOAT64)
    np.random.default_rng(0).random(out=numbers)
    return numbers[7:].reshape(2, points)
