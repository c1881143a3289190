"""The five block sizes, as a caller asks for them and as the loops receive them."""

from dataclasses import dataclass, fields
from typing import NamedTuple

from gemmlab.integers import whole_number

LIMITS = {"mr": 64, "nr": 256, "mc": 1 << 20, "kc": 1 << 20, "nc": 1 << 20}
MAX_TILE_VECTORS = 128  # four times the largest register file; more compiles slowly


@dataclass(frozen=True, kw_only=True)
class Blocks:
    """Block sizes for `gemm`, in elements. One left out takes this machine's default.

    mr × nr is the tile of C in registers, mc × kc the block of A, and kc × nc the
    panel of B. `nr` must be a multiple of the vector's lanes; the others are free.
    """

    mr: int | None = None
    nr: int | None = None
    mc: int | None = None
    kc: int | None = None
    nc: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None:
                size = whole_number(field.name, value, LIMITS[field.name])
                object.__setattr__(self, field.name, size)


class Sizes(NamedTuple):
    """`Blocks` with nothing left out."""

    mr: int
    nr: int
    mc: int
    kc: int
    nc: int

    def within(self, m: int, n: int, k: int) -> "Sizes":
        """The same sizes, with no cache block larger than the matrices."""
        mr, nr, mc, kc, nc = self
        return Sizes(mr, nr, min(mc, m), min(kc, k), min(nc, n))


def check_tile(mr: int, nr: int, lanes: int) -> None:
    """Refuse a register tile that cannot be built from vectors of `lanes` numbers."""
    if nr % lanes:
        raise ValueError(
            f"nr must be a multiple of {lanes}, the numbers that one vector of this "
            f"type holds here, not {nr}"
        )
    if (vectors := mr * nr // lanes) > MAX_TILE_VECTORS:
        raise ValueError(
            f"a tile of mr={mr} by nr={nr} needs {vectors} vectors; "
            f"the limit is {MAX_TILE_VECTORS}"
        )
