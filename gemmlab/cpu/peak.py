"""One core's arithmetic limit, measured with chains of FMAs that touch no memory."""

import ctypes
from functools import partial

import numpy as np

from gemmlab.arrays import FloatType
from gemmlab.cpu.context import routine
from gemmlab.hardware.isa import VectorISA
from gemmlab.hardware.machine import this_machine
from gemmlab.jit.values import Int, Pointer
from gemmlab.jit.vector import VectorCode
from gemmlab.measure.timer import Work

STEPS = 1 << 16


def fma_chains(v: VectorCode, chains: int) -> None:
    """Each FMA waits for the last one in its own chain, and for no other."""
    steps, numbers = v.arguments(steps=Int, numbers=Pointer)
    x = v.load(numbers)
    sums = v.zeros(range(chains))
    for i in sums:  # loaded, so that the compiler cannot know that they are equal
        sums[i] = v.load(numbers + (i + 1) * v.lanes)
    for _ in v.unrolled_loop(steps, unroll=4):
        for i in sums:
            sums[i] = v.fma(x, x, sums[i])
    for i in sums:
        v.store(numbers + (i + 1) * v.lanes, sums[i])


def chain_work(dtype: FloatType, chains: int, lanes: int) -> tuple[Work, int]:
    """Something to time, and the flops that one call of it does."""
    numbers = np.full((chains + 1) * lanes, 0.001, dtype)
    pointer = np.ctypeslib.ndpointer(dtype)
    kind = ctypes.CFUNCTYPE(None, ctypes.c_int64, pointer)
    function = kind(routine(fma_chains, dtype, lanes, chains))
    return partial(function, STEPS, numbers), 2 * STEPS * chains * lanes


def peak_work(dtype: FloatType, isa: VectorISA | None = None) -> tuple[Work, int]:
    """`chain_work` with enough chains to keep every FMA unit busy."""
    isa = isa or this_machine().isa
    return chain_work(dtype, isa.registers * 3 // 4, isa.lanes(dtype.itemsize))
