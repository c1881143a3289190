"""Remember how small products were done: checking the arguments can outlast the FMAs.

Nearly all the checks, and the whole plan, depend only on the arrays' shapes, flags and
types. Once a call of some form has passed them, the next of that form goes straight on.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from numpy import empty, ndarray

from gemmlab.arrays import Array, FloatType
from gemmlab.cpu import arguments, workspace
from gemmlab.cpu.arguments import MAX_THREADS, overlap
from gemmlab.cpu.parallel import entry_for, flattened
from gemmlab.cpu.plan import Plan
from gemmlab.cpu.team import NO_BOARD

MOST_REMEMBERED = 1024


class Known(NamedTuple):
    """What a product of two given shapes needs, if the rest of its form is the same."""

    dtype: FloatType
    a_flags: int
    b_flags: int
    c_flags: int | None
    owners: bool  # each array owns its memory, so two overlap only if they are one
    shape: tuple[int, int]
    start: Callable[..., None]
    words: Array
    idle: list[Array]  # workspaces, of which the plan needs `length` numbers
    length: int


_known: dict[Hashable, Known] = {}


def remember(a: Array, b: Array, c: Array | None, plan: Plan) -> None:
    """Note a call whose arrays went to the loops as they were, on one thread."""
    flags = [x.flags for x in (a, b, c) if x is not None]
    # Shape and flags settle the strides only if an array is dense, with no side of 1.
    if 1 in a.shape or 1 in b.shape or not all(each.forc for each in flags):
        return
    if c is not None and not c.flags.c_contiguous:
        return  # `gemm` turns such a product unless it has a bias, so it has two plans
    if len(_known) >= MOST_REMEMBERED:
        _known.clear()
    _known[a.shape, b.shape, a.itemsize, c is None] = Known(
        a.dtype, a.flags.num, b.flags.num, None if c is None else c.flags.num,
        all(each.owndata for each in flags), (len(a), b.shape[1]),
        entry_for(a.dtype, plan), flattened(plan),
        workspace.idle[a.dtype], plan.layout.length,
    )  # fmt: skip


def repeat(
    a: Any, b: Any, c: Any,
    alpha: Any, beta: Any, bias: Any, activation: Any, threads: Any,
) -> Array | None:  # fmt: skip
    """The result, or None if the call must go the long way."""
    if type(a) is not ndarray or type(b) is not ndarray:
        return None
    if (known := _known.get((a.shape, b.shape, a.itemsize, c is None))) is None:
        return None
    dtype, a_flags, b_flags, c_flags, owners, shape, start, words, idle, length = known
    if not (
        a.dtype is b.dtype is dtype
        and a.flags.num == a_flags
        and b.flags.num == b_flags
        and (threads is None or (type(threads) is int and 0 < threads <= MAX_THREADS))
    ):
        return None

    if c is None:
        out: Array = empty(shape, dtype)
    elif (
        type(c) is ndarray
        and c.dtype is dtype
        and c.flags.num == c_flags
        and c.shape == shape
        and not (c is a or c is b if owners else overlap(a, c) or overlap(b, c))
    ):
        out = c
    else:
        return None

    epilogue = arguments.epilogue(alpha, beta, bias, activation, shape[1], dtype, c)
    try:
        memory = idle.pop()
    except IndexError:
        return None
    if usable := epilogue.alpha and len(memory) >= length:
        start(NO_BOARD, a, b, out, epilogue, words, None, memory, 0)
    idle.append(memory)
    return out if usable else None
