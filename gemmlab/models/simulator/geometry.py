"""What is simulated: the shape of each level, and where the matrices lie."""

import math
import mmap

import numpy as np
from numpy.typing import DTypeLike

from gemmlab.arrays import FLOAT32, Array
from gemmlab.hardware.caches import Cache
from gemmlab.integers import whole_number

MOST_LINES = 1 << 25  # in one level: 2 GiB of 64-byte lines, and 256 MiB of tags


def tlb(entries: int = 64, ways: int = 4, page_bytes: int = mmap.PAGESIZE) -> Cache:
    """A TLB is a cache whose lines are pages. The default is a typical first level."""
    entries = whole_number("entries", entries, MOST_LINES)
    page_bytes = whole_number("page_bytes", page_bytes, 1 << 30)
    level = Cache("TLB", entries * page_bytes, ways, page_bytes, "assumed")
    check_level(level)
    return level


def check_level(level: Cache) -> None:
    """Refuse a geometry that no cache could have."""
    line = whole_number(f"{level.name}'s line_bytes", level.line_bytes, 1 << 30)
    if line & (line - 1):
        raise ValueError(
            f"{level.name}'s line_bytes must be a power of two, not {line}"
        )
    size = whole_number(
        f"{level.name}'s size_bytes", level.size_bytes, line * MOST_LINES
    )
    ways = whole_number(f"{level.name}'s ways", level.ways, MOST_LINES)
    if size < ways * line:
        raise ValueError(
            f"{level.name} has {size} bytes, too few for one set of {ways} ways of "
            f"{line} bytes"
        )


def lay_out(*shapes: tuple[int, ...], dtype: DTypeLike = FLOAT32) -> list[Array]:
    """Zeroed arrays, one after another in memory, each at the start of a page.

    Misses depend on where arrays lie against each other. These always lie the same way,
    so a simulation gives the same counts on every run.
    """
    page = mmap.PAGESIZE
    sizes = [math.prod(shape) * np.dtype(dtype).itemsize for shape in shapes]
    memory = np.zeros(sum(sizes) + page * len(shapes), np.uint8)
    arrays, start = [], 0
    for shape, size in zip(shapes, sizes, strict=True):
        start += -(memory.ctypes.data + start) % page
        arrays.append(memory[start : start + size].view(dtype).reshape(shape))
        start += size
    return arrays
