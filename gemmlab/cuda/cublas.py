"""NVIDIA's own GEMM: the peer for every speed on a GPU. Our kernels never call it."""

from functools import partial

import numpy as np

from gemmlab.cuda import device
from gemmlab.cuda.device import DeviceArray
from gemmlab.measure.timer import Work


def prepare(a: DeviceArray, b: DeviceArray) -> Work:
    """Work that returns a @ b, always in the same array."""
    cupy = device.cupy()
    if a.dtype == np.float32:
        _refuse_tf32()
    return partial(cupy.matmul, a, b, out=cupy.empty((len(a), b.shape[1]), a.dtype))


def _refuse_tf32() -> None:
    """TF32 keeps 10 bits of each input's 23, and is several times faster for it."""
    cupy, side = device.cupy(), 256
    x = np.full((side, side), 1 + 2**-20, np.float32)
    product = cupy.matmul(cupy.asarray(x), cupy.asarray(np.eye(side, dtype=np.float32)))
    if not np.array_equal(product.get(), x):
        raise RuntimeError(
            "cuBLAS is rounding float32 to TF32, so it is no peer for our kernels; "
            "unset CUPY_TF32 and NVIDIA_TF32_OVERRIDE"
        )
