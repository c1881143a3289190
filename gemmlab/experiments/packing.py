"""What packing costs and what it gains, timed on one core in float32."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gemmlab.arrays import Array
from gemmlab.cpu.gemm import gemm
from gemmlab.cpu.packing_choice import CHOICES
from gemmlab.experiments.packing_layout import LONGEST_SIDE, blocks, sizes
from gemmlab.experiments.packing_work import (
    checked,
    choices,
    copies,
    copying,
    operands,
    output,
    random_numbers,
    repeats_for,
)
from gemmlab.integers import round_up, whole_number
from gemmlab.measure.timer import Spread, Work, race

Shape = tuple[int, int, int]  # m, n, k
Operands = tuple[Array, Array, Array]

USES = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Account:
    """One square product. Times are milliseconds, and a gain is against "neither"."""

    n: int
    gflops: dict[str, Spread]  # by choice, and for "gemm"
    both_against_gemm: Spread
    cost: dict[str, Spread]  # of the copies alone
    gain: dict[str, Spread]  # in all that is not copying
    net: dict[str, Spread]


@dataclass(frozen=True)
class Point:
    """The four choices on one product."""

    x: int
    shape: Shape
    gflops: dict[str, Spread]
    against_both: dict[str, Spread]


def accounts(states: list[dict[str, Any]]) -> list[Account]:
    """For each state's `n`: race the four choices, `gemm`, and the copies alone."""
    return [_account(state["n"]) for state in states]


def shares(ns: list[int], seconds: float = 1) -> dict[int, dict[str, Spread]]:
    """The time of A's copies and of B's, as shares of a square product that packs both."""
    work: dict[tuple[int, str], Work] = {}
    for n in ns:
        a, b, c = operands((n, n, n))
        ways = choices(a, b, c, "both") | copies(a, b)
        work |= {(n, name): way for name, way in ways.items()}
    t = race(work, seconds)
    return {
        n: {x: t[n, "both"].speed_against(t[n, f"copy {x}"]) for x in "AB"} for n in ns
    }


def by_leading_dimension(lds: list[int], seconds: float = 2) -> list[Point]:
    """One product, with A and B cut from matrices of each width."""
    n = LONGEST_SIDE
    if min(whole_number("ld", ld, 1 << 16) for ld in lds) < n:
        raise ValueError(f"each ld must be at least {n}, not {min(lds)}")
    # Every width shares the same memory, and so the same pages.
    memories, c = [random_numbers(n * max(lds), seed) for seed in (1, 2)], output(n, n)
    products = {}
    for ld in lds:
        a, b = (memory[: n * ld].reshape(n, ld)[:, :n] for memory in memories)
        products[ld] = a, b, c
    return _points(products, seconds)


def by_shape(states: list[dict[str, Any]]) -> list[list[Point]]:
    """Sweep each state's `shape`, a function from a number of uses to (m, n, k)."""
    return [
        _points({uses: operands(state["shape"](uses)) for uses in USES}, seconds=0.7)
        for state in states
    ]


def routines(seconds: float = 0.5) -> dict[str, Spread]:
    """Billions of numbers a second, for each way in which `fill_slivers` can go."""
    (mr, nr, mc, kc, _), repeats = sizes(), 4
    a, b, _ = operands((mc, round_up(mc, nr), kc))
    pieces = {
        "B, by vectors": (b.T, nr),
        "A, by vectors": (a, mr),
        # Read backwards, the same memory fits neither vector routine.
        "B, by elements": (b[:, ::-1].T, nr),
        "A, by elements": (a[:, ::-1], mr),
    }
    work = {name: copying(x, w, len(x), repeats) for name, (x, w) in pieces.items()}
    timings = race(work, seconds)
    return {
        name: timings[name].rate(x.size * repeats) for name, (x, _) in pieces.items()
    }


def edges(seconds: float = 0.5) -> dict[Shape, Spread]:
    """Microseconds for `gemm`, as n grows across three slivers of B."""
    _, nr, m, k, _ = sizes()
    ns = {n + extra for n in range(nr, 4 * nr, nr) for extra in (0, 1, nr // 2, nr - 1)}
    work = {}
    for n in sorted(ns | {4 * nr}):
        a, b, c = operands((m, n, k))
        # Given its blocks, `gemm` packs even a narrow product.
        product = partial(gemm, a, b, c, threads=1, blocks=blocks())
        work[m, n, k] = checked(product, a, b, c, "gemm")
    timings = race(work, seconds, warm=True)
    return {shape: Spread.of(1e6 * np.array(t.rounds)) for shape, t in timings.items()}


def _account(n: int) -> Account:
    a, b, c = operands((n, n, n))
    repeats = repeats_for(a, b)

    def library() -> None:
        for _ in range(repeats):
            gemm(a, b, c, threads=1)

    work = choices(a, b, c, *CHOICES) | {"gemm": checked(library, a, b, c, "gemm")}
    t = race(work | copies(a, b), seconds=1, warm=True)
    ms = {name: 1e3 / repeats * np.array(timing.rounds) for name, timing in t.items()}
    cost = {x: p * ms["copy A"] + q * ms["copy B"] for x, (p, q) in CHOICES.items()}
    net = {x: ms["neither"] - ms[x] for x in CHOICES}
    return Account(
        n,
        gflops={name: t[name].rate(2 * n**3 * repeats) for name in work},
        both_against_gemm=t["both"].speed_against(t["gemm"]),
        cost={x: Spread.of(cost[x]) for x in CHOICES},
        gain={x: Spread.of(net[x] + cost[x]) for x in CHOICES},
        net={x: Spread.of(net[x]) for x in CHOICES},
    )


def _points(products: dict[int, Operands], seconds: float) -> list[Point]:
    work = {
        (x, choice): way
        for x, (a, b, c) in products.items()
        for choice, way in choices(a, b, c, *CHOICES).items()
    }
    timings, points = race(work, seconds, warm=True), []
    for x, (a, b, _) in products.items():
        t = {choice: timings[x, choice] for choice in CHOICES}
        (m, k), n = a.shape, b.shape[1]
        gflops = {c: t[c].rate(2 * m * n * k * repeats_for(a, b)) for c in t}
        ratios = {c: t[c].speed_against(t["both"]) for c in t}
        points.append(Point(x, (m, n, k), gflops, ratios))
    return points
