"""mma.sync on fragments that each lane fetches for itself."""

from gemmlab.arrays import FLOAT16
from gemmlab.exercises import cuda_judging
from gemmlab.exercises.cuda_judging import given, unwritten
from gemmlab.exercises.exercise import Exercise, Score
from gemmlab.measure.accuracy import Reference
from gemmlab.measure.products import random_factors

SHAPES = [(16, 8, 16), (32, 24, 48)]  # the last is counted
LAYOUT = (
    "Check each index. Registers take the 8 × 8 squares from top to bottom, then from "
    "left to right. A register of A or B holds a whole pair, but a pair of sums takes two."
)


def judge(source: str) -> list[Score]:
    for m, n, k in SHAPES:
        case, (a, b) = f"for m={m}, n={n}, k={k}", random_factors(m, n, k, FLOAT16)
        c, grid = unwritten(m, n), (n // 8, m // 16)
        args = given(a), given(b.T), c, n, k
        total = cuda_judging.launch(source, "gemm", grid, 32, args, case).total
        cuda_judging.expect_right(
            Reference(a, b).wrong_elements(c), c, case, source, LAYOUT
        )
    elsewhere = max(0, m * n * k - total["tensor_fmas"])
    hint = "Let mma.sync do all the arithmetic."
    return [
        Score("Multiply-adds done outside the tensor cores", elsewhere, "", 0, hint)
    ]


EXERCISE = Exercise(
    "Tensor cores", "mma.sync, with its fragments by hand", "gemm", judge
)
