"""The five loops with chosen block sizes, timed against NumPy."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from gemmlab.arrays import FLOAT32
from gemmlab.cpu.gemm import gemm
from gemmlab.experiments.default_blocks import defaults
from gemmlab.hardware.machine import this_machine
from gemmlab.measure.products import (
    Multiplier,
    numpy_matmul,
    race_products,
    random_factors,
)
from gemmlab.measure.timer import Spread
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import Blocks, Sizes
from gemmlab.models.residency import Piece, pieces

N = 768  # large enough to overflow L2, and quick enough to time sixty ways


@dataclass(frozen=True)
class Trial:
    n: int
    sizes: Sizes
    pieces: list[Piece]
    gflops: Spread
    numpy_gflops: Spread
    ratio: Spread


def time_blocks(states: list[dict[str, Any]]) -> list[Trial]:
    """Time `gemm` with each state's block sizes, and NumPy, interleaved on one core."""
    machine, flops = this_machine(), 2 * N**3
    choices = [Blocks(**state) for state in states]
    contenders: dict[Blocks | str, Multiplier] = {
        blocks: partial(gemm, threads=1, blocks=blocks) for blocks in choices
    }
    contenders["NumPy"] = numpy_matmul
    seconds = 0.5 + 0.07 * len(states)
    timings = race_products(contenders, *random_factors(N, N, N, FLOAT32), seconds)
    numpy, trials = timings["NumPy"], []
    for blocks in choices:
        sizes = default_sizes(machine, FLOAT32.itemsize, blocks)
        timing = timings[blocks]
        held = pieces(sizes.within(N, N, N), machine, FLOAT32.itemsize)
        speeds = timing.rate(flops), numpy.rate(flops), timing.speed_against(numpy)
        trials.append(Trial(N, sizes, held, *speeds))
    return trials


def sweep(**values: list[int]) -> dict[str, list[Trial]]:
    """Move one block size at a time, with the others at their defaults."""
    base = defaults()._asdict()
    states = [base | {name: size} for name, sizes in values.items() for size in sizes]
    trials = iter(time_blocks(states))
    return {name: [next(trials) for _ in sizes] for name, sizes in values.items()}
