"""The FP32 rungs: each one's tile, its limits and its launch."""

from dataclasses import dataclass
from typing import ClassVar

from gemmlab.gpu.kernel import Kernel, Layout
from gemmlab.hardware.gpu_limits import WARP

FLOAT_BYTES = 4
MOST_UNROLLED_FMAS = 8192  # beyond this the compiler takes minutes


@dataclass(frozen=True)
class Naive(Kernel):
    name = "naive"
    tile: int = 32

    def lay_out(self) -> Layout:
        return Layout(self.tile, self.tile, block=(self.tile, self.tile))


@dataclass(frozen=True)
class Coalesced(Naive):
    name = "coalesced"


@dataclass(frozen=True)
class Tiled(Kernel):
    name = "tiled"
    may_be_zero = ("pad",)
    tile: int = 32
    pad: int = 0

    def lay_out(self) -> Layout:
        side = self.tile
        return Layout(side, side, (side, side), FLOAT_BYTES * self.shared_floats())

    def shared_floats(self) -> int:
        return 2 * self.tile * (self.tile + self.pad)


@dataclass(frozen=True)
class BankFree(Tiled):
    name = "bank_free"
    pad: int = 1

    def shared_floats(self) -> int:
        return self.tile * (2 * self.tile + self.pad)


@dataclass(frozen=True)
class DoubleBuffer(Tiled):
    name = "double_buffer"

    def shared_floats(self) -> int:
        return 2 * super().shared_floats()


@dataclass(frozen=True)
class RegisterTile(Kernel):
    name = "register_tile"
    bm: int = 128
    bn: int = 128
    bk: int = 16
    tm: int = 8
    tn: int = 8

    def lay_out(self) -> Layout:
        bm, bn, bk = self.bm, self.bn, self.bk
        _check_thread_tile(self, bk, self.tm, self.tn)
        self.require_multiple("bm", bm, "tm", self.tm)
        self.require_multiple("bn", bn, "tn", self.tn)
        threads = (bm // self.tm) * (bn // self.tn)
        self.require_multiple("bm·bk", bm * bk, "the threads that copy it", threads)
        self.require_multiple("bk·bn", bk * bn, "the threads that copy it", threads)
        return Layout(bm, bn, (threads,), FLOAT_BYTES * bk * (bm + bn))


@dataclass(frozen=True)
class WarpTile(Kernel):
    name: ClassVar[str] = "warp_tile"
    may_be_zero = ("zigzag",)
    bm: int = 128
    bn: int = 128
    bk: int = 8
    wm: int = 64
    wn: int = 64
    tm: int = 8
    tn: int = 16
    resident: int = 2  # blocks for each multiprocessor, which caps a thread's registers
    zigzag: int = 0

    def lay_out(self) -> Layout:
        self.require_multiple("bk", self.bk, "the floats in a load", 4)
        return self.lay_out_stages(2, threads_a_row=self.bk // 4)

    def lay_out_stages(self, stages: int, threads_a_row: int) -> Layout:
        """`threads_a_row` share the copying of a row of A's tile."""
        bm, bn, bk = self.bm, self.bn, self.bk
        threads = self.count_threads()
        for side, rows, across in (("bm", bm, threads_a_row), ("bk", bk, bn // 4)):
            self.require_multiple(
                "the threads", threads, "those that copy a row", across
            )
            self.require_multiple(
                side, rows, "the rows copied at once", threads // across
            )
        stage_bytes = FLOAT_BYTES * bk * (bm + 4 + bn)
        return Layout(bm, bn, (threads,), 0, stages * stage_bytes, (bm, bn, bk))

    def count_threads(self) -> int:
        _check_thread_tile(self, self.bk, self.tm, self.tn)
        self.require(self.zigzag <= 1, "zigzag must be 0 or 1")
        self.require_multiple("tm", self.tm, "a patch's side", 4)
        self.require_multiple("tn", self.tn, "a patch's side", 4)
        for outer, inner in (("bm", "wm"), ("bn", "wn"), ("wm", "tm"), ("wn", "tn")):
            self.require_multiple(
                outer, getattr(self, outer), inner, getattr(self, inner)
            )
        lanes = (self.wm // self.tm) * (self.wn // self.tn)
        self.require(
            lanes == WARP, f"a warp's tile must hold {WARP} thread tiles, not {lanes}"
        )
        threads = (self.bm // self.wm) * (self.bn // self.wn) * WARP
        self.require_room_for_blocks(self.resident, threads)
        return threads


@dataclass(frozen=True)
class AsyncCopy(WarpTile):
    name = "async_copy"
    least_capability = 80
    bn: int = 256
    resident: int = 1
    zigzag: int = 1
    stages: int = 3

    def lay_out(self) -> Layout:
        self.require(self.stages >= 2, "stages must be at least 2")
        self.require_multiple("bk", self.bk, "the threads that copy a row", 8)
        return self.lay_out_stages(self.stages, threads_a_row=8)


def _check_thread_tile(kernel: Kernel, bk: int, tm: int, tn: int) -> None:
    kernel.require_room_for_sums(tm * tn)
    kernel.require(
        bk * tm * tn <= MOST_UNROLLED_FMAS,
        f"bk·tm·tn = {bk * tm * tn:,} FMAs would be written out, and the limit is "
        f"{MOST_UNROLLED_FMAS:,}",
    )
