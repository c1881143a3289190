"""The block-size model against the clock: its corrections in turn, and a sweep."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gemmlab.arrays import FLOAT32, FLOAT64, FloatType
from gemmlab.cpu.gemm import gemm
from gemmlab.cpu.peak import chain_work, peak_work
from gemmlab.cpu.plan import even
from gemmlab.experiments.warm_up import compile_loops
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.measure.products import race_products, random_factors
from gemmlab.measure.timer import Spread, Timing, race
from gemmlab.models.block_sizes import default_sizes, stages
from gemmlab.models.blocks import Blocks, Sizes

LARGEST_N = 4096  # at which a sweep takes about ten minutes
STAGES_N = 800  # a little over two of the usual kc, so that `even` has work to do
FINALISTS = 3

Point = tuple[int, int]  # mc, kc


@dataclass(frozen=True)
class Stage:
    name: str
    sizes: Sizes
    gflops: Spread


@dataclass(frozen=True)
class Sweep:
    n: int
    dtype: FloatType
    tile: tuple[int, int]
    rounds: int
    speeds: dict[Point, Spread]  # with the default point's median as 1
    fits_l2: set[Point]
    model: Point
    default: Point

    @property
    def ranking(self) -> list[Point]:
        """From the fastest point to the slowest."""
        return sorted(self.speeds, key=lambda point: -self.speeds[point].median)


def fmas_in_flight() -> Spread:
    """Latency × pipes, with no need of the clock's rate: the peak over one chain's."""
    lanes = this_machine().isa.lanes(FLOAT32.itemsize)
    (one, one_flops), (many, many_flops) = (
        chain_work(FLOAT32, 1, lanes),
        peak_work(FLOAT32),
    )
    timings = race({"one": one, "many": many}, 0.3)
    speed = timings["many"].speed_against(timings["one"])
    return Spread(*(ratio * many_flops / one_flops for ratio in speed))


def time_stages(states: list[dict[str, Any]]) -> list[list[Stage]]:
    """The model and each correction in turn, for each state's `dtype`."""
    compile_loops(["five loops"], [FLOAT32, FLOAT64])
    return [_time_stages(_float_type(state["dtype"])) for state in states]


def sweep(dtype: DTypeLike = FLOAT32, n: int = 1024, rounds: int = 5) -> Sweep:
    """Time a grid of at most 6 × 7 points, with the default tile, on one core."""
    dtype, n = _float_type(dtype), whole_number("n", n, LARGEST_N)
    rounds = whole_number("rounds", rounds, 100)
    machine, itemsize = this_machine(), dtype.itemsize
    history = stages(machine, itemsize)
    model = history["fill_the_registers"].within(n, n, n)
    mr, nr, mc, kc, _ = default_sizes(machine, itemsize).within(n, n, n)
    mcs = sorted({min(size, n) for size in (mr, 4 * mr, 16 * mr, mc, model.mc, n)})
    kcs = sorted({min(size, n) for size in (16, 64, 256, 512, kc, model.kc, n)})
    grid = {(m, k): Blocks(mc=m, kc=k) for m in mcs for k in kcs}
    timings = _race(grid.values(), dtype, n, 0, rounds)

    # Any one point is too noisy a yardstick, so a round is judged by its median time.
    typical = Timing(tuple(np.median([t.rounds for t in timings.values()], axis=0)))
    speeds = {point: timings[grid[point]].speed_against(typical) for point in grid}
    unit = speeds[mc, kc].median
    return Sweep(
        n,
        dtype,
        (mr, nr),
        rounds,
        {point: Spread(*(x / unit for x in speed)) for point, speed in speeds.items()},
        {(m, k) for m, k in grid if m * k * itemsize <= machine.caches[1].size_bytes},
        (model.mc, model.kc),
        (mc, kc),
    )


def rematch(result: Sweep, seconds: float = 2) -> dict[Point, Spread]:
    """The default point's speed against each of its fastest rivals, timed afresh.

    The first of many noisy points is first partly by luck, and luck does not repeat.
    """
    rivals = [point for point in result.ranking if point != result.default][:FINALISTS]
    grid = {(m, k): Blocks(mc=m, kc=k) for m, k in [result.default, *rivals]}
    timings = _race(grid.values(), result.dtype, result.n, seconds)
    default = timings[grid[result.default]]
    return {point: default.speed_against(timings[grid[point]]) for point in rivals}


def _time_stages(dtype: FloatType) -> list[Stage]:
    n = STAGES_N
    history = stages(this_machine(), dtype.itemsize)
    *_, (mr, nr, mc, kc, nc) = history.values()
    history["even"] = Sizes(mr, nr, even(n, mc, mr), even(n, kc, 1), even(n, nc, nr))
    # Stages that differ only beyond these matrices are one program, and are timed once.
    blocks = {
        name: Blocks(**sizes.within(n, n, n)._asdict())
        for name, sizes in history.items()
    }
    timings = _race(blocks.values(), dtype, n, 1.2)
    return [
        Stage(name, sizes, timings[blocks[name]].rate(2 * n**3))
        for name, sizes in history.items()
    ]


def _race(
    choices: Iterable[Blocks], dtype: FloatType, n: int,
    seconds: float, rounds: int = 3,
) -> dict[Blocks, Timing]:  # fmt: skip
    contenders = {blocks: partial(gemm, threads=1, blocks=blocks) for blocks in choices}
    factors = random_factors(n, n, n, dtype)
    return race_products(contenders, *factors, seconds, least_rounds=rounds)


def _float_type(dtype: DTypeLike) -> FloatType:
    for known in (FLOAT32, FLOAT64):
        if np.dtype(dtype) == known:
            return known
    raise TypeError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
