"""The WMMA rung, with a tile of fragments so that each one that is loaded is used twice."""

from gemmlab.arrays import FLOAT16
from gemmlab.exercises import cuda_judging
from gemmlab.exercises.cuda_judging import given, unwritten
from gemmlab.exercises.exercise import Exercise, Score
from gemmlab.measure.accuracy import Reference
from gemmlab.measure.products import random_factors

TILE, FRAGMENT = 32, 16
SECTORS_A_FRAGMENT = 32  # 16 rows of one sector, each fetched in two halves
SHAPES = [(32, 32, 16), (64, 96, 48)]  # the last is counted


def judge(source: str) -> list[Score]:
    for m, n, k in SHAPES:
        case, (a, b) = f"for m={m}, n={n}, k={k}", random_factors(m, n, k, FLOAT16)
        c, grid = unwritten(m, n), (n // TILE, m // TILE)
        args = given(a), given(b), c, m, n, k
        total = cuda_judging.launch(source, "gemm", grid, 32, args, case).total
        cuda_judging.expect_right(Reference(a, b).wrong_elements(c), c, case, source)
    elsewhere = max(0, m * n * k - total["tensor_fmas"])
    steps = m * n * k // (TILE * TILE * FRAGMENT)
    tensor = "Let wmma::mma_sync do all the arithmetic."
    reuse = "Keep all four sums, and load two fragments of A and two of B in a step."
    sectors = total["global_load_sectors"] / steps
    return [
        Score("Multiply-adds done outside the tensor cores", elsewhere, "", 0, tensor),
        Score("Sectors loaded in a step", sectors, "", 4 * SECTORS_A_FRAGMENT, reuse),
    ]


EXERCISE = Exercise("Your own ladder", "a tile of WMMA fragments", "gemm", judge)
