"""What tensor-core kernels ask of global and shared memory, counted in the emulator."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from gemmlab import emulator, gpu
from gemmlab.arrays import FLOAT16
from gemmlab.experiments.gpu_ladder import H100_TFLOPS
from gemmlab.gpu.kernel import Kernel
from gemmlab.measure.products import whole_numbers

MMA_FMAS = 16 * 8 * 16
# An H100's multiprocessor can do one mma.sync's work in a cycle, or 128 FMAs.
TENSOR_TFLOPS = H100_TFLOPS * MMA_FMAS / 128
COUNTED_K = 64
LAYOUTS = ("plain", "padded", "swizzled")

_ONE_LDMATRIX = """
__global__ void load(unsigned* out, int layout, int chunk) {
    __shared__ __align__(128) Tile<16, 128> room;
    auto& swizzled = reinterpret_cast<Tile<16, 64>&>(room);
    const int row = threadIdx.x % 8, pitch = 8 + layout;
    unsigned r[4];
    load_matrices(r, layout == 2 ? swizzled.at(row, chunk)
                                 : &room.chunks[0][0] + row * pitch + chunk);
}
"""


class Counts(NamedTuple):
    """What a kernel's main loop spends for each mma.sync of a warp."""

    sectors: float
    wavefronts: float
    conflicts: float

    @property
    def limit_tflops(self) -> float:
        """What an H100's shared memory can keep up with."""
        return TENSOR_TFLOPS / max(1, self.wavefronts)


@cache
def counts(kernel: Kernel) -> Counts:
    """Emulate one block at two depths. The difference is the loop, without its ends."""
    m, n = kernel.layout.bm, kernel.layout.bn
    total = _checked_total(kernel, m, n, 2 * COUNTED_K)
    total.subtract(_checked_total(kernel, m, n, COUNTED_K))
    mmas = total["tensor_fmas"] / MMA_FMAS
    return Counts(
        total["global_load_sectors"] / mmas,
        (total["shared_load_wavefronts"] + total["shared_store_wavefronts"]) / mmas,
        (total["shared_load_conflicts"] + total["shared_store_conflicts"]) / mmas,
    )


def one_ldmatrix(layout: str, chunk: int) -> tuple[list[int], int]:
    """The byte at which each of eight rows is read, and the wavefronts that they take."""
    headers = map(
        gpu.kernel_source, ("cp_async.cuh", "fragments.cuh", "swizzled_tile.cuh")
    )
    source = "\n".join(["#include <cuda_fp16.h>", *headers, _ONE_LDMATRIX])
    args = None, LAYOUTS.index(layout), chunk
    profile = emulator.run(source, 1, 32, args, {"THREADS": 32, "SWIZZLE": 1})
    (request,) = profile.requests()
    rows = [address for address in request.addresses[:8] if address is not None]
    return rows, request.cost // 4  # the instruction loads four such matrices


def _checked_total(kernel: Kernel, m: int, n: int, k: int) -> Counter[str]:
    a, b = whole_numbers(m, k), whole_numbers(k, n)[::-1]
    c, profile = gpu.emulate(a.astype(FLOAT16), b.astype(FLOAT16), kernel=kernel)
    if not np.array_equal(c, a @ b):
        raise ArithmeticError(f"{kernel} is wrong at {m}×{n}×{k}")
    return profile.total
