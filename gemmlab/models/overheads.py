"""What the five loops do besides useful FMAs, counted from the shape."""

from typing import NamedTuple

from gemmlab.integers import round_up
from gemmlab.models.blocks import Sizes


class Overheads(NamedTuple):
    fmas_a_copy: float  # useful multiply-adds for each number that is packed
    fmas_a_visit: float  # and for each number of C that is read or written
    useful: float  # the share of the kernel's multiply-adds that are not padding


def overheads(m: int, n: int, k: int, sizes: Sizes) -> Overheads:
    """For c = a @ b, whose first pass writes C without reading it."""
    mr, nr, _, kc, nc = sizes
    fmas, passes = m * n * k, -(-k // kc)
    copies = m * k * -(-n // nc) + k * n
    padded = round_up(m, mr) * round_up(n, nr)
    return Overheads(fmas / copies, k / (2 * passes - 1), m * n / padded)
