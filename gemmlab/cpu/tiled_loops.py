"""The three loops, cut into square tiles that fit in a cache.

`tiled` adds a @ b to c, and trusts its arguments; `multiply` checks them.
"""

import numpy as np
from numpy.typing import ArrayLike

from gemmlab.arrays import Array
from gemmlab.cpu.arguments import factors
from gemmlab.integers import whole_number
from gemmlab.jit.compiled import compiled, inlined

LARGEST_TILE = 1 << 20


@inlined
def span(start: int, tile: int, size: int) -> range:
    """The indices along one side of a tile, which stops at the edge of the matrix."""
    return range(np.uint64(start), np.uint64(min(start + tile, size)))


@compiled
def tiled(a: Array, b: Array, c: Array, tile: int) -> None:
    (m, k), n = a.shape, b.shape[1]
    for ic in range(0, m, tile):
        for pc in range(0, k, tile):
            for jc in range(0, n, tile):
                for i in span(ic, tile, m):  # each row reuses B's tile
                    for p in span(pc, tile, k):
                        for j in span(jc, tile, n):
                            c[i, j] += a[i, p] * b[p, j]


def multiply(a: ArrayLike, b: ArrayLike, tile: int) -> Array:
    """a @ b, in tiles of this side."""
    tile = whole_number("tile", tile, LARGEST_TILE)
    a, b, dtype = factors(a, b)
    c = np.zeros((len(a), b.shape[1]), dtype)
    tiled(np.ascontiguousarray(a, dtype), np.ascontiguousarray(b, dtype), c, tile)
    return c
