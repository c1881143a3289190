"""The six loop orders: what each walks over, how fast it runs, and what it misses."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from gemmlab.cpu.loop_orders import ORDERS
from gemmlab.cpu.tracing import in_python
from gemmlab.experiments.three_loops.probes import (
    LARGEST_N,
    Job,
    MissRates,
    misses_in_window,
    operands,
    speeds,
)
from gemmlab.integers import whole_number
from gemmlab.measure.timer import Spread, race
from gemmlab.models.simulator import Simulator

SMALL, LARGE = 96, 1000  # a column of the first fits in any L1
TIMED_TURNS, SIMULATED_TURNS = 16, 2

Element = tuple[int, int]


@dataclass(frozen=True)
class Walk:
    """The element of each operand in every multiply-add, in order."""

    loops: Any
    side: int
    elements: dict[str, list[Element]]


@dataclass(frozen=True)
class Order:
    small_gflops: Spread
    large_gflops: Spread


@dataclass(frozen=True)
class Window:
    n: int
    misses: MissRates


class _Watched:
    def __init__(self, side: int) -> None:
        self.shape = (side, side)
        self.read: list[Element] = []

    def __getitem__(self, element: Element) -> int:
        self.read.append(element)
        return 0

    def __setitem__(self, element: Element, value: int) -> None:
        pass


def walk(order: str, side: int = 8) -> Walk:
    """Run an order's source on tiny matrices that note what is read."""
    watched = {name: _Watched(side) for name in "ABC"}
    in_python(ORDERS[order])(*watched.values())
    return Walk(ORDERS[order], side, {name: x.read for name, x in watched.items()})


def measure() -> dict[str, Order]:
    """Every order on the whole of a small product, and on a band of a large one."""
    small, large = (operands(n, n, n) for n in (SMALL, LARGE))
    jobs = {}
    for name, loops in ORDERS.items():
        jobs[name, SMALL] = Job(loops, small)
        jobs[name, LARGE] = Job(loops, large.band(name[0], 0, TIMED_TURNS))
    speed = speeds(jobs, 1)
    return {name: Order(speed[name, SMALL], speed[name, LARGE]) for name in ORDERS}


def simulate(order: str, n: int) -> Window:
    if whole_number("n", n, LARGEST_N) <= SIMULATED_TURNS:
        raise ValueError(f"n must be over {SIMULATED_TURNS} to hold a window, not {n}")
    return Window(
        n, misses_in_window(ORDERS[order], operands(n, n, n), SIMULATED_TURNS)
    )


def simulator_rates() -> dict[str, Spread]:
    """Millions of accesses a second that the simulator takes from each order."""
    large, work, accesses = operands(LARGE, LARGE, LARGE), {}, {}
    for name, loops in ORDERS.items():
        simulator = Simulator()
        work[name] = partial(simulator.run, loops, *large.band(name[0], 0, 1))
        work[name]()
        accesses[name] = sum(simulator.counts().accesses.values())
    timings = race(work, 0, warm=True)
    return {name: timings[name].rate(1000 * accesses[name]) for name in ORDERS}
