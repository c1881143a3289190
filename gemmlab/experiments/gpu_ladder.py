"""What the ladder's chapters share: a kernel's emulated counts, beside its speed."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from gemmlab import gpu
from gemmlab.bench.recording import Result
from gemmlab.experiments import gpu_speeds
from gemmlab.experiments.gpu_speeds import Card
from gemmlab.gpu.kernel import Kernel
from gemmlab.hardware.gpu_limits import WARP
from gemmlab.measure.accuracy import Reference
from gemmlab.measure.products import random_factors
from gemmlab.roofline.gpu import recorded as recorded_ceilings

COUNTED_K = 64
H100_TFLOPS = recorded_ceilings().gflops["float32"] / 1e3  # of nothing but FMAs
FMAS_A_CYCLE = 4  # a multiprocessor starts this many warps' FMAs, but one wavefront


class Counts(NamedTuple):
    """What a kernel spends for each FMA of a warp, which is 32 multiply-adds."""

    sectors: float  # loaded from global memory
    shared_loads: float
    wavefronts: float  # of loads and stores
    conflicts: float
    barriers: int  # this one is for a whole block, at k = COUNTED_K

    @property
    def shared_limit(self) -> float:
        """The share of the arithmetic peak that shared memory can keep up with."""
        return 1 / max(1, FMAS_A_CYCLE * self.wavefronts)


class Trial(NamedTuple):
    kernel: Kernel
    result: Result | None  # None if it was not measured
    counts: Counts


class Trials(NamedTuple):
    """Kernels at one size, on one card."""

    card: Card
    side: int
    by_name: dict[str, Trial]


@cache
def counts(kernel: Kernel) -> Counts:
    """Emulate one block, and check its answer. All blocks cost the same."""
    m, n = kernel.layout.bm, kernel.layout.bn
    a, b = random_factors(m, n, COUNTED_K, kernel.operand_type)
    c, profile = gpu.emulate(a, b, kernel=kernel)
    Reference(a, b).check(c, str(kernel))
    total, fmas = profile.total, m * n * COUNTED_K / WARP
    return Counts(
        total["global_load_sectors"] / fmas,
        total["shared_load_requests"] / fmas,
        (total["shared_load_wavefronts"] + total["shared_store_wavefronts"]) / fmas,
        (total["shared_load_conflicts"] + total["shared_store_conflicts"]) / fmas,
        total["barriers"],
    )


def rungs(first: str, last: str) -> dict[str, Kernel]:
    """A stretch of the ladder, with each rung's default tile."""
    names = gpu.KERNELS[gpu.KERNELS.index(first) : gpu.KERNELS.index(last) + 1]
    return {name: gpu.rung(name) for name in names}


def timed(kernels: Mapping[str, Kernel], side: int, card: str = "h100") -> Trials:
    """On this machine's GPU if it has one, and otherwise as recorded on `card`."""
    return _on(gpu_speeds.card(recorded=card), kernels, side)


def recorded(kernels: Mapping[str, Kernel], side: int, card: str = "h100") -> Trials:
    return _on(gpu_speeds.card(live=False, recorded=card), kernels, side)


def _on(card: Card, kernels: Mapping[str, Kernel], side: int) -> Trials:
    trials = {
        name: Trial(kernel, card.product(kernel, side), counts(kernel))
        for name, kernel in kernels.items()
    }
    return Trials(card, side, trials)
