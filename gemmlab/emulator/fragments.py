"""Which lane of a warp holds which element of a tensor core's operands.

These are the layouts that the PTX manual gives for mma.sync. WMMA leaves its own
unspecified; here a 16 × 16 fragment is two of mma.sync's, side by side.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gemmlab.arrays import Array
from gemmlab.hardware.gpu_limits import WARP


class Fragment(NamedTuple):
    """Element i of lane l lies at `rows[l, i]`, `columns[l, i]` of a matrix."""

    shape: tuple[int, int]
    rows: Array
    columns: Array

    def assemble(self, elements: Array) -> Array:
        """From [warp, lane, element] to [warp, row, column]."""
        matrices = np.empty((len(elements), *self.shape), elements.dtype)
        matrices[:, self.rows, self.columns] = elements[..., : self.rows.shape[1]]
        return matrices

    def deal(self, matrices: Array) -> Array:
        """From [warp, row, column] to [warp, lane, element]."""
        return matrices[:, self.rows, self.columns]


@cache
def fragment(operand: str, m: int, n: int, k: int, tf32: bool = False) -> Fragment:
    """Of "a", "b" or "c", in an m × n × k product of 16-bit numbers or of TF32."""
    shape = {"a": (m, k), "b": (k, n), "c": (m, n)}[operand]
    lane, i = np.ogrid[:WARP, : shape[0] * shape[1] // WARP]
    group, place = lane // 4, lane % 4
    if tf32 and operand == "a":
        return Fragment(shape, group + 8 * (i % 2), place + 4 * (i // 2))
    if tf32 and operand == "b":
        return Fragment(shape, place + 4 * (i % 2), group + 8 * (i // 2))
    pair, lower, right = 2 * place + i % 2, 8 * (i // 2 % 2), 8 * (i // 4)
    if operand == "b":
        return Fragment(shape, pair + lower, group + right)
    return Fragment(shape, group + lower, pair + right)
