"""A 1×1 convolution on blocked images. Its weights are packed once, and nothing else is."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gemmlab.arrays import FLOAT32, Array
from gemmlab.cpu import arguments
from gemmlab.cpu.blocked.kernel import blocked_kernel
from gemmlab.cpu.blocked.layout import (
    Blocked,
    check_block,
    check_blocked,
    empty_blocked,
    float32_array,
    lanes_for,
)
from gemmlab.cpu.context import packer_for, routine
from gemmlab.cpu.packing import fill_slivers
from gemmlab.cpu.plan import even
from gemmlab.cpu.workspace import aligned_empty
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import round_down
from gemmlab.jit.compiled import compiled
from gemmlab.jit.intrinsics import address, call
from gemmlab.models.block_sizes import register_tile


class Tiling(NamedTuple):
    mr: int  # pixels in a tile
    blocks: int  # blocks of output channels in a tile
    mc: int  # pixels whose input stays in L2
    kernels: tuple[int, int, int, int]  # for a whole tile, narrow, short, and both


@compiled
def convolve(
    x: Array, weights: Array, y: Array, bias: Array,
    scalars: tuple[float, ...], tiling: Tiling,
) -> None:  # fmt: skip
    """One image. x and y have the axes (blocks, pixels, block)."""
    (mr, blocks, mc, kernels), (out_blocks, pixels, block) = tiling, y.shape
    whole, plane = weights.shape[1] // block, pixels * block

    for ic in range(0, pixels, mc):  # loop 3: these pixels of x stay in L2
        for s in range(0, out_blocks, blocks):  # loop 2: a sliver of the weights
            w, narrow = address(weights[s // blocks]), s + blocks > out_blocks
            finish = address(bias[s * block :]), *scalars

            for i in range(ic, min(ic + mc, pixels), mr):  # loop 1: a tile in registers
                kernel = kernels[narrow + 2 * (i + mr > pixels)]
                place = whole, address(x[0, i]), w, address(y[s, i]), plane
                call(kernel, (*place, *finish))


class Conv1x1:
    """A layer that computes `activation(weights @ pixel + bias)` at every pixel.

    `weights` has the axes (out channels, in channels). It runs in float32, on one core.
    """

    def __init__(
        self, weights: ArrayLike, bias: ArrayLike | None = None,
        activation: str | None = None, *, block: int = 8,
    ) -> None:  # fmt: skip
        weights = float32_array("weights", weights, "out channels, in channels")
        if weights.size == 0:
            raise ValueError(f"a layer needs channels, but weights is {weights.shape}")
        (self.outputs, self.inputs), self.block = weights.shape, check_block(block)
        _, _, bias, low, high = arguments.epilogue(
            1, 0, bias, activation, self.outputs, FLOAT32, None
        )
        nr = tile_for(self.block)[1] * self.block
        slivers = -(-self.outputs // nr)
        self._weights = aligned_empty((slivers, self.inputs, nr), FLOAT32)
        fill_slivers(weights, packer_for(nr, FLOAT32, lanes_for(block)), self._weights)
        self._bias = np.pad(bias, (0, slivers * nr - len(bias)))
        self._limits = low, high

    def __call__(
        self, x: Blocked, out: Blocked | None = None, *, add: bool = False
    ) -> Blocked:
        """Apply the layer. With `add`, what `out` holds is added before the activation."""
        n, channels, h, w = check_blocked("x", x).shape
        if (channels, x.block) != (self.inputs, self.block):
            raise ValueError(
                f"the layer takes {self.inputs} channels in blocks of {self.block}, "
                f"not {channels} in blocks of {x.block}"
            )
        if out is not None:
            _check_out(check_blocked("out", out), x, (n, self.outputs, h, w))
        elif add:
            raise ValueError("add=True needs an out to add to")
        else:
            out = empty_blocked(n, self.outputs, h, w, self.block)
        if out.data.size:
            tiling = tiling_for(h * w, self.inputs, self.outputs, self.block)
            scalars = tuple(np.array([1, bool(add), *self._limits], FLOAT32))
            rest = self._bias, scalars, tiling
            flat = n, -1, h * w, self.block
            for image, y in zip(
                x.data.reshape(flat), out.data.reshape(flat), strict=True
            ):
                convolve(image, self._weights, y, *rest)
        return out


def tile_for(block: int) -> tuple[int, int]:
    """Pixels, and blocks of output channels: as many sums as `gemm`'s own tile has."""
    isa, vectors_a_block = this_machine().isa, block // lanes_for(block)
    mr, nr = register_tile(isa, FLOAT32.itemsize)
    sums = mr * nr // isa.lanes(FLOAT32.itemsize)
    blocks = max(1, isa.registers // 8 // vectors_a_block)
    return sums // (blocks * vectors_a_block), blocks


@lru_cache(maxsize=256)
def tiling_for(pixels: int, inputs: int, outputs: int, block: int) -> Tiling:
    (mr, blocks), out_blocks = tile_for(block), -(-outputs // block)
    room = this_machine().caches[1].size_bytes // 4  # y and the weights pass by too
    mc = even(pixels, round_down(room // (inputs * FLOAT32.itemsize), mr), mr)
    nr, lanes, rest = blocks * block, lanes_for(block), inputs % block
    whole, narrow, short, corner = (
        routine(blocked_kernel, FLOAT32, lanes, rows, nr, width, block, rest)
        for rows in (mr, pixels % mr or mr)
        for width in (blocks, out_blocks % blocks or blocks)
    )
    return Tiling(mr, blocks, mc, (whole, narrow, short, corner))


def _check_out(out: Blocked, x: Blocked, shape: tuple[int, int, int, int]) -> None:
    if (out.shape, out.block) != (shape, x.block):
        raise ValueError(
            f"out must be {shape} in blocks of {x.block}, "
            f"not {out.shape} in blocks of {out.block}"
        )
    if not out.data.flags.writeable:
        raise ValueError("out is read-only")
    if np.may_share_memory(out.data, x.data):
        raise ValueError(
            "out overlaps x, which is read again after out is first written"
        )
