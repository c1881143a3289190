"""Every way to split the five loops, raced on shapes that favour different ones."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from gemmlab.arrays import FLOAT32
from gemmlab.cpu.splitting import Split, split_product
from gemmlab.experiments.default_blocks import defaults
from gemmlab.experiments.threads.trace import Shape, Trace, trace
from gemmlab.hardware.cores import default_threads
from gemmlab.measure.products import race_prepared, random_factors
from gemmlab.measure.timer import Spread

MOST_THREADS = 8  # more would have too little to do in products this quick
ONE_THREAD = Split(loop=5, threads=1)
SHAPES: dict[str, Shape] = {
    "square": (768, 768, 768),
    "few rows": (24, 3072, 768),
    "few columns": (3072, 64, 768),
    "long sum": (24, 32, 32768),
    "short sum": (1536, 1536, 32),
}


@dataclass(frozen=True)
class Trial:
    chosen: Trace
    speedups: dict[Split, Spread] | None  # of every split; None with one core


def split_for(loop: int, shared: bool, threads: int) -> Split:
    """Loops 5 and 4 have nothing to share, so both choices give the same split."""
    return Split(loop, threads, shared and loop <= 3)


def time_splits(states: list[dict[str, Any]]) -> list[Trial]:
    """For each state's `shape`, every split; and counts for its `loop` and `buffers`."""
    threads = min(max(default_threads(), 2), MOST_THREADS)
    sizes = defaults()
    shapes = dict.fromkeys(state["shape"] for state in states)
    speedups = {shape: _speedups(shape, threads) for shape in shapes}
    trials = []
    for state in states:
        shape = state["shape"]
        split = split_for(state["loop"], state["buffers"], threads)
        trials.append(Trial(trace(split, shape, sizes, tiles=False), speedups[shape]))
    return trials


def _speedups(shape: Shape, threads: int) -> dict[Split, Spread] | None:
    if default_threads() == 1:
        return None
    loops = range(5, 0, -1)
    splits = [
        split_for(loop, shared, threads) for loop in loops for shared in (False, True)
    ]
    preparers = {s: partial(split_product, split=s) for s in [ONE_THREAD, *splits]}
    a, b = random_factors(*shape, FLOAT32)
    timings = race_prepared(preparers, a, b, 0.6, least_rounds=9)
    return {s: timings[s].speed_against(timings[ONE_THREAD]) for s in splits}
