"""The speed-up of `gemm`, from one thread to all, beside NumPy's and that of bare FMAs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from gemmlab.arrays import FLOAT32, Array
from gemmlab.cpu import team
from gemmlab.cpu.context import routine
from gemmlab.cpu.gemm import gemm
from gemmlab.cpu.peak import fma_chains
from gemmlab.cpu.team import share_out
from gemmlab.hardware.cores import default_threads
from gemmlab.hardware.machine import this_machine
from gemmlab.jit.compiled import compiled
from gemmlab.jit.intrinsics import address, bind, call
from gemmlab.measure.products import Preparer, race_prepared, random_factors
from gemmlab.measure.timer import Spread, Timing, Work, race

SMALL, STREAMED = (128, 128, 128), (2, 4096, 4096)
FMA_STEPS_A_CORE = 1 << 19  # about a millisecond


@dataclass(frozen=True)
class Scaling:
    threads: list[int]
    speedups: dict[str, list[Spread]]  # each over its own speed on one thread
    n: int  # of the large square
    against_numpy: Spread  # on it, with every thread


def thread_counts(cores: int) -> list[int]:
    """1, then all the cores and their repeated halves: six counts at most."""
    return sorted({1, *(-(-cores // 2**halvings) for halvings in range(5))})


def gain_of_two_cores() -> float:
    """What a second thread gains on bare FMAs: 2 only if it has a core to itself."""
    one, two = race({t: _fma_work(t, 2) for t in (1, 2)}, 0.2).values()
    return two.speed_against(one).median


def scaling() -> Scaling | None:
    if (cores := default_threads()) == 1:
        return None
    counts, n = thread_counts(cores), 1024 if cores <= 8 else 2048
    blas = ThreadpoolController()

    def ours(threads: int) -> Preparer:
        return lambda a, b, c: partial(gemm, a, b, c, threads=threads)

    def numpys(threads: int) -> Preparer:
        def multiply(a: Array, b: Array, c: Array) -> None:
            with blas.limit(limits=threads):
                np.matmul(a, b, out=c)

        return partial(partial, multiply)

    def raced(
        shape: tuple[int, int, int], *kinds: Callable[[int], Preparer]
    ) -> list[Timing]:
        preparers = {(kind.__name__, t): kind(t) for kind in kinds for t in counts}
        a, b = random_factors(*shape, FLOAT32)
        threads = cores if numpys in kinds else 1  # only BLAS's threads spin for long
        timings = race_prepared(preparers, a, b, 0.5, threads=threads, least_rounds=7)
        return list(timings.values())

    large = raced((n, n, n), ours, numpys)
    timings = {
        "bare FMAs": list(race({t: _fma_work(t, cores) for t in counts}, 0.4).values()),
        f"n = {n}": large[: len(counts)],
        f"NumPy, n = {n}": large[len(counts) :],
        f"n = {SMALL[0]}": raced(SMALL, ours),
        "{} × {} × {}".format(*STREAMED): raced(STREAMED, ours),
    }
    speedups = {
        name: [timing.speed_against(row[0]) for timing in row]
        for name, row in timings.items()
    }
    return Scaling(counts, speedups, n, large[len(counts) - 1].speed_against(large[-1]))


def _fma_work(threads: int, cores: int) -> Work:
    """The same chains of FMAs, however many threads share them out."""
    isa = this_machine().isa
    chains, lanes = isa.registers * 3 // 4, isa.lanes(FLOAT32.itemsize)
    numbers = np.full((threads, (chains + 1) * lanes), 0.001, FLOAT32)
    chain_routine = routine(fma_chains, FLOAT32, lanes, chains)
    steps = FMA_STEPS_A_CORE * cores // threads
    return partial(team.run, _run_chains, threads, chain_routine, steps, numbers)


@compiled
def _run_chains(board: Array, chains: int, steps: int, numbers: Array) -> None:
    share_out(board, bind(_run_part, (chains, steps, numbers)), len(numbers))


@compiled
def _run_part(job: tuple[int, int, Array], part: int) -> None:
    chains, steps, numbers = job
    call(chains, (steps, address(numbers[part])))
