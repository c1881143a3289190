"""Tiled loops against the best plain order, simulated and timed."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from gemmlab.arrays import FLOAT32
from gemmlab.cpu.loop_orders import ipj
from gemmlab.cpu.tiled_loops import LARGEST_TILE, tiled
from gemmlab.experiments.three_loops.probes import (
    Job,
    MissRates,
    Operands,
    miss_rates,
    operands,
    speeds,
)
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.measure.timer import Spread
from gemmlab.models.simulator import Simulator

N = 1000
UNTILED_ROWS, MOST_TILED_ROWS = 8, 64  # that are timed
WINDOW = 256**3  # multiply-adds: about half a second of the simulator's time


@dataclass(frozen=True)
class Tiling:
    tile: int
    misses: MissRates
    predicted: float  # misses for every thousand multiply-adds, while the tiles fit


@dataclass(frozen=True)
class Trial:
    simulated: Tiling
    tiled_gflops: dict[int, Spread]  # by n
    untiled_gflops: dict[int, Spread]


def large_n() -> int:
    """A side at which B outgrows L3, as far as a live control can wait for that."""
    filling = math.sqrt(this_machine().caches[2].size_bytes / FLOAT32.itemsize)
    return min(max(500 * math.ceil(filling / 500), 2000), 4000)


@cache
def simulate(tile: int) -> Tiling:
    """The misses at n = N, in a window that starts with empty caches."""
    tile, simulator = whole_number("tile", tile, LARGEST_TILE), Simulator()
    window = _first_tiles(_operands(N), min(tile, N))
    simulator.run(tiled, *window, tile)
    per_line = simulator.caches[0].line_bytes // FLOAT32.itemsize
    rates = miss_rates(simulator.counts(), window.multiply_adds)
    del rates["L3"]  # which a window is too short to fill
    return Tiling(tile, rates, 3000 / (per_line * tile))


def time_tiles(states: list[dict[str, Any]]) -> list[Trial]:
    """Time a band of rows for each state's `tile`, at two sizes."""
    simulated = [simulate(state["tile"]) for state in states]
    tiles = [tiling.tile for tiling in simulated]
    speed: dict[int, dict[int | str, Spread]] = {}
    for n in (N, large_n()):  # one after the other: the second would empty L3
        whole = _operands(n)
        jobs: dict[int | str, Job] = {
            tile: Job(tiled, whole.band("i", 0, min(tile, MOST_TILED_ROWS)), (tile,))
            for tile in tiles
        }
        jobs["ipj"] = Job(ipj, whole.band("i", 0, UNTILED_ROWS))
        speed[n] = speeds(jobs, 0.1 * len(jobs))
    untiled = {n: speed[n]["ipj"] for n in speed}
    return [Trial(s, {n: speed[n][s.tile] for n in speed}, untiled) for s in simulated]


def _first_tiles(whole: Operands, tile: int) -> Operands:
    """What the tiled loops work on first: whole tiles, unless one is too much."""

    def as_many_as_fit(others: int) -> int:
        return min(max(WINDOW // others // tile, 1) * tile, N)

    n = as_many_as_fit(tile * tile)
    k = as_many_as_fit(tile * n)
    m = min(tile, WINDOW // (n * k))
    return whole.band("i", 0, m).band("p", 0, k).band("j", 0, n)


@lru_cache(maxsize=2)
def _operands(n: int) -> Operands:
    return operands(N, n, n)
