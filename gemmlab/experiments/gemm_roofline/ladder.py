"""The GPU ladder on an H100's roofline: recorded speeds, emulated and counted bytes."""

from dataclasses import dataclass, replace

import numpy as np

from gemmlab import gpu
from gemmlab.bench import gpu_subjects
from gemmlab.bench.recording import shipped
from gemmlab.emulator import Unsupported
from gemmlab.emulator.costs import SECTOR_BYTES
from gemmlab.gpu.hopper import Wgmma
from gemmlab.gpu.kernel import Kernel
from gemmlab.models.formats import FP32
from gemmlab.roofline import Ceilings
from gemmlab.roofline.gpu import recorded
from gemmlab.roofline.presets import H100

N = 4096
WAVEFRONT_BYTES = 32 * 4  # all the banks of shared memory, whether or not they are used
EMULATED_DEPTH = 32  # at least one whole step along k, for every rung


@dataclass(frozen=True)
class Rung:
    name: str
    peak: str  # the flat roof of the instruction that it multiplies with
    gflops: float
    intensities: dict[str, float]  # without L1, if the emulator cannot run it


def roofs() -> Ceilings:
    """The recorded ceilings, with the data sheet's where none was recorded."""
    measured, cited = recorded(), H100.ceilings
    tensor = {"float16 tensor": cited.gflops["float16 tensor"]}
    return replace(
        measured,
        gflops=measured.gflops | tensor,
        gbytes={"L1": cited.gbytes["L1"]} | measured.gbytes,
    )


def rungs() -> list[Rung]:
    """Each rung of the ladder whose present code is in the recording."""
    found = []
    for kernel in map(gpu.rung, gpu.KERNELS):
        subject = gpu_subjects.product(kernel, [N])
        if result := subject.result(shipped("h100"), (N, N, N)):
            each = intensities(kernel)
            found.append(Rung(kernel.name, _peak(kernel), 1e3 * result.tflops, each))
    return found


def intensities(kernel: Kernel) -> dict[str, float]:
    read, written = kernel.operand_type.itemsize, kernel.result_type.itemsize
    bm, bn = kernel.layout.bm, kernel.layout.bn
    # At best, a block fetches its rows of A and its columns of B once; and all the
    # blocks together fetch each matrix from memory once.
    counted = {
        "L2": 2 * bm * bn * N / ((bm + bn) * N * read + bm * bn * written),
        "memory": 2 * N / (2 * read + written),
    }
    try:
        return {"L1": _emulated_intensity(kernel)} | counted
    except Unsupported:
        return counted


def _peak(kernel: Kernel) -> str:
    if kernel.precision == FP32:
        return "float32"
    return "float16 tensor" if isinstance(kernel, Wgmma) else "float16 mma.sync"


def _emulated_intensity(kernel: Kernel) -> float:
    """One block at two depths. The difference is the main loop, without its ends."""
    m, n, depth = kernel.padded(kernel.layout.bm, kernel.layout.bn, EMULATED_DEPTH)
    short, long = (_l1_bytes(kernel, m, n, k) for k in (depth, 2 * depth))
    return 2 * m * n * N / (short + (long - short) * (N - depth) / depth)


def _l1_bytes(kernel: Kernel, m: int, n: int, k: int) -> int:
    a, b = (np.ones(shape, kernel.operand_type) for shape in ((m, k), (k, n)))
    units = {"sectors": SECTOR_BYTES, "wavefronts": WAVEFRONT_BYTES}
    counts = gpu.emulate(a, b, kernel=kernel).profile.total
    return sum(n * units.get(name.rpartition("_")[2], 0) for name, n in counts.items())
