"""Where the real `pack` puts each element, and what that does to lines, sets and pages."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from gemmlab.arrays import FLOAT32, Array, FloatType
from gemmlab.cpu import arguments
from gemmlab.cpu.context import Packer, routine
from gemmlab.cpu.pack_routines import copying_pack, transpose, transposing_pack
from gemmlab.cpu.packing import fill_slivers, pack
from gemmlab.cpu.tracing import in_python
from gemmlab.hardware.caches import Cache
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import round_up, whole_number
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import LIMITS, Blocks, Sizes
from gemmlab.models.footprint import Footprint, footprint
from gemmlab.models.simulator import Simulator, lay_out

LONGEST_SIDE = 512  # of a block, and so the shortest leading dimension
MOST_LEADING_DIMENSION = 1 << 17


@dataclass(frozen=True)
class Landing:
    operand: str
    shape: tuple[int, int]  # of the block of A or the panel of B, as it lies
    packed: Array  # [s, p, i]: an element's row-major number, from 1, or 0 for padding


@dataclass(frozen=True)
class Placement:
    """One layout of a piece, and its misses when it is read for a second time."""

    footprint: Footprint
    cache_misses: int
    tlb_misses: int


@dataclass(frozen=True)
class Comparison:
    operand: str
    shape: tuple[int, int]
    cache: Cache
    tlb: Cache
    in_place: Placement
    packed: Placement


def sizes() -> Sizes:
    """The chapter's block sizes: no piece takes more than half of its cache."""
    machine, size = this_machine(), FLOAT32.itemsize
    mr, nr, *_, nc = default_sizes(machine, size)
    l1, l2, _ = machine.caches
    kc = min(l1.size_bytes // 2 // (nr * size), LONGEST_SIDE)
    mc = min(l2.size_bytes // 2 // (kc * size), LONGEST_SIDE)
    return Sizes(mr, nr, max(mr, mc - mc % mr), kc, nc)


def blocks() -> Blocks:
    return Blocks(**sizes()._asdict())


def critical_dimension() -> int:
    """A leading dimension that puts a whole column into one set of L1."""
    way = this_machine().caches[0].way_bytes // FLOAT32.itemsize
    return round_up(2 * LONGEST_SIDE, way)


def leading_dimensions() -> list[int]:
    """Powers of two, each with some near neighbours."""
    way = critical_dimension()
    line = this_machine().caches[0].line_bytes // FLOAT32.itemsize
    near = [way // 2, way // 2 + line, way - 24, way, way + 1, way + line]
    return [*near, 2 * way, 2 * way + line, 4 * way, 4 * way + line]


def packer_for(width: int, dtype: FloatType = FLOAT32) -> Packer:
    width = whole_number("width", width, LIMITS["nr"])
    lanes = this_machine().isa.lanes(dtype.itemsize)
    recipes = copying_pack, transposing_pack
    return Packer(width, *(routine(recipe, dtype, lanes, width) for recipe in recipes))


def packed_copy(block: Array, width: int) -> Array:
    """What `pack` makes of a block, in a new buffer that starts a page."""
    block, _, dtype = arguments.factors(block, np.transpose(block))
    packer = packer_for(width, dtype)
    (buffer,) = lay_out((round_up(len(block), width) * block.shape[1],), dtype=dtype)
    buffer.fill(np.nan)  # so that a zero is one that `pack` wrote
    run = in_python(pack, fill_slivers=fill_slivers)
    packed: Array = run(block.astype(dtype, copy=False), packer, buffer)
    return packed


def landing(operand: str, width: int, length: int = 7, depth: int = 4) -> Landing:
    """Pack a tiny block of A or panel of B whose elements are their own numbers."""
    is_a = _is_a(operand)
    shape = (length, depth) if is_a else (depth, length)
    numbers = np.arange(1, length * depth + 1, dtype=FLOAT32).reshape(shape)
    packed = packed_copy(numbers if is_a else numbers.T, width)
    return Landing(operand, shape, packed.astype(int))


def compare(operand: str, ld: int) -> Comparison:
    """A block of A in L2 or a sliver of B in L1, cut from a matrix `ld` columns wide."""
    (mr, nr, mc, kc, _), (l1, l2, _) = sizes(), this_machine().caches
    is_a = _is_a(operand)
    (rows, columns), width, cache = ((mc, kc), mr, l2) if is_a else ((kc, nr), nr, l1)
    if whole_number("ld", ld, MOST_LEADING_DIMENSION) < columns:
        raise ValueError(f"ld must be at least the piece's {columns} columns, not {ld}")
    (matrix,) = lay_out((rows, ld))
    block = matrix[:, :columns] if is_a else matrix[:, :columns].T
    # Both are indexed [s, p, i], which is the order in which the kernel reads.
    layouts = block.reshape(-1, width, kc).swapaxes(1, 2), packed_copy(block, width)
    placements = []
    for slivers in layouts:
        simulator = Simulator([cache])
        simulator.touch(operand, slivers)
        simulator.reset_counts()
        simulator.touch(operand, slivers)
        counts = simulator.counts()
        misses = counts.total(cache.name), counts.total(simulator.tlb.name)
        placements.append(Placement(footprint(slivers, cache), *misses))
    return Comparison(operand, (rows, columns), cache, simulator.tlb, *placements)


def transpose_rounds(lanes: int = 4) -> list[Array]:
    """Run the real `transpose` on labels: the square before, and after each round."""
    made: list[Any] = list(np.arange(lanes * lanes).reshape(lanes, lanes))
    register_of = {id(row): number for number, row in enumerate(made)}

    def shuffle(x: Array, y: Array, picks: list[int]) -> Array:
        made.append(np.concatenate([x, y])[picks])
        # Shuffles come in pairs: the first replaces x, and the second y.
        register_of[id(made[-1])] = register_of[id(x if len(made) % 2 else y)]
        result: Array = made[-1]
        return result

    v: Any = SimpleNamespace(lanes=lanes, shuffle=shuffle)
    transpose(v, list(made))
    rounds = (made[first : first + lanes] for first in range(0, len(made), lanes))
    return [np.array(sorted(rows, key=lambda r: register_of[id(r)])) for rows in rounds]


def _is_a(operand: str) -> bool:
    if operand not in ("A", "B"):
        raise ValueError(f'operand must be "A" or "B", not {operand!r}')
    return operand == "A"
