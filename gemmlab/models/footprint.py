"""The lines, sets and pages that a view of a matrix lies in, from its real addresses."""

import mmap
from dataclasses import dataclass

import numpy as np

from gemmlab.arrays import Array
from gemmlab.hardware.caches import Cache
from gemmlab.integers import whole_number
from gemmlab.models.address_bits import lines_in_each_set

MOST_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class Footprint:
    pages: int
    lines_by_set: Array  # how many of the view's lines belong to each set

    @property
    def lines(self) -> int:
        return int(self.lines_by_set.sum())

    @property
    def sets(self) -> int:
        return int(np.count_nonzero(self.lines_by_set))

    @property
    def fullest_set(self) -> int:
        return int(self.lines_by_set.max())


def footprint(view: Array, cache: Cache, page_bytes: int = mmap.PAGESIZE) -> Footprint:
    """Count what a view touches, if a line's set is its number modulo the sets."""
    page_bytes = whole_number("page_bytes", page_bytes, 1 << 30)
    touched = _addresses(view)
    pages = np.unique(touched // page_bytes)
    return Footprint(len(pages), lines_in_each_set(touched, cache))


def _addresses(view: Array) -> Array:
    """The first and last byte of each element, since one may straddle a boundary."""
    if not isinstance(view, np.ndarray):
        raise TypeError(f"view must be a NumPy array, not {type(view).__name__}")
    if view.size > MOST_ELEMENTS:
        raise ValueError(f"view has {view.size} elements; the limit is {MOST_ELEMENTS}")
    found = view.ctypes.data + np.array([0, view.itemsize - 1], np.int64)
    for length, stride in zip(view.shape, view.strides, strict=True):
        found = np.add.outer(found, np.arange(length) * stride)
    return found.ravel()
