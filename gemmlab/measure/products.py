"""Time ways of computing one product, each checked before it is timed."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits

from gemmlab.arrays import Array
from gemmlab.measure.accuracy import SampledReference
from gemmlab.measure.timer import Name, Timing, Work, race

# Writes a @ b into c
Multiplier = Callable[[Array, Array, Array], object]
# Returns work that does so, with whatever can be done beforehand out of the way
Preparer = Callable[[Array, Array, Array], Work]

MOST_ROWS_CHECKED = 61


def random_factors(m: int, n: int, k: int, dtype: DTypeLike) -> tuple[Array, Array]:
    """Seeded, and never constant: all-ones input hides swapped operands."""
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((m, k)), rng.standard_normal((k, n))
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def whole_numbers(*shape: int) -> Array:
    """Small ones in float32, whose sums are exact in any order and can be compared."""
    return (
        np.random.default_rng(shape).integers(-3, 4, shape, np.int8).astype(np.float32)
    )


def numpy_matmul(a: Array, b: Array, c: Array) -> None:
    np.matmul(a, b, out=c)


def race_products(
    multipliers: Mapping[Name, Multiplier],
    a: Array,
    b: Array,
    seconds: float,
    *,
    threads: int = 1,
    least_rounds: int = 3,
) -> dict[Name, Timing]:
    """Time each multiplier on a @ b, with BLAS libraries limited to `threads`."""
    preparers = {name: partial(partial, f) for name, f in multipliers.items()}
    return race_prepared(
        preparers, a, b, seconds, threads=threads, least_rounds=least_rounds
    )


def race_prepared(
    preparers: Mapping[Name, Preparer],
    a: Array,
    b: Array,
    seconds: float,
    *,
    threads: int = 1,
    least_rounds: int = 3,
) -> dict[Name, Timing]:
    """`race_products` for contenders that convert their arguments beforehand."""
    with threadpool_limits(threads):
        works = checked(preparers, a, b, np.empty((len(a), b.shape[1]), a.dtype))
        return race(
            works, seconds, threaded=threads > 1, least_rounds=least_rounds, warm=True
        )


def checked(
    preparers: Mapping[Name, Preparer], a: Array, b: Array, c: Array
) -> dict[Name, Work]:
    """Each contender's work, once it has been seen to put a @ b in c."""
    reference = SampledReference(a, b, MOST_ROWS_CHECKED)
    works = {name: prepare(a, b, c) for name, prepare in preparers.items()}
    for name, work in works.items():
        c.fill(np.nan)
        work()
        reference.check(c, who=str(name))
    return works
