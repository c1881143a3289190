"""The order in which temporal blocking visits the rows."""

from typing import Any, NamedTuple

import numpy as np

from gemmlab.arrays import Array
from gemmlab.cpu import stencil
from gemmlab.cpu.stencil import Span
from gemmlab.cpu.tracing import in_python


class Piece(NamedTuple):
    is_hill: bool
    rows: list[range]  # at each step


def hills_and_valleys(ny: int, rows: int, steps: int) -> list[Piece]:
    """The pieces that `temporal` works on, in order, by running its source."""
    pieces: list[Piece] = []
    grid = np.empty((3, ny, 3))

    def sweep(_old: Array, _new: Array, planes: Span, span: Span) -> None:
        if planes[0] == 1:
            pieces[-1].rows.append(range(max(span[0], 1), min(span[1], ny - 1)))

    def each(even: Array, odd: Array, blocks: list[Any], _threads: int) -> None:
        for first, last, slope, count in blocks:
            pieces.append(Piece(slope > 0, []))
            wavefront(even, odd, (first, last), slope, count)

    wavefront = in_python(stencil.wavefront, sweep=sweep)
    in_python(stencil.temporal, wavefront_each=each)(grid, grid, rows, steps, 1)
    return [piece for piece in pieces if any(piece.rows)]
