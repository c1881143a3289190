"""The six paths, timed on one core in float32, each beside its modelled traffic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gemmlab.arrays import FLOAT32, Array
from gemmlab.cpu import family
from gemmlab.cpu.family.driver import overhead, sizes_used
from gemmlab.cpu.gemm import gemm
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.measure.accuracy import SampledReference
from gemmlab.measure.products import random_factors
from gemmlab.measure.timer import Spread, Timing, Work, race
from gemmlab.models.blocks import Blocks, Sizes
from gemmlab.models.family_traffic import Traffic, traffic
from gemmlab.models.paths import PATHS, Path

N = 768  # large enough to overflow L2, and quick enough to time seventy ways
LARGEST_N = 4096
_ROWS_CHECKED = 31


@dataclass(frozen=True)
class Trial:
    n: int
    sizes: Sizes
    traffic: Traffic
    ratio: Spread  # of its speed to gemm's


@dataclass(frozen=True)
class Split:
    """Where one path's time goes, in milliseconds."""

    whole: Spread
    overhead: Spread  # timed with a micro-kernel that does nothing


Trials = dict[str, Trial]  # by variant


@dataclass(frozen=True)
class Findings:
    """The paper's claims, as ratios of the best speeds in two groups of paths."""

    gepdot_to_best: float
    others_to_gepp: float
    gepb_to_gebp: float  # both under GEPP
    # A path that moves more to L1 than either GEPDOT, and is clearly faster all the same
    counterexample: str | None


def findings(trials: Trials) -> Findings:
    def best(wanted: Callable[[Path], bool]) -> float:
        return max(x.ratio.median for name, x in trials.items() if wanted(PATHS[name]))

    def moved(name: str) -> int:
        return sum(trials[name].traffic.l2.values())

    gepdot = best(lambda x: x.leaf == "GEPDOT")
    most = max(moved(name) for name in trials if PATHS[name].leaf == "GEPDOT")
    against = (x for x in trials if moved(x) > most and trials[x].ratio.low > gepdot)
    return Findings(
        gepdot / best(lambda x: x.leaf != "GEPDOT"),
        best(lambda x: x.layer != "GEPP") / best(lambda x: x.layer == "GEPP"),
        trials["GEPP-GEPB"].ratio.median / trials["GEPP-GEBP"].ratio.median,
        next(against, None),
    )


def at_their_defaults(n: int, seconds: float = 5) -> tuple[Trials, dict[str, Split]]:
    """Race the paths, each with sizes to suit it, against `gemm` and their overheads."""
    n = whole_number("n", n, LARGEST_N)
    a, b = random_factors(n, n, n, FLOAT32)
    idle: dict[Any, Work] = {(x, "idle"): partial(overhead, a, b, x) for x in PATHS}
    timings = race(_products(a, b, [None]) | idle, seconds)

    def ms(timing: Timing) -> Spread:
        return Spread.of(1e3 * np.array(timing.rounds))

    splits = {x: Split(ms(timings[x, None]), ms(timings[x, "idle"])) for x in PATHS}
    return _trials(timings, n, None), splits


def time_blocks(states: list[dict[str, Any]]) -> list[Trials]:
    """Race every path with each state's `kc`, and its `side` for both mc and nc."""
    choices = [Blocks(mc=x["side"], nc=x["side"], kc=x["kc"]) for x in states]
    products = _products(*random_factors(N, N, N, FLOAT32), [*choices])
    timings = race(products, 0.6 + 0.4 * len(states), warm=True)
    return [_trials(timings, N, blocks) for blocks in choices]


def _products(a: Array, b: Array, choices: list[Blocks | None]) -> dict[Any, Work]:
    """Each is run once and checked. All, `gemm` too, allocate their result."""
    products: dict[Any, Any] = {
        (x, blocks): partial(family.gemm, a, b, x, blocks)
        for blocks in choices
        for x in PATHS
    }
    products["gemm"] = partial(gemm, a, b, threads=1)
    with threadpool_limits(1):  # or NumPy's threads would spin on through the race
        reference = SampledReference(a, b, _ROWS_CHECKED)
    for name, product in products.items():
        reference.check(product(), str(name))
    return products


def _trials(timings: dict[Any, Timing], n: int, blocks: Blocks | None) -> Trials:
    l1, l2, _ = (x.size_bytes // FLOAT32.itemsize for x in this_machine().caches)
    trials = {}
    for name, path in PATHS.items():
        sizes = sizes_used(path, (n, n, n), FLOAT32, blocks)
        ratio = timings[name, blocks].speed_against(timings["gemm"])
        trials[name] = Trial(n, sizes, traffic(path, (n, n, n), sizes, l1, l2), ratio)
    return trials
