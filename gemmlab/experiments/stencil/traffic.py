"""The bytes that a scheme moves for each update: on paper, and in the simulator."""

from dataclasses import replace
from functools import cache

import numpy as np

from gemmlab.arrays import Array
from gemmlab.cpu import stencil
from gemmlab.experiments.stencil.schemes import Scheme, grids, shape_of
from gemmlab.hardware.caches import Cache
from gemmlab.hardware.cores import default_threads
from gemmlab.hardware.machine import this_machine
from gemmlab.models.simulator import Simulator
from gemmlab.roofline.traffic import Traffic, moved

WINDOW_ROW = 64  # where a simulated block starts, clear of the edge


def on_paper(scheme: Scheme) -> float:
    """Bytes to and from memory, for each update of a point."""
    _, ny, nx = shape_of(scheme.grid)
    if scheme.steps > 1:  # both grids, in and out; the valleys fetch their rows again
        return 32 / scheme.steps * (1 + 2 * scheme.steps / scheme.rows)
    planes_fit = 4 * (scheme.rows or ny) * nx * 8 <= _caches()[2].size_bytes
    halo = 8 * 2 / scheme.rows if scheme.rows else 0
    return (24 if planes_fit else 40) + halo


@cache
def simulated(scheme: Scheme) -> Traffic:
    """Bytes for each update, in a window: what one more plane adds to one block."""
    (even, odd), (_, rows, steps) = grids(scheme.grid), scheme
    _, ny, nx = even.shape
    block = (WINDOW_ROW, WINDOW_ROW + rows) if rows else (0, ny)
    pieces = [(block, 1), ((WINDOW_ROW, WINDOW_ROW), -1)][: 1 + (steps > 1)]

    def cost(planes: int) -> Array:
        """A row of the bytes fetched into each level, and one with write-backs too."""
        total = np.zeros((2, 4))
        for span, slope in pieces:
            simulator = Simulator(_caches())
            arguments = even[:planes], odd[:planes], span, slope, steps
            simulator.trace(stencil.wavefront, arguments, ["even", "odd"])
            written = ["even", "odd"] if steps > 1 else ["odd"]
            for row, names in zip(total, ([], written), strict=True):
                row += [*moved(simulator, {"even": 8, "odd": 8}, names).values()]
        return total

    updates = steps * (rows or ny - 2) * (nx - 2)
    fetched, most = (cost(steps + 3) - cost(steps + 2)) / updates
    # A wavefront writes both grids, but an update changes only its own eight bytes.
    each = np.minimum(most, fetched + 8)
    levels = "L1", "L2", "L3", "memory"
    return Traffic(dict(zip(levels, each.tolist(), strict=True)), "simulated")


def _caches() -> list[Cache]:
    """One thread's: it has to share L3."""
    l1, l2, l3 = this_machine().caches
    share = max(l3.size_bytes // default_threads(), l2.size_bytes)
    return [l1, l2, replace(l3, size_bytes=share)]
