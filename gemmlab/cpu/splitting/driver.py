"""Check a split, fit the block sizes to it, and set aside its memory."""

from functools import partial
from math import inf
from typing import Any

import numba
import numpy as np

from gemmlab.arrays import FLOAT32, Array
from gemmlab.cpu import arguments, team
from gemmlab.cpu.context import make_context
from gemmlab.cpu.epilogue import Epilogue
from gemmlab.cpu.splitting.loops import Job, Split, fork_once, shared_loops
from gemmlab.cpu.workspace import layout_for, take
from gemmlab.hardware.machine import Machine, this_machine
from gemmlab.integers import round_up, whole_number
from gemmlab.jit.compiled import entry_point
from gemmlab.measure.timer import Work
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import Blocks, Sizes

_number: Any = np.float32
PLAIN = Epilogue(
    _number(1), _number(0), np.empty(0, FLOAT32), _number(-inf), _number(inf)
)


def split_product(
    a: Array, b: Array, c: Array, split: Split,
    blocks: Blocks | None = None, machine: Machine | None = None,
) -> Work:  # fmt: skip
    """Return work that sets c to a @ b. All three are contiguous, float32 and not empty.

    Unlike `gemm`, the work does not stop for Ctrl-C, and serves one caller at a time.
    """
    _check_arrays(a, b, c)
    split = _checked(split)
    if blocks is not None:
        arguments.check_blocks(blocks, FLOAT32, machine)
    (m, k), n, machine = a.shape, b.shape[1], machine or this_machine()
    sizes = fitted(default_sizes(machine, FLOAT32.itemsize, blocks), m, n, k, split)
    context = make_context(sizes, FLOAT32, machine.isa.lanes(FLOAT32.itemsize))
    layout = layout_for(sizes)
    memory = take(split.threads * layout.length, FLOAT32)
    # A thread that gets no turn of loop 4 leaves its zeros as they are.
    sums = (
        np.zeros((split.threads, m, n), FLOAT32) if split.loop == 4 else c[np.newaxis]
    )
    job = Job(a, b, c, sums, PLAIN, context, layout, memory, split)
    start = shared_loops if split.shared else fork_once
    function = entry_point(start, numba.typeof(team.NO_BOARD), numba.typeof(job))
    return partial(team.run, function, split.threads, job)


def fitted(sizes: Sizes, m: int, n: int, k: int, split: Split) -> Sizes:
    """Shrink the cache blocks until they are even, and every thread has as many turns."""

    def fit(loop: int, length: int, block: int, unit: int) -> int:
        turns = round_up(
            -(-length // block), split.threads if loop == split.loop else 1
        )
        return round_up(-(-length // turns), unit)

    mr, nr, mc, kc, nc = sizes
    return Sizes(mr, nr, fit(3, m, mc, mr), fit(4, k, kc, 1), fit(5, n, nc, nr))


def _checked(split: Split) -> Split:
    if not isinstance(split, Split):
        raise TypeError(f"split must be a Split, not {type(split).__name__}")
    loop = whole_number("loop", split.loop, 5)
    threads = whole_number("threads", split.threads, arguments.MAX_THREADS)
    deal = 0 if split.deal == 0 else whole_number("deal", split.deal, 1 << 20)
    if split.shared and loop > 3:
        raise ValueError(
            f"nothing is packed outside loop {loop}, so nothing can be shared"
        )
    return Split(loop, threads, bool(split.shared), deal)


def _check_arrays(a: Array, b: Array, c: Array) -> None:
    for name, x in {"a": a, "b": b, "c": c}.items():
        if not isinstance(x, np.ndarray) or x.dtype != FLOAT32:
            raise TypeError(f"{name} must be a NumPy array of float32")
        if x.size == 0 or not (x.flags.c_contiguous and x.flags.aligned):
            raise ValueError(f"{name} must be contiguous, aligned and not empty")
    arguments.factors(a, b)
    arguments.output(c, (len(a), b.shape[1]), FLOAT32)
    if arguments.overlap(a, c) or arguments.overlap(b, c):
        raise ValueError("c must not overlap a or b")
