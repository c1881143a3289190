"""What FP32 matrices pay to use the FP16 fast path, and from what size it wins."""

from math import log
from typing import NamedTuple

import numpy as np

from gemmlab.arrays import FLOAT32
from gemmlab.bench import gpu_subjects
from gemmlab.bench.gpu_subjects import FAST_PATH_SIDES, LADDER_SIDES
from gemmlab.cuda.device import EMULATED
from gemmlab.experiments.gpu_speeds import card
from gemmlab.gpu import choice, guarded
from gemmlab.gpu.kernel import Kernel

MODELLED_SIDES = (256, 384, 512, 640, 768, 896, 1024, 1280, 1536, 2048, 4096, 8192)
# For each element of A and B: read 4 and write 2; then look for infinities, which reads
# 2, writes a flag and reads it again.
STAGING_BYTES = 10


class Price(NamedTuple):
    """Microseconds for one product of FP32 matrices."""

    side: int
    fp32: float  # on the best FP32 rung
    compute_only: float
    end_to_end: float


def measured_prices() -> list[Price]:
    """On this machine's GPU, or from the recording. Empty if neither has them."""
    where, prices = card(), []
    for side in FAST_PATH_SIDES:
        whole = where.product(guarded.FAST, side, gpu_subjects.fast_path())
        bare = where.product(guarded.FAST, side)
        if whole and bare:
            times = whole.peer_ms, bare.ms, whole.ms
            prices.append(Price(side, *(1e3 * float(np.median(ms)) for ms in times)))
    return prices


def modelled_prices(fixed_microseconds: float) -> list[Price]:
    """On an H100, if a call loses so long to extra launches and to waiting for them."""
    prices = []
    for side in MODELLED_SIDES:
        compute = _microseconds(side, fast=True)
        staging = 1e6 * 2 * side**2 * STAGING_BYTES / choice.COPY_BYTES_A_SECOND
        whole = compute + staging + fixed_microseconds
        prices.append(Price(side, _microseconds(side, fast=False), compute, whole))
    return prices


def pays_from(prices: list[Price]) -> int | None:
    """The size from which the fast path always wins, end to end."""
    losing = max((p.side for p in prices if p.end_to_end >= p.fp32), default=0)
    return next((p.side for p in prices if p.side > losing), None)


def _microseconds(side: int, fast: bool) -> float:
    """The time at the nearest recorded size, scaled by counting waves of blocks."""

    def kernel(n: int) -> Kernel:
        return guarded.FAST if fast else choice.choose(n, n, n, FLOAT32, EMULATED)

    def predicted(n: int) -> float:
        return choice.busiest_seconds(kernel(n), n, n, n, EMULATED)

    near = min(LADDER_SIDES, key=lambda recorded: abs(log(recorded / side)))
    result = card(live=False).product(kernel(near), near)
    if result is None:
        raise LookupError(f"the H100's recording is not of {kernel(near)} as it is now")
    return 1e3 * float(np.median(result.ms)) * predicted(side) / predicted(near)
