"""The five loops, around packers and a kernel that are given."""

from functools import partial

from numba.core.errors import NumbaError

from gemmlab.arrays import FLOAT32, Array
from gemmlab.exercises import judging
from gemmlab.exercises.catalog.five_loops.tools import WatchfulTools
from gemmlab.exercises.exercise import Attempt, Exercise, Mistake, Score
from gemmlab.exercises.plugging import Parts, add_product
from gemmlab.measure.products import random_factors
from gemmlab.models.blocks import Sizes

TIMED_N = 768


def judge(my_loops: Attempt) -> list[Score]:
    loops = getattr(my_loops, "py_func", my_loops)

    def run(a: Array, b: Array, c: Array, sizes: Sizes) -> WatchfulTools:
        tools = WatchfulTools(sizes)
        loops(a, b, c, sizes, tools.pack_a, tools.pack_b, tools.kernel)
        return tools

    even, odd = Sizes(2, 4, 8, 4, 16), Sizes(3, 4, 7, 5, 10)
    judging.judge_product(lambda a, b, c: run(a, b, c, even), adds=True)
    judging.judge_product(lambda a, b, c: run(a, b, c, odd), adds=True)

    m, n, k = 32, 32, 16
    a, b = random_factors(m, n, k, FLOAT32)
    counts = run(a, b, a @ b, even)
    if counts.b_changes < (n // even.nr) * (k // even.kc):
        raise Mistake(
            "The result is right, but the kernel did not compute it.",
            "Leave every multiplication to `kernel`, one tile at a time.",
        )
    scores = [
        Score(
            "Numbers packed",
            counts.packed,
            at_most=k * n + m * k * (n // even.nc),
            hint="Pack each piece in the outermost loop that knows which piece it is.",
        ),
        Score(
            "Slivers of B brought to L1",
            counts.b_changes,
            at_most=(n // even.nr) * (k // even.kc) * (m // even.mc),
            hint="The innermost loop should keep B's sliver, and move through A's.",
        ),
    ]
    if all(score.met for score in scores):
        multiply = partial(add_product, Parts(loops=loops))
        try:
            judging.judge_product(multiply, [(37, 41, 35)], adds=True)
            scores.append(judging.product_share_of_peak(multiply, TIMED_N))
        except NumbaError:
            scores.append(Score("Timed runs, as Numba cannot compile these loops", 0))
    return scores


EXERCISE = Exercise(
    "The five loops", "the loops around a given kernel", "my_loops", judge
)
