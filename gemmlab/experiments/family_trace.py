"""Run the family's own source in Python, and note what it copies and multiplies."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from gemmlab.arrays import Array
from gemmlab.cpu.context import Packer
from gemmlab.cpu.family import factors, layers, leaves, sums
from gemmlab.cpu.family.work import Room, Work, buffer_lengths
from gemmlab.cpu.packing import pack
from gemmlab.cpu.tracing import in_python
from gemmlab.integers import whole_number
from gemmlab.models.blocks import Sizes
from gemmlab.models.paths import Path, path_named

TINY_SHAPE = (12, 12, 12)
TINY_SIZES = Sizes(mr=2, nr=2, mc=4, kc=4, nc=4)


class Part(NamedTuple):
    """A part of the product: c[m, n] += a[m, k] @ b[k, n]."""

    m: range
    n: range
    k: range


@dataclass(frozen=True)
class Trace:
    calls: list[Part]  # of the micro-kernel
    copied: dict[str, int]  # numbers of A and B packed, and of C unpacked


def trace(path: Path, shape: tuple[int, int, int], sizes: Sizes) -> Trace:
    """Each element holds its own number, so a packed sliver tells where it came from."""
    (m, n, k), (mr, nr, *_) = shape, sizes
    a, b = np.arange(m * k).reshape(m, k), np.arange(k * n).reshape(k, n)
    found = Trace([], dict.fromkeys("ABC", 0))

    def fill_slivers(block: Array, packer: Packer, packed: Array) -> None:
        found.copied["A" if np.may_share_memory(block, a) else "B"] += block.size
        packed[:, :, 0] = block[:: packer.width]

    def unpack(temporary: sums.Sums, _adder: int) -> None:
        found.copied["C"] += temporary.matrix.size

    def update_tile(_kernel: int, a_sliver: Array, b_sliver: Array, *_: object) -> None:
        (i, p), j = divmod(int(a_sliver[0, 0]), k), int(b_sliver[0, 0]) % n
        rows, columns = range(m)[i : i + mr], range(n)[j : j + nr]
        found.calls.append(Part(rows, columns, range(p, p + len(a_sliver))))

    packing = in_python(pack, fill_slivers=fill_slivers)
    tools = {
        name: in_python(getattr(factors, name), pack=packing)
        for name in ("packed", "sliver", "k_slice")
    } | {
        name: in_python(getattr(sums, name), unpack=unpack, update_tile=update_tile)
        for name in ("temporary", "multiply", "add_to_c")
    }
    inner = {
        name: in_python(getattr(leaves, name), **tools)
        for name in ("gebp", "gepb", "gepdot")
    }
    shared = {name: tools[name] for name in ("packed", "temporary", "add_to_c")}
    run = in_python(layers.first_cut, **inner, **shared)

    sizes = sizes.within(m, n, k)
    unused: Any = None
    for_a, for_b, for_c, _ = map(np.zeros, buffer_lengths(path, shape, sizes))
    rooms = Room(Packer(mr, 0, 0), for_a), Room(Packer(nr, 0, 0), for_b)
    tiles = np.zeros((len(for_c) // (mr * nr), mr, nr))
    work = Work(sizes, *rooms, tiles, unused, unused, 0, 0)
    run(a, b, np.zeros((m, n)), *map("mnk".index, path[:2]), work)
    return found


def sweep(variant: str, cuts: int = 3) -> list[Part]:
    """A tiny product's parts in order: its layers, its leaves, or the leaves' steps."""
    path, cuts = path_named(variant), whole_number("cuts", cuts, 3)
    step = {x: getattr(TINY_SIZES, f"{x}c") for x in "mnk"} | {path.long: 1}

    def place(call: Part) -> list[int]:
        return [getattr(call, x).start // step[x] for x in path[:cuts]]

    groups = groupby(trace(path, TINY_SHAPE, TINY_SIZES).calls, place)
    return [Part(*map(_span, zip(*calls, strict=True))) for _, calls in groups]


def _span(ranges: tuple[range, ...]) -> range:
    return range(min(x.start for x in ranges), max(x.stop for x in ranges))
