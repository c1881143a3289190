"""The three questions that we ask of a loop nest: its speed, its misses and its lanes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from gemmlab.arrays import Array
from gemmlab.measure.accuracy import Reference
from gemmlab.measure.timer import Name, Spread, Work, race
from gemmlab.models.simulator import Counts, Simulator, lay_out

LARGEST_N = 4096  # beyond this, one turn of an outer loop takes seconds to simulate

# Misses for every thousand multiply-adds, by level and then by operand
MissRates = dict[str, dict[str, float]]

_VECTOR_ADD = re.compile(r"= fadd [a-z ]*<(?:vscale x )?(\d+) x (?:float|double)>")


class Operands(NamedTuple):
    a: Array
    b: Array
    c: Array

    @property
    def multiply_adds(self) -> int:
        return len(self.a) * self.b.size

    def band(self, loop: str, start: int, stop: int) -> "Operands":
        """What these turns of the outermost loop work on, in the same places in memory."""
        (a, b, c), part = self, slice(start, stop)
        return {
            "i": Operands(a[part], b, c[part]),
            "j": Operands(a, b[:, part], c[:, part]),
            "p": Operands(a[:, part], b[part], c),
        }[loop]


class Job(NamedTuple):
    loops: Callable[..., object]  # adds a @ b to c
    operands: Operands
    more: tuple[int, ...] = ()


@dataclass(frozen=True)
class Loop:
    gflops: Spread
    lanes: int


def operands(m: int, n: int, k: int, padding: int = 0) -> Operands:
    """Random float32 factors. Each row of B is followed by `padding` unused elements."""
    a, b, c = lay_out((m, k), (k, n + padding), (m, n))
    rng = np.random.default_rng(0)
    for factor in (a, b):
        rng.random(out=factor, dtype=np.float32)
        factor -= 0.5
    return Operands(a, b[:, :n], c)


def speeds(jobs: Mapping[Name, Job], seconds: float) -> dict[Name, Spread]:
    """Each job's GFLOP/s, interleaved, after checking a lattice of its results."""
    work = {
        name: partial(job.loops, *job.operands, *job.more) for name, job in jobs.items()
    }
    with threadpool_limits(1):  # or BLAS's threads would spin during the race
        for name, job in jobs.items():
            _check(work[name], job.operands, who=str(name))
        timings = race(work, seconds, warm=True)
    return {
        name: timings[name].rate(2 * job.operands.multiply_adds)
        for name, job in jobs.items()
    }


def misses_in_window(loops: Any, whole: Operands, turns: int) -> MissRates:
    """Warm the caches with one turn of the outermost loop, and count the next `turns`."""
    simulator, outermost = Simulator(), loops.__name__[0]
    simulator.run(loops, *whole.band(outermost, 0, 1))
    simulator.reset_counts()
    window = whole.band(outermost, 1, 1 + turns)
    simulator.run(loops, *window)
    return miss_rates(simulator.counts(), window.multiply_adds)


def miss_rates(counts: Counts, multiply_adds: int) -> MissRates:
    return {
        level: {name: 1000 * count / multiply_adds for name, count in misses.items()}
        for level, misses in counts.misses.items()
    }


def vector_lanes(function: Any, *arguments: object) -> int:
    """The width of the widest addition that Numba has compiled for these arguments."""
    code = function.inspect_llvm(tuple(map(numba.typeof, arguments)))
    return max(map(int, _VECTOR_ADD.findall(code)), default=1)


def time_dots(dots: Mapping[str, Any], length: int = 2048) -> dict[str, Loop]:
    """Compiled dot products, on vectors that fit in L1."""
    row, column, _ = operands(1, 1, length)
    x, y = row.ravel(), column.ravel()
    for name, dot in dots.items():
        Reference(row, column).check(np.full((1, 1), dot(x, y), x.dtype), who=name)
    timings = race({name: partial(dot, x, y) for name, dot in dots.items()}, 0.3)
    return {
        name: Loop(timings[name].rate(2 * length), vector_lanes(dot, x, y))
        for name, dot in dots.items()
    }


def _check(work: Work, used: Operands, who: str) -> None:
    a, b, c = used
    c.fill(0)
    work()
    rows, columns = (np.linspace(0, side - 1, 23).astype(int) for side in c.shape)
    Reference(a[rows], b[:, columns]).check(c[rows][:, columns], who)
