"""The largest element of each row, found by a warp with shuffles."""

import numpy as np

from gemmlab.arrays import FLOAT32
from gemmlab.exercises import cuda_judging
from gemmlab.exercises.cuda_judging import given, unwritten
from gemmlab.exercises.exercise import Exercise, Mistake, Score

ROWS = 40
LENGTHS = [128, 45, 1, 300]  # the first is counted


def judge(source: str) -> list[Score]:
    totals = []
    for n in LENGTHS:
        case = f"for rows of {n}"
        x = np.random.default_rng(n).standard_normal((ROWS, n), FLOAT32)
        # Every lane wins a row, and so does every part of the row, up to its very end.
        x[np.arange(ROWS), (-1 - 7 * np.arange(ROWS)) % n] += 10
        x[-4:] -= 100
        y = unwritten(1, ROWS)
        args = given(x), y, n
        totals.append(
            cuda_judging.launch(source, "row_max", ROWS, 32, args, case).total
        )
        if (y[0, -4:] == 0).all():
            raise Mistake(f"A negative row gave 0 {case}.", "Start the max at -inf.")
        cuda_judging.expect_right(y != x.max(axis=1), y, case, source)

    counts, n = totals[0], LENGTHS[0]
    loads, shared = counts["global_load_requests"], counts["shared_load_requests"]
    hint = "Let each lane take every 32nd element, then combine them by shuffles."
    return [
        Score(f"Global loads for a row of {n}", loads / ROWS, "", n / 32, hint),
        Score("Loads from shared memory", shared, "", 0, hint),
    ]


EXERCISE = Exercise(
    "Softmax and convolution", "a row's max by warp shuffles", "row_max", judge
)
