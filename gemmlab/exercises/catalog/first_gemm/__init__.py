"""Three loops, with the scaling that every BLAS offers."""

import dis
from collections.abc import Iterator
from types import CodeType, FunctionType

import numpy as np

from gemmlab.arrays import FLOAT32, Array
from gemmlab.exercises import judging
from gemmlab.exercises.exercise import Attempt, Exercise, Mistake, Score
from gemmlab.measure.accuracy import Reference
from gemmlab.measure.products import random_factors

LIBRARY_PRODUCTS = {"dot", "einsum", "gemm", "inner", "matmul", "tensordot", "vdot"}


def judge(my_gemm: Attempt) -> list[Score]:
    if product := next(_library_products(my_gemm, set()), None):
        raise Mistake(
            f"It leaves the product to a library, with {product}.",
            "Write the three loops yourself, and multiply one pair of numbers at a time.",
        )

    def multiply(a: Array, b: Array, c: Array) -> None:
        my_gemm(a, b, c, 1.0, 0.0)

    judging.judge_product(multiply)

    a, b = random_factors(5, 7, 3, FLOAT32)
    c = np.full((5, 7), np.nan, FLOAT32)
    multiply(a, b, c)
    hint = "0 × NaN is NaN. When beta is 0, do not read c at all."
    case = "when beta=0 and c starts as NaN"
    judging.expect_none_wrong(Reference(a, b).wrong_elements(c), c, case, hint=hint)

    before = a @ b[:, ::-1]
    c = before.copy()
    my_gemm(a, b, c, 2.0, -0.5)
    scaled = Reference(np.hstack([2 * a, -0.5 * before]), np.vstack([b, np.eye(7)]))
    hint = "alpha scales the whole sum, and beta scales the old c, once."
    case = "for alpha=2, beta=-0.5"
    judging.expect_none_wrong(scaled.wrong_elements(c), c, case, hint=hint)
    return [judging.product_share_of_peak(multiply, 64)]


def _library_products(function: object, seen: set[object]) -> Iterator[str]:
    """Those that a function names, or that the reader's helpers do on its behalf."""
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType) or function in seen:
        return
    seen.add(function)
    for step in _steps(function.__code__):
        if step.opname == "BINARY_OP" and "@" in step.argrepr:
            yield "@"
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            yield from LIBRARY_PRODUCTS & {step.argval}
        elif step.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(step.argval)
            if getattr(value, "__module__", None) == function.__module__:
                yield from _library_products(value, seen)
            else:  # imported, perhaps under another name
                yield from LIBRARY_PRODUCTS & {getattr(value, "__name__", "")}


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


EXERCISE = Exercise("Welcome", "three loops, with alpha and beta", "my_gemm", judge)
