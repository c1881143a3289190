"""Pointer chases that each make one part of the memory system show itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gemmlab.arrays import Array
from gemmlab.bench.cycles import LARGEST_ADDRESS, LOADS, chaser, cycles, cycles_a_load
from gemmlab.cpu.routes import anywhere_in, in_pairs, one_line_a_page, shuffled
from gemmlab.hardware.caches import KIB, MIB, Cache
from gemmlab.hardware.machine import this_machine
from gemmlab.hardware.pages import WORD_BYTES, host_paging
from gemmlab.integers import whole_number
from gemmlab.measure.staircase import Curve, Step, sharp_step, steps
from gemmlab.measure.timer import Spread
from gemmlab.models.address_bits import Place, lines_in_each_set, missing_share, place

LARGEST_SWEEP_BYTES = 256 * MIB


@dataclass(frozen=True)
class Sweep:
    """Cycles a load along some routes, and the steps that could be read from them."""

    curves: dict[str, Curve]
    steps: list[Step]


@dataclass(frozen=True)
class Column:
    """A walk down a column of a matrix: where it falls in L1, and what it costs."""

    cache: Cache
    first_places: dict[int, Place]
    crowds: list[int]  # lines in each set
    missing_share: float
    cycles: Spread
    hit_cycles: Spread


def word_sizes() -> dict[int, Spread]:
    """Cycles to load an element of 1, 2, 4 and 8 bytes from L1."""
    works = {
        size: chaser(np.zeros(128, f"u{size}"), shuffled(128, size))
        for size in _doubling(1, WORD_BYTES)
    }
    taken = cycles(works)
    return {size: Spread(*(spent / LOADS for spent in taken[size])) for size in taken}


def cache_sizes() -> Sweep:
    l1, _, l3 = this_machine().caches
    sizes = _half_octaves(4 * KIB, min(4 * l3.size_bytes, LARGEST_SWEEP_BYTES))
    routes = {size: shuffled(size // l1.line_bytes, l1.line_bytes) for size in sizes}
    curve = cycles_a_load(routes, huge=True)  # to keep the TLB out of it, if allowed
    return Sweep({"shuffled": curve}, cache_steps(curve))


def cache_steps(curve: Curve) -> list[Step]:
    """A virtual machine may get so little of L3 that its plateau is only two points."""
    return max((steps(curve, rise=2, points=points) for points in (3, 2)), key=len)


def line_size() -> Sweep:
    # So many pairs that the first of each misses L1, and so few that it hits L2.
    firsts = anywhere_in(2 * _l1_lines(), 512, WORD_BYTES)
    return _pairs(firsts, _doubling(WORD_BYTES, 256), huge=True)


def strides() -> Sweep:
    span = min(4 * this_machine().caches[1].size_bytes, 16 * MIB)
    each = _doubling(WORD_BYTES, 2048)
    routes = {
        "shuffled": {stride: shuffled(span // stride, stride) for stride in each},
        "in order": {stride: np.arange(0, span, stride) for stride in each},
    }
    return Sweep(_side_by_side(routes, huge=True), [])


def ways() -> Sweep:
    l1 = this_machine().caches[0]
    routes = {
        name: {count: shuffled(count, stride) for count in range(1, 21)}
        for name, stride in [
            ("same set", l1.way_bytes),
            ("different sets", l1.way_bytes + l1.line_bytes),
        ]
    }
    curves = _side_by_side(routes, huge=True)
    step = sharp_step(curves["same set"], rise=1.5)
    # If the other route slows down too, then something other than a set is to blame.
    control = [y.median for y in curves["different sets"].values()]
    return Sweep(curves, [step] if step and max(control) < 1.5 * min(control) else [])


def columns(states: list[dict[str, Any]]) -> list[Column]:
    """Chase one word from each of a state's `rows`, which lie `stride` bytes apart."""
    l1, routes = this_machine().caches[0], []
    for state in states:
        rows = whole_number("rows", state["rows"], 1 << 20)
        stride = whole_number("stride", state["stride"], LARGEST_ADDRESS // rows)
        if stride % WORD_BYTES:
            raise ValueError(f"stride must be a multiple of {WORD_BYTES}, not {stride}")
        routes.append(shuffled(rows, stride))
    *taken, hit = cycles_a_load(
        dict(enumerate([*routes, shuffled(16, WORD_BYTES)])), huge=True
    ).values()
    results = []
    for route, spread in zip(routes, taken, strict=True):
        first = {address: place(address, l1) for address in np.sort(route)[:4].tolist()}
        crowds = lines_in_each_set(route, l1)
        share = missing_share(crowds, l1.ways)
        results.append(Column(l1, first, crowds.tolist(), share, spread, hit))
    return results


def page_size() -> Sweep:
    # Few enough lines for L1, each in its own region: too many pages for the first TLB.
    l1, count = this_machine().caches[0], _l1_lines() // 4
    sets = np.arange(count) * l1.line_bytes % (4 * KIB)
    firsts = anywhere_in(count, 256 * KIB, 4 * KIB) + sets
    return _pairs(firsts, _doubling(512, 128 * KIB), huge=False)


def tlb() -> Sweep:
    page, line = host_paging().page_bytes, this_machine().caches[0].line_bytes
    counts = _half_octaves(8, 8192)
    apart = {count: one_line_a_page(count, page, line) for count in counts}
    together = {count: shuffled(count, line) for count in counts}
    curves = _side_by_side({"a page each": apart, "side by side": together}, huge=False)
    alone = without_cache_misses(curves["a page each"], curves["side by side"])
    if host_paging().huge_page_bytes:
        curves["in huge pages"] = cycles_a_load(apart, huge=True)
    return Sweep(curves, steps(alone, rise=1.6, points=2))


def without_cache_misses(curve: Curve, control: Curve) -> Curve:
    """Take from a curve whatever its control, with as many lines, costs above a hit."""
    hit = min(y.median for y in control.values())
    return {
        x: Spread(*(hit + max(value - control[x].median, 0) for value in y))
        for x, y in curve.items()
    }


def _pairs(firsts: Array, distances: list[int], *, huge: bool) -> Sweep:
    curve = cycles_a_load({d: in_pairs(firsts, d) for d in distances}, huge=huge)
    step = sharp_step(curve, rise=1.2)
    return Sweep({"pairs": curve}, [step] if step else [])


def _side_by_side(
    routes: Mapping[str, Mapping[int, Array]], *, huge: bool
) -> dict[str, Curve]:
    flat = {(name, x): each[x] for name, each in routes.items() for x in each}
    taken = cycles_a_load(flat, huge=huge)
    return {name: {x: taken[name, x] for x in each} for name, each in routes.items()}


def _l1_lines() -> int:
    l1 = this_machine().caches[0]
    return l1.size_bytes // l1.line_bytes


def _doubling(first: int, last: int) -> list[int]:
    return [first << shift for shift in range((last // first).bit_length())]


def _half_octaves(first: int, last: int) -> list[int]:
    return [x for y in _doubling(first, last) for x in (y, y * 3 // 2) if x <= last]
