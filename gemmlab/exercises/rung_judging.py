"""What the judges of the ladder's rungs share: checked products, and their counts."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from gemmlab.arrays import FLOAT32
from gemmlab.emulator import Profile, Request
from gemmlab.exercises import cuda_judging
from gemmlab.exercises.cuda_judging import given, unwritten
from gemmlab.exercises.exercise import Score
from gemmlab.hardware.gpu_limits import WARP
from gemmlab.measure.accuracy import Reference
from gemmlab.measure.products import random_factors

Shape = tuple[int, int, int]

COUNTED = (64, 64, 64)
RAGGED = [(33, 65, 70), (1, 1, 1)]


def multiply(
    source: str,
    tile: int,
    block: tuple[int, ...],
    shapes: Sequence[Shape] = RAGGED,
    b_is_transposed: bool = False,
) -> Profile:
    """Check `gemm`, whose blocks make `tile` × `tile` of C. Return its COUNTED profile."""
    profiles = []
    for m, n, k in (COUNTED, *shapes):
        case, (a, b) = f"for m={m}, n={n}, k={k}", random_factors(m, n, k, FLOAT32)
        c, grid = unwritten(m, n), (-(-n // tile), -(-m // tile))
        stored = np.ascontiguousarray(b.T) if b_is_transposed else b
        args = given(a), given(stored), c, m, n, k
        profiles.append(cuda_judging.launch(source, "gemm", grid, block, args, case))
        cuda_judging.expect_right(Reference(a, b).wrong_elements(c), c, case, source)
    return profiles[0]


def before_arithmetic(profile: Profile, warp: int = 0) -> list[Request]:
    """What a warp asks of memory before it first reads a shared tile."""
    requests = profile.requests(warp=warp)
    return list(takewhile(lambda r: (r.space, r.verb) != ("shared", "load"), requests))


def early_loads(profile: Profile, tile: int) -> int:
    """The loads from global memory that a block starts before it multiplies.

    They are counted in requests of its first warp, or in whole tiles if that gives more,
    as it does when the warps share out wide loads.
    """
    by_warp = [
        [r for r in before_arithmetic(profile, warp) if r.verb == "load"]
        for warp in range(tile * tile // WARP)
    ]
    fetched = {
        (request.array, address): request.width
        for requests in by_warp
        for request in requests
        for address in request.addresses
        if address is not None
    }
    tiles = sum(fetched.values()) // (tile * tile * FLOAT32.itemsize)
    return max(len(by_warp[0]), tiles)


def per_fma(profile: Profile, name: str, counter: str, goal: float, hint: str) -> Score:
    """A counter, for every 100 FMAs of a warp."""
    hundreds = np.prod(COUNTED) / WARP / 100
    value = round(float(profile.total[counter] / hundreds), 6)
    return Score(f"{name} for 100 FMAs of a warp", value, "", goal, hint)
