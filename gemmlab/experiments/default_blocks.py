"""This machine's block sizes and vectors, for the chapters' float32."""

from gemmlab.arrays import FLOAT32
from gemmlab.hardware.machine import this_machine
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import Sizes
from gemmlab.models.residency import Piece, pieces


def defaults() -> Sizes:
    """This machine's block sizes for float32."""
    return default_sizes(this_machine(), FLOAT32.itemsize)


def default_pieces() -> list[Piece]:
    return pieces(defaults(), this_machine(), FLOAT32.itemsize)


def lanes() -> int:
    return this_machine().isa.lanes(FLOAT32.itemsize)
