"""Pick a rung and a tile for a shape and a device, by predicting each one's time."""

from functools import lru_cache
from math import prod

from gemmlab.arrays import FLOAT16, FLOAT32, FloatType
from gemmlab.cuda.device import EMULATED, Device
from gemmlab.gpu.fp32 import AsyncCopy, DoubleBuffer, RegisterTile, WarpTile
from gemmlab.gpu.hopper import Persistent
from gemmlab.gpu.kernel import Kernel
from gemmlab.gpu.tensor import MmaSync, WmmaTiled

# TFLOP/s at 8192³ in the H100's recording, where every multiprocessor has work.
CANDIDATES: dict[Kernel, float] = {
    AsyncCopy(): 50.8,
    WarpTile(): 49.2,
    WarpTile(bm=64, bn=128, bk=16, wm=32, wn=64, tm=8, tn=8, resident=3): 48.4,
    RegisterTile(bm=64, bn=64, bk=32, tm=4, tn=4): 29.4,
    DoubleBuffer(): 9.9,
}
FP16_CANDIDATES: dict[Kernel, float] = {
    Persistent(cluster=2): 757.5,
    Persistent(): 753.0,
    Persistent(bm=64, bn=128, stages=8): 556.7,
    MmaSync(): 457.1,
    MmaSync(bn=128, resident=2): 409.3,
    WmmaTiled(): 319.3,
    MmaSync(bm=64, bn=128, wm=32, stages=4, resident=2): 251.1,
}
RECORDED_MULTIPROCESSORS = EMULATED.multiprocessors
CLUSTER_SECONDS = 1.7e-6  # what a launch in clusters added at 1024³
COPY_BYTES_A_SECOND = 3.0e12  # read plus written, on the same card
LAUNCH_SECONDS = 2e-6  # an estimate


@lru_cache(maxsize=1024)
def choose(
    m: int, n: int, k: int, dtype: FloatType, device: Device, emulated: bool = False
) -> Kernel:
    """The candidate that should be fastest, of those that lose none of `dtype`'s bits."""
    usable, refusal = [], None
    for kernel in CANDIDATES | FP16_CANDIDATES if dtype == FLOAT16 else CANDIDATES:
        if kernel.is_emulated or not emulated:
            try:
                kernel.check(m, n, k, device)
                usable.append(kernel)
            except ValueError as error:
                refusal = error
    if refusal and not usable:
        raise refusal
    return min(
        usable, key=lambda kernel: predict_seconds(kernel, m, n, k, device, dtype)
    )


def predict_seconds(
    kernel: Kernel, m: int, n: int, k: int, device: Device, dtype: FloatType = FLOAT32
) -> float:
    """The time of the busiest multiprocessor, and of any copies, at an H100's pace."""
    pm, pn, pk = kernel.padded(m, n, k)
    seconds = busiest_seconds(kernel, m, n, pk, device)
    if kernel.parameters.get("cluster", 1) > 1:
        seconds += CLUSTER_SECONDS

    for shape, padded, staged in (
        ((m, k), (pm, pk), kernel.operand_type),
        ((k, n), (pk, pn), kernel.operand_type),
        ((m, n), (pm, pn), kernel.result_type),
    ):
        if shape != padded or staged != dtype:
            moved = (dtype.itemsize + staged.itemsize) * prod(padded)
            seconds += LAUNCH_SECONDS + moved / COPY_BYTES_A_SECOND
    return seconds


def busiest_seconds(kernel: Kernel, m: int, n: int, k: int, device: Device) -> float:
    bm, bn = kernel.layout.bm, kernel.layout.bn
    blocks = -(-m // bm) * -(-n // bn)
    waves = -(-blocks // device.multiprocessors)
    tflops = CANDIDATES.get(kernel) or FP16_CANDIDATES[kernel]
    return waves * 2 * bm * bn * k / (1e12 * tflops / RECORDED_MULTIPROCESSORS)
