"""The rungs in which a warp drives the tensor cores: WMMA and mma.sync."""

from dataclasses import dataclass
from typing import ClassVar

from gemmlab.arrays import FLOAT16
from gemmlab.gpu.kernel import Kernel, Layout
from gemmlab.hardware.gpu_limits import WARP
from gemmlab.models.formats import BF16, FP16, TF32

FRAGMENT = 16  # the side of a WMMA tile
CHUNK_BYTES = 16  # the widest copy, and a row of an ldmatrix
HALVES_A_CHUNK = 8
MOST_BK = 256  # the steps along it are written out


@dataclass(frozen=True)
class Wmma(Kernel):
    name = "wmma"
    least_capability = 70
    operand_type, precision = FLOAT16, FP16
    bm: int = 64
    bn: int = 64

    def lay_out(self) -> Layout:
        bm, bn = self.bm, self.bn
        self.require_multiple("bm", bm, "a fragment's side", FRAGMENT)
        self.require_multiple("bn", bn, "a fragment's side", FRAGMENT)
        threads = bm * bn // FRAGMENT**2 * WARP
        return Layout(bm, bn, (threads,), multiples=(bm, bn, FRAGMENT))


@dataclass(frozen=True)
class _WarpTiles(Kernel):
    """A block's tile, cut into one tile of fragments for each warp."""

    bm: int = 128
    bn: int = 128
    bk: int = 64
    wm: int = 64
    wn: int = 64

    def count_threads(self) -> int:
        for side in ("wm", "wn", "bk"):
            self.require_multiple(
                side, getattr(self, side), "a fragment's side", FRAGMENT
            )
        self.require_multiple("bm", self.bm, "wm", self.wm)
        self.require_multiple("bn", self.bn, "wn", self.wn)
        self.require(self.bk <= MOST_BK, f"bk must be at most {MOST_BK}")
        self.require_room_for_sums(self.wm * self.wn // WARP)
        return (self.bm // self.wm) * (self.bn // self.wn) * WARP

    def lay_out_padded(self, stored_bytes: int, a_pad: int, b_pad: int) -> Layout:
        bm, bn, bk, threads = self.bm, self.bn, self.bk, self.count_threads()
        at_once = threads * CHUNK_BYTES // self.operand_type.itemsize
        self.require_multiple("bm·bk", bm * bk, "the numbers copied at once", at_once)
        self.require_multiple("bk·bn", bk * bn, "the numbers copied at once", at_once)
        shared = stored_bytes * (bm * (bk + a_pad) + bk * (bn + b_pad))
        return Layout(bm, bn, (threads,), shared, multiples=(bm, bn, bk))


@dataclass(frozen=True)
class WmmaTiled(_WarpTiles):
    name = "wmma_tiled"
    least_capability = 70
    operand_type, precision = FLOAT16, FP16
    may_be_zero = ("pad",)
    pad: int = 8

    def lay_out(self) -> Layout:
        self.require_multiple("pad", self.pad, "the halves in a load", HALVES_A_CHUNK)
        return self.lay_out_padded(FLOAT16.itemsize, self.pad, self.pad)


@dataclass(frozen=True)
class MmaSync(_WarpTiles):
    name = "mma_sync"
    least_capability = 80
    operand_type, result_type, precision = FLOAT16, FLOAT16, FP16
    may_be_zero = ("swizzle",)
    bn: int = 256
    stages: int = 3
    resident: int = 1  # blocks for each multiprocessor, which caps a thread's registers
    swizzle: int = 1

    def lay_out(self) -> Layout:
        bm, bn, bk, threads = self.bm, self.bn, self.bk, self.count_threads()
        self.require(self.stages >= 2, "stages must be at least 2")
        self.require(self.swizzle <= 1, "swizzle must be 0 or 1")
        self.require_multiple("bk", bk, "two sets of fragments", 2 * FRAGMENT)
        self.require_room_for_blocks(self.resident, threads)
        for down, across in (("bm", "bk"), ("bk", "bn")):
            chunks = getattr(self, across) // HALVES_A_CHUNK
            self.require(
                chunks % 8 == 0 or 8 % chunks == 0,
                f"to be swizzled, {across} must be 16, 32 or a multiple of 64",
            )
            self.require_multiple(
                "the threads", threads, "those that copy a row", chunks
            )
            self.require_multiple(
                down, getattr(self, down), "the rows copied at once", threads // chunks
            )
        ring = self.stages * FLOAT16.itemsize * bk * (bm + bn)
        return Layout(bm, bn, (threads,), 0, ring, (bm, bn, bk))


@dataclass(frozen=True)
class _Rounding(_WarpTiles):
    """Reads FP32, and rounds it on its way to shared memory."""

    least_capability = 80
    stored_bytes: ClassVar[int]
    bk: int = 32
    wn: int = 32

    def lay_out(self) -> Layout:
        return self.lay_out_padded(
            self.stored_bytes, CHUNK_BYTES // self.stored_bytes, 8
        )


@dataclass(frozen=True)
class Tf32(_Rounding):
    name, precision, stored_bytes = "tf32", TF32, 4


@dataclass(frozen=True)
class Bf16(_Rounding):
    name, precision, stored_bytes = "bf16", BF16, 2
