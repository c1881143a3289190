"""Three slow programs, one of each kind, and a cure for each. All are in float32."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gemmlab.arrays import FLOAT32, Array
from gemmlab.experiments.roofline import Program, placed
from gemmlab.jit.compiled import compiled
from gemmlab.roofline import Placement
from gemmlab.roofline.sweep import beyond_caches

QUERIES, WIDTH, PARTICLES, POINTS = 8, 4000, 512, 2000


def score(rows: Array, queries: Array, scores: Array) -> None:
    """Compare a very large table of rows with each of eight queries."""
    for query, result in zip(queries, scores, strict=True):
        np.matmul(rows, query, out=result)


def score_cured(rows: Array, queries: Array, scores: Array) -> None:
    for i in range(0, len(rows), 64):  # this block stays in the cache
        np.matmul(rows[i : i + 64], queries.T, out=scores.T[i : i + 64])


@compiled
def springs(x: Array, y: Array, z: Array, energy: Array) -> None:
    """The energy of each of 512 particles, which has a spring to every other."""
    for i in range(len(x)):
        total = np.float32(0)
        for j in range(len(x)):
            dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
            total += dx * dx + dy * dy + dz * dz
        energy[i] = total


@compiled
def springs_cured(x: Array, y: Array, z: Array, energy: Array) -> None:
    energy[:] = 0
    for j in range(len(x)):
        for i in range(len(x)):  # independent turns, so one in each lane
            dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
            energy[i] += dx * dx + dy * dy + dz * dz


def turn(points: Array, rotation: Array, turned: Array) -> None:
    """Apply one 4 × 4 matrix to each of 2,000 points."""
    for i in range(len(points)):
        turned[i] = points[i] @ rotation


def turn_cured(points: Array, rotation: Array, turned: Array) -> None:
    np.matmul(points, rotation, out=turned)


@dataclass(frozen=True)
class Patient:
    slow: Callable[..., None]
    cured: Callable[..., None]
    before: Placement
    after: Placement

    @property
    def gain(self) -> float:
        return self.after.gflops.median / self.before.gflops.median


@cache
def examine() -> dict[str, Patient]:
    """Each program and its cure, timed in turn after checking that they agree."""
    random: Any = partial(np.random.default_rng(0).random, dtype=FLOAT32)
    rows = random((beyond_caches() // (4 * WIDTH), WIDTH))
    scores = np.empty((QUERIES, len(rows)), FLOAT32)
    particles, points = random((4, PARTICLES)), random((POINTS, 4))
    # The slow program, its cure, their arguments, their flops, and the bytes of each
    cases: list[tuple[Any, Any, tuple[Array, ...], int, tuple[int, int]]] = [
        (
            score, score_cured, (rows, random((QUERIES, WIDTH)), scores),
            2 * QUERIES * rows.size, (QUERIES * rows.nbytes, rows.nbytes),
        ),
        (
            springs, springs_cured, tuple(particles),
            9 * PARTICLES**2, (particles.nbytes, particles.nbytes),
        ),
        (
            turn, turn_cured, (points, random((4, 4)), np.empty_like(points)),
            32 * POINTS, (2 * points.nbytes, 2 * points.nbytes),
        ),
    ]  # fmt: skip
    programs = {}
    for slow, cured, arguments, flops, sizes in cases:
        with threadpool_limits(1):  # or BLAS's threads would spin during the race
            _check_agree(slow, cured, arguments)
        for function, size in zip((slow, cured), sizes, strict=True):
            programs[function.__name__] = Program(
                partial(function, *arguments), flops, size
            )
    found = {placement.name: placement for placement in placed(programs, "float32")}
    return {
        slow.__name__: Patient(slow, cured, found[slow.__name__], found[cured.__name__])
        for slow, cured, *_ in cases
    }


def _check_agree(slow: Any, cured: Any, arguments: tuple[Array, ...]) -> None:
    slow(*arguments)
    expected = arguments[-1].copy()
    arguments[-1].fill(np.nan)
    cured(*arguments)
    # Each is a sum of at most WIDTH positive terms, so within WIDTH unit roundoffs.
    if not np.allclose(arguments[-1], expected, WIDTH * np.finfo(FLOAT32).eps, atol=0):
        raise ArithmeticError(f"{cured.__name__} disagrees with {slow.__name__}")
