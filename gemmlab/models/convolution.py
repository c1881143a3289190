"""The shapes of a convolution, and of the matrix product that it is."""

from dataclasses import dataclass
from numbers import Integral

MOST_SIDE = 2**20  # of a stride or a padding, so that a pixel's place fits 32 bits


@dataclass(frozen=True)
class Convolution:
    """Channels come last, so the output is already a matrix of pixels × filters."""

    images: tuple[int, ...]  # count, height, width, channels
    weights: tuple[int, ...]  # a window's height and width, channels, filters
    stride: int = 1
    padding: int = 0  # zeros on every side

    def __post_init__(self) -> None:
        images, weights = self.images, self.weights
        if len(images) != 4 or len(weights) != 4 or images[3] != weights[2]:
            raise ValueError(
                "a convolution takes images (count, height, width, channels) and weights "
                f"(height, width, channels, filters), not {images} and {weights}"
            )
        if not all(isinstance(side, Integral) for side in (*images, *weights)):
            raise ValueError(f"{images} and {weights} must hold whole numbers")
        if min(*images, *weights) < 1:
            raise ValueError(f"{images} and {weights} must have no empty axis")
        for name, least in (("stride", 1), ("padding", 0)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or not least <= int(value) <= MOST_SIDE:
                raise ValueError(
                    f"{name} must be a whole number from {least} to {MOST_SIDE:,}, "
                    f"not {value!r}"
                )
        if min(self.output) < 1:
            raise ValueError(
                f"a window of {weights[0]}×{weights[1]} does not fit an image of "
                f"{images[1]}×{images[2]} with a padding of {self.padding}"
            )

    @property
    def output(self) -> tuple[int, int, int, int]:
        height, width = (
            (side + 2 * self.padding - window) // self.stride + 1
            for side, window in zip(self.images[1:3], self.weights[:2], strict=True)
        )
        return self.images[0], height, width, self.weights[3]

    @property
    def product(self) -> tuple[int, int, int]:
        """m, n and k: the windows, the filters, and the numbers in a window."""
        count, height, width, filters = self.output
        rows, columns, channels, _ = self.weights
        return count * height * width, filters, rows * columns * channels
