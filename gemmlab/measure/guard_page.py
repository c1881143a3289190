"""Make a read beyond an array crash, even when the value that it reads is never used."""

import ctypes
import mmap

import numpy as np

from gemmlab.arrays import Array
from gemmlab.integers import round_up


def beside_guard_page(array: Array, side: str = "end") -> Array:
    """A copy whose last (or first) byte touches a page that faults. Not for Windows."""
    page = mmap.PAGESIZE
    room = round_up(array.nbytes, page)
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + offset)
        if ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0):
            raise OSError("the system refused to protect a page")
    start = page + (room - array.nbytes if side == "end" else 0)
    copy: Array = np.ndarray(array.shape, array.dtype, memory, start)
    copy[...] = array
    return copy
