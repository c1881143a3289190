"""Block sizes from the analytical model of Low, Igual, Smith and Quintana-Ortí.

"Analytical modeling is enough for high-performance BLIS", ACM TOMS 43(2), 2016. It
assumes that a cache evicts its least recently used line, and that nothing is prefetched.
The two cases in which its formulas leave no room at all are filled in with half a cache.
"""

from math import ceil, sqrt

from gemmlab.hardware.caches import Cache
from gemmlab.hardware.machine import Machine
from gemmlab.integers import round_down
from gemmlab.models.blocks import Blocks, Sizes

Fixed = dict[str, int]  # some of the five sizes, by name


def model_sizes(machine: Machine, itemsize: int, given: Blocks | None = None) -> Sizes:
    """The model's sizes for numbers of `itemsize` bytes, keeping any that are given."""
    return derive(machine, itemsize, fixed_by(given))


def derive(machine: Machine, itemsize: int, fixed: Fixed) -> Sizes:
    """Each size that is not fixed follows from those before it."""
    l1, l2, l3 = machine.caches
    mr, nr = smallest_tile(machine, itemsize)
    mr, nr = fixed.get("mr", mr), fixed.get("nr", nr)
    kc = fixed.get("kc", kc_for(l1, mr, nr, itemsize))
    mc = fixed.get("mc", round_down(rows_kept(l2, kc, nr, itemsize), mr))
    nc = fixed.get("nc", round_down(rows_kept(l3, kc, mc, itemsize), nr))
    return Sizes(mr, nr, mc, kc, nc)


def smallest_tile(machine: Machine, itemsize: int) -> tuple[int, int]:
    """The squarest tile that is just large enough for no FMA to wait for another."""
    lanes = machine.isa.lanes(itemsize)
    sums = lanes * machine.fma.latency * machine.fma.pipes
    mr = ceil(sqrt(sums) / lanes) * lanes  # whole vectors, along m as in the paper
    return mr, ceil(sums / mr)


def ways_for_a(l1: Cache, mr: int, nr: int) -> int:
    """One way is for C. The slivers share the others as mr to nr."""
    return (l1.ways - 1) * mr // (mr + nr)


def kc_for(l1: Cache, mr: int, nr: int, itemsize: int) -> int:
    """The length at which a sliver of A just fills its ways of L1."""
    if ways := ways_for_a(l1, mr, nr):
        return max(1, ways * l1.way_bytes // (mr * itemsize))
    # So wide a tile leaves A no whole way. Give B's sliver half of the cache.
    return max(1, l1.size_bytes // 2 // (nr * itemsize))


def ways_kept(cache: Cache, passing_bytes: int) -> int:
    """The ways that remain after one for C, and those for the piece that passes."""
    return cache.ways - 1 - ceil(passing_bytes / cache.way_bytes)


def rows_kept(cache: Cache, kc: int, passing_rows: int, itemsize: int) -> int:
    """How many rows of kc numbers stay in a cache while others pass through it."""
    row_bytes = kc * itemsize
    ways = ways_kept(cache, passing_rows * row_bytes)
    room = ways * cache.way_bytes if ways > 0 else cache.size_bytes // 2
    return room // row_bytes


def fixed_by(given: Blocks | None) -> Fixed:
    return {name: size for name, size in vars(given).items() if size} if given else {}
