"""`gemmlab.gemm`: check the arguments, make a plan, run the loops."""

import numpy as np
from numpy.typing import ArrayLike

from gemmlab.arrays import Array
from gemmlab.cpu import arguments, shortcut
from gemmlab.cpu.parallel import multiply
from gemmlab.cpu.paths.rule import best_plan
from gemmlab.cpu.plan import make_plan, threads_worth_using
from gemmlab.hardware.cores import default_threads
from gemmlab.integers import whole_number
from gemmlab.models.blocks import Blocks


def gemm(
    a: ArrayLike,
    b: ArrayLike,
    c: Array | None = None,
    *,
    alpha: float = 1,
    beta: float = 0,
    bias: ArrayLike | None = None,
    activation: str | None = None,
    threads: int | None = None,
    blocks: Blocks | None = None,
) -> Array:
    """Return `activation(alpha * a @ b + beta * c + bias)`, in `c` when that is given.

    Args:
        a, b: Matrices of shapes (m, k) and (k, n), with any strides. The result has
            type `np.result_type(a, b, np.float32)`, which must be float32 or float64.
        c: A writable (m, n) array of the result's type. It may overlap an input.
            Left out, it counts as zeros.
        alpha, beta: As in BLAS, `alpha=0` never reads a or b, and `beta=0` never c.
        bias: n numbers, added to every row.
        activation: None, "relu" or "relu6". Both keep NaN.
        threads: The most threads to use; by default, every core that the process may.
            The result has the same bits for any number.
        blocks: Run the five loops with exactly these sizes.

    Raises:
        TypeError, ValueError: For an unusable argument. `c` is then untouched.
    """
    if blocks is None:
        done = shortcut.repeat(a, b, c, alpha, beta, bias, activation, threads)
        if done is not None:
            return done

    a, b, dtype = arguments.factors(a, b)
    (m, k), n = a.shape, b.shape[1]
    given = None if c is None else arguments.output(c, (m, n), dtype)
    epilogue = arguments.epilogue(alpha, beta, bias, activation, n, dtype, given)
    if threads is not None:
        threads = whole_number("threads", threads, arguments.MAX_THREADS)
    if blocks is not None:
        arguments.check_blocks(blocks, dtype)

    out = np.empty((m, n), dtype) if given is None else given
    result = out if c is None else c
    if m == 0 or n == 0:
        return result
    left, right = a, b
    if k == 0 or epilogue.alpha == 0:
        # Zeros stand in for a and b, and the loops apply the rest of the epilogue.
        zero, k, epilogue = dtype.type(0), 1, epilogue._replace(alpha=0.0)
        a, b = np.broadcast_to(zero, (m, k)), np.broadcast_to(zero, (k, n))
    a, b = arguments.detached(a, given, dtype), arguments.detached(b, given, dtype)

    # The kernel writes rows. A column-major C is the row-major result of Bᵀ Aᵀ.
    down, across = out.strides
    if down == dtype.itemsize != across and bias is None and blocks is None:
        a, b, out, m, n = b.T, a.T, out.T, n, m

    useful = threads_worth_using(m, n, k)
    team = min(useful, threads or default_threads()) if useful > 1 else 1
    if blocks is None:
        plan = best_plan(m, n, k, dtype, a.strides, b.strides, out.strides, team)
    else:
        plan = make_plan(m, n, k, dtype, team, blocks)
    multiply(a, b, out, epilogue, plan)
    if useful == 1 and blocks is None and a is left and b is right:
        shortcut.remember(a, b, given, plan)
    return result
