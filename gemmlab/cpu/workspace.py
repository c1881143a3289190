"""Memory for the packed pieces, reused from call to call: fresh pages are slow."""

import math
from typing import NamedTuple

import numpy as np

from gemmlab.arrays import FLOAT32, FLOAT64, Array, FloatType
from gemmlab.integers import round_up
from gemmlab.jit.compiled import inlined
from gemmlab.models.blocks import Sizes

ALIGNMENT = 64  # elements: whole cache lines, in either type
HUGE_PAGE_BYTES = 2 << 20
MOST_KEPT_BYTES = 256 << 20

idle: dict[FloatType, list[Array]] = {FLOAT32: [], FLOAT64: []}


class Buffers(NamedTuple):
    a: Array  # a packed block of A
    b: Array  # a packed panel of B
    c: Array  # one tile of C, and a row for its bias


class Layout(NamedTuple):
    """Where one thread's buffers lie in its share of a workspace, in elements."""

    b_start: int
    c_start: int
    length: int


def layout_for(sizes: Sizes) -> Layout:
    """Room for the five loops."""
    mr, nr, mc, kc, nc = sizes
    return layout_of(round_up(mc, mr) * kc, kc * round_up(nc, nr), sizes)


def layout_of(a_length: int, b_length: int, sizes: Sizes) -> Layout:
    b_start = round_up(a_length, ALIGNMENT)
    c_start = round_up(b_start + b_length, ALIGNMENT)
    length = round_up(c_start + (sizes.mr + 1) * sizes.nr, ALIGNMENT)
    return Layout(b_start, c_start, length)


@inlined
def buffers_of(workspace: Array, part: int, layout: Layout, sizes: Sizes) -> Buffers:
    own = workspace[part * layout.length :]
    rows = sizes.mr + 1
    tile = own[layout.c_start :][: rows * sizes.nr].reshape(rows, sizes.nr)
    return Buffers(own[: layout.b_start], own[layout.b_start : layout.c_start], tile)


def take(length: int, dtype: FloatType) -> Array:
    """A workspace that no other caller is using. Its contents are junk."""
    try:
        workspace = idle[dtype].pop()  # one step, so it needs no lock
        if len(workspace) >= length:
            return workspace
    except IndexError:
        pass
    # NumPy asks for huge pages from 4 MiB up. On them, a packed block is contiguous in
    # physical memory too, and so spreads evenly over L2's sets.
    size = round_up(length * dtype.itemsize, HUGE_PAGE_BYTES)
    memory = np.empty(size + HUGE_PAGE_BYTES, np.uint8)
    start = -memory.ctypes.data % HUGE_PAGE_BYTES
    return memory[start : start + size].view(dtype)


def give_back(workspace: Array) -> None:
    kept = idle[workspace.dtype]
    if workspace.nbytes * (len(kept) + 1) <= MOST_KEPT_BYTES:
        kept.append(workspace)


def aligned_empty(shape: tuple[int, ...], dtype: FloatType) -> Array:
    """`np.empty`, beginning on a cache line. NumPy's own arrays seldom do."""
    length, boundary = math.prod(shape), ALIGNMENT * dtype.itemsize
    memory = np.empty(length + ALIGNMENT, dtype)
    start = -memory.ctypes.data % boundary // dtype.itemsize
    return memory[start : start + length].reshape(shape)
