"""Schemes timed on all cores, and placed on the roofline."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from gemmlab.cpu import stencil
from gemmlab.cpu.stencil import FLOPS_A_POINT
from gemmlab.experiments.stencil.schemes import (
    Scheme,
    Shape,
    checked,
    grids,
    shape_of,
)
from gemmlab.experiments.stencil.traffic import on_paper, simulated
from gemmlab.hardware.cores import default_threads
from gemmlab.measure.timer import Spread, Work, race
from gemmlab.roofline import Placement, ceilings


@dataclass(frozen=True)
class Run:
    scheme: Scheme
    shape: Shape
    paper_bytes: float  # from memory, for each update of a point
    placement: Placement  # of one such update


@dataclass(frozen=True)
class Trial:
    plain: Run
    blocked: Run
    ratio: Spread


def plain() -> Run:
    return trials([{}])[0].plain


def climb() -> tuple[Trial, Trial]:
    """Blocking in space and in time, with sizes that were not tuned for this machine."""
    spatial, temporal = trials([{"rows": 32}, {"rows": 64, "steps": 8}])
    return spatial, temporal


def trials(states: list[dict[str, Any]]) -> list[Trial]:
    """Time each state's scheme, in turn with the plain sweep of the same grid."""
    schemes = [checked(Scheme(**state)) for state in states]
    everyone = dict.fromkeys([*(Scheme(s.grid) for s in schemes), *schemes])
    roofs = ceilings()
    _work(Scheme("small"))()  # compiles every scheme, far sooner than a run of each
    timings = race({s: _work(s) for s in everyone}, 0.3, least_rounds=5, warm=True)
    runs = {}
    for scheme, timing in timings.items():
        gflops = timing.rate(_flops(scheme))
        placement = Placement(
            scheme.name, FLOPS_A_POINT, simulated(scheme), gflops, roofs, "float64"
        )
        runs[scheme] = Run(scheme, shape_of(scheme.grid), on_paper(scheme), placement)
    found = []
    for scheme in schemes:
        peer = Scheme(scheme.grid)
        calls = timings[scheme].speed_against(timings[peer])
        ratio = Spread(*(scheme.steps * value for value in calls))
        found.append(Trial(runs[peer], runs[scheme], ratio))
    return found


def in_cache() -> Spread:
    """GFLOP/s when memory plays no part, which is about all that blocking can offer."""
    scheme = Scheme("small")
    return race({scheme: _work(scheme)}, 0.3)[scheme].rate(_flops(scheme))


def _flops(scheme: Scheme) -> int:
    points = math.prod(side - 2 for side in shape_of(scheme.grid))
    return FLOPS_A_POINT * scheme.steps * points


def _work(scheme: Scheme) -> Work:
    (old, new), threads = grids(scheme.grid), default_threads()
    if scheme.steps > 1:
        return partial(stencil.temporal, old, new, scheme.rows, scheme.steps, threads)
    if scheme.rows:
        return partial(stencil.spatial, old, new, scheme.rows, threads)
    return partial(stencil.plain, old, new, threads)
