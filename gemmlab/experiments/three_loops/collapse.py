"""What a power of two does to a walk down a column of B, and what padding undoes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gemmlab.cpu.loop_orders import ijp
from gemmlab.experiments.three_loops.probes import (
    LARGEST_N,
    Job,
    MissRates,
    misses_in_window,
    operands,
    speeds,
)
from gemmlab.hardware.caches import Cache
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.measure.timer import Spread

N = 1024
TIMED_ROWS = 4


@dataclass(frozen=True)
class Point:
    n: int
    gflops: Spread
    misses: MissRates


@dataclass(frozen=True)
class Padded:
    padding: int
    gflops: Spread
    unpadded_gflops: Spread
    misses: MissRates
    cache: Cache
    lines_in_set: list[int]  # of B's first column


def sweep(sizes: Iterable[int]) -> list[Point]:
    """The order ijp at each n."""
    sides = sorted({whole_number("n", n, LARGEST_N) for n in sizes})
    jobs = {n: Job(ijp, operands(TIMED_ROWS, n, n)) for n in sides}
    speed = speeds(jobs, 0.8)
    return [
        Point(n, speed[n], misses_in_window(ijp, jobs[n].operands, 1)) for n in sides
    ]


def time_padding(states: list[dict[str, Any]]) -> list[Padded]:
    """The order ijp at n = N, with each state's `padding` after every row of B."""
    paddings = [state["padding"] for state in states]
    for padding in paddings:
        if padding not in range(LARGEST_N + 1):
            raise ValueError(
                f"padding must be a whole number from 0 to {LARGEST_N}, not {padding!r}"
            )
    jobs = {p: Job(ijp, operands(TIMED_ROWS, N, N, int(p))) for p in {0, *paddings}}
    speed, l2, results = speeds(jobs, 0.1 * len(jobs)), this_machine().caches[1], []
    for padding in paddings:
        whole = jobs[padding].operands
        misses = misses_in_window(ijp, whole, 1)
        lines = np.arange(N) * whole.b.strides[0] // l2.line_bytes
        crowding = np.bincount(lines % l2.sets, minlength=l2.sets).tolist()
        results.append(Padded(padding, speed[padding], speed[0], misses, l2, crowding))
    return results
