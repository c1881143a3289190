"""What a warp's request costs. Addresses are shaped (warps, 32); an idle lane has -1."""

import numpy as np

from gemmlab.arrays import Array
from gemmlab.hardware.gpu_limits import WARP

SECTOR_BYTES = 32
BANKS, BANK_BYTES = 32, 4
_LANES = np.arange(WARP)


def sectors(addresses: Array) -> int:
    """Global memory moves whole, aligned sectors. Count those that each warp touches."""
    _, is_first = _distinct(addresses // SECTOR_BYTES)
    return int(np.count_nonzero(is_first))


def wavefronts(addresses: Array, width: int, may_pair: bool) -> tuple[int, int]:
    """Passes through shared memory, and how many of them bank conflicts caused.

    A bank delivers one word in a pass. Lanes are served 32, 16 or 8 at a time, for a
    `width` of 4, 8 or 16 bytes. A wide load serves twice as many at a time if every
    lane wants the same address as the next one, or as the next but one.
    """
    width = max(width, BANK_BYTES)
    banks = BANKS * BANK_BYTES // width  # taken `width` bytes at a time
    paired = np.zeros(len(addresses), bool)
    if may_pair and width > BANK_BYTES:
        for partner in (addresses[:, _LANES ^ 1], addresses[:, _LANES ^ 2]):
            paired |= ((addresses == partner) | (addresses < 0) | (partner < 0)).all(1)
    passes = groups = 0
    for warps, lanes in ((addresses[~paired], banks), (addresses[paired], 2 * banks)):
        if len(warps):
            words, is_first = _distinct(warps.reshape(-1, lanes) // width)
            queue = np.arange(len(words))[:, None] * banks + (words & banks - 1)
            lengths = np.bincount(queue[is_first], minlength=len(words) * banks)
            longest = lengths.reshape(-1, banks).max(axis=1)
            passes += int(longest.sum())
            groups += int(np.count_nonzero(longest))
    return passes, passes - groups


def _distinct(values: Array) -> tuple[Array, Array]:
    """Sort each row, and flag the first of each value that is not negative."""
    ordered = np.sort(values, axis=1)
    is_first = ordered >= 0
    is_first[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return ordered, is_first
