"""Check a product's matrices, and lay them out as a kernel expects."""

from typing import Any

import numpy as np

from gemmlab.arrays import FLOAT16, FLOAT32, Array, FloatType, check_factors
from gemmlab.cuda.device import is_device_array
from gemmlab.models.formats import FP16

ALIGNMENT = 32  # bytes, which WMMA asks for; the widest load needs 16


def factors(a: Any, b: Any) -> tuple[Any, Any, FloatType]:
    """a and b as NumPy or CuPy matrices that can be multiplied, and the result's type."""
    a, b = (x if is_device_array(x) else np.asarray(x) for x in (a, b))
    check_factors(a, b)
    if a.dtype.kind in "biuf" and b.dtype.kind in "biuf":
        if a.dtype.type == b.dtype.type == np.float16:
            return a, b, FLOAT16
        if np.result_type(a.dtype, b.dtype, FLOAT32).itemsize == 4:
            return a, b, FLOAT32
    raise TypeError(
        f"the GPU kernels take float32 or float16, but a is {a.dtype} and b {b.dtype}. "
        "To round them, use .astype(np.float32)"
    )


def staged(xp: Any, x: Any, shape: tuple[int, int], dtype: FloatType) -> Any:
    """x as a contiguous, aligned matrix, zero-padded to `shape`. `xp` is NumPy or CuPy.

    A kernel sees only the address at which a matrix starts, so a view must be copied.
    """
    if x.shape == shape and x.dtype == dtype and x.flags.c_contiguous and is_aligned(x):
        return x
    copy = (xp.empty if x.shape == shape else xp.zeros)(shape, dtype)
    with np.errstate(over="ignore"):  # we raise an error instead
        copy[: x.shape[0], : x.shape[1]] = x
    if dtype == FLOAT16 and x.dtype.type != np.float16 and xp.isinf(copy).any():
        given = on_host(x)
        lost = np.isinf(on_host(copy))[: x.shape[0], : x.shape[1]] & np.isfinite(given)
        if lost.any():
            raise OverflowError(_too_large(f"an input of {given[lost][0]:g}"))
    return copy


def refuse_overflow(xp: Any, a: Any, b: Any, c: Any, dtype: FloatType) -> None:
    """Raise if a sum was too large for a kernel's FP16 result, but FP32 was expected."""
    if c.dtype == FLOAT16 != dtype and xp.isinf(c).any():
        rows, columns = np.isfinite(on_host(a)).all(1), np.isfinite(on_host(b)).all(0)
        if np.isinf(on_host(c)[rows][:, columns]).any():
            raise OverflowError(_too_large("an element of the product"))


def trimmed(c: Any, m: int, n: int, dtype: FloatType) -> Any:
    """The product without its padding. Dropping only rows needs no copy."""
    return c[:m, :n].astype(dtype, order="C", copy=False)


def on_host(x: Any) -> Array:
    host: Array = x.get() if is_device_array(x) else x
    return host


def _too_large(what: str) -> str:
    return f"{what} overflows FP16, whose largest number is {FP16.largest:,.0f}"


def is_aligned(x: Any) -> bool:
    address: int = x.data.ptr if is_device_array(x) else x.ctypes.data
    return address % ALIGNMENT == 0
