"""The ways in which a generated product may be cut up."""

from dataclasses import astuple, dataclass

from gemmlab.hardware.gpu_limits import (
    MOST_BLOCK_THREADS,
    MOST_STATIC_BYTES,
    MOST_THREAD_REGISTERS,
)
from gemmlab.models.occupancy import REGISTERS

LANES_M, LANES_N = 4, 8  # a warp's threads, as they lie over C
PAD = 4  # floats after each row in shared memory, to spread stores over the banks
SPARE_REGISTERS = 24  # for addresses and counters
SIDES = (4, 8, 16, 32, 64, 128, 256)


@dataclass(frozen=True)
class Tile:
    """A block makes bm × bn of C, bk terms a turn, and each thread tm × tn of that."""

    bm: int
    bn: int
    bk: int
    tm: int
    tn: int

    @property
    def threads(self) -> int:
        return (self.bm // self.tm) * (self.bn // self.tn)

    @property
    def copied(self) -> int:
        """The floats that each thread takes from global to shared memory in a turn."""
        return self.bk * (self.bm + self.bn) // self.threads

    @property
    def shared_bytes(self) -> int:
        return 2 * 4 * self.bk * (self.bm + self.bn + 2 * PAD)

    @property
    def registers(self) -> int:
        """An estimate: the sums, two steps' factors, and the floats on their way."""
        held = self.tm * self.tn + 2 * (self.tm + self.tn) + self.copied
        return held + SPARE_REGISTERS

    def check(self) -> None:
        """Raise ValueError unless the generator can write this tile."""

        def require(holds: bool, otherwise: str) -> None:
            if not holds:
                raise ValueError(f"{self!r} cannot be generated: {otherwise}")

        require(
            all(type(side) is int and side in SIDES for side in astuple(self)),
            f"each size must be one of {SIDES}",
        )
        require(
            self.bm >= LANES_M * self.tm and self.bn >= LANES_N * self.tn,
            f"a block must hold a warp's {LANES_M}·tm × {LANES_N}·tn",
        )
        least = max(self.bm, self.bn, self.bk)
        most = min(self.bk * min(self.bm, self.bn) // 4, MOST_BLOCK_THREADS)
        require(
            least <= self.threads <= most,
            f"it has {self.threads} threads, and copying its tiles takes at least "
            f"{least} and at most {most}",
        )
        require(
            self.shared_bytes <= MOST_STATIC_BYTES,
            f"it needs {self.shared_bytes:,} bytes of shared memory, and the limit is "
            f"{MOST_STATIC_BYTES:,}",
        )
        allowed = min(MOST_THREAD_REGISTERS, REGISTERS // self.threads)
        require(
            self.registers <= allowed,
            f"a thread needs about {self.registers} registers, and can have {allowed}",
        )

    def __str__(self) -> str:
        return f"{self.bm}×{self.bn}×{self.bk}, {self.tm}×{self.tn}"


CANDIDATES = (
    Tile(128, 128, 8, 8, 16),
    Tile(128, 128, 8, 8, 8),
    Tile(64, 128, 16, 8, 8),
    Tile(128, 64, 16, 8, 8),
    Tile(64, 64, 8, 8, 8),
    Tile(64, 64, 16, 4, 4),
    Tile(32, 32, 16, 4, 4),
    Tile(16, 32, 8, 4, 4),
)
