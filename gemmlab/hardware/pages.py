"""Pages and the TLB as the system reports them, and memory in pages of a chosen size."""

import mmap
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemmlab.arrays import Array
from gemmlab.hardware.system_files import text_of

WORD_BYTES = 8


@dataclass(frozen=True)
class Paging:
    page_bytes: int
    huge_page_bytes: int | None  # None where a program cannot ask for them
    tlb_entries: int | None  # None on most systems: only Linux on AMD gives a number


def host_paging(root: Path = Path("/")) -> Paging:
    """What the system says. Linux's `proc` and `sys` are looked for under `root`."""
    huge = root / "sys/kernel/mm/transparent_hugepage"
    offered = re.search(r"\[(always|madvise)\]", text_of(huge / "enabled"))
    size = text_of(huge / "hpage_pmd_size")
    tlb = re.search(r"^TLB size\s*: ([1-9]\d*) ", text_of(root / "proc/cpuinfo"), re.M)
    return Paging(
        mmap.PAGESIZE,
        int(size) if offered and size.isdecimal() else None,
        int(tlb[1]) if tlb else None,
    )


def mapped_words(size_bytes: int, *, huge: bool) -> Array:
    """Zeroed words that start a page. The system may ignore a wish for huge pages.

    NumPy's own arrays would not do: on Linux it asks for huge pages from 4 MiB up, so
    the page size would change in the middle of a sweep.
    """
    if size_bytes < WORD_BYTES:
        raise ValueError(f"size_bytes must be at least {WORD_BYTES}, not {size_bytes}")
    paging = host_paging()
    boundary = (huge and paging.huge_page_bytes) or paging.page_bytes
    length = size_bytes + 2 * boundary  # room for a whole page at either end
    if sys.platform == "linux":
        # Shared memory, which is Python's default, seldom gets huge pages.
        memory = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE)
        if paging.huge_page_bytes:
            memory.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE)
    else:
        memory = mmap.mmap(-1, length)
    skip = -np.frombuffer(memory, np.uint8).ctypes.data % boundary
    return np.frombuffer(memory, np.uint64, size_bytes // WORD_BYTES, skip)
