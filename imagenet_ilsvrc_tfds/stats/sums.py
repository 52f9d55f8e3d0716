"""Exact sums, so that no result depends on batching, order or the number of workers."""

import dataclasses
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.images import codec

# An image's mean is kept as a whole number of 2**-64 levels, so that adding means is exact too.
_FRACTION_BITS = 64
CPU_DECODER = "libjpeg-turbo on the CPU"


class ImageSums(NamedTuple):
    pixels: int
    values: Sequence[int]  # For each channel: R, G and B, or those of a latent.
    squares: Sequence[int]


@dataclasses.dataclass
class Totals:
    images: int = 0
    pixels: int = 0
    cpu_fallbacks: int = 0
    # These have a number for each channel, from the first image on.
    means: list[int] = dataclasses.field(default_factory=list)
    values: list[int] = dataclasses.field(default_factory=list)
    squares: list[int] = dataclasses.field(default_factory=list)

    def add_image(self, image: ImageSums) -> None:
        pixels, values, squares = image
        if not self.images:
            self.means, self.values, self.squares = ([0] * len(values) for _ in range(3))
        self.images += 1
        self.pixels += pixels
        for channel, value in enumerate(values):
            self.means[channel] += (value << _FRACTION_BITS) // pixels
            self.values[channel] += value
            self.squares[channel] += squares[channel]

    def add(self, other: "Totals") -> None:
        self.images += other.images
        self.pixels += other.pixels
        self.cpu_fallbacks += other.cpu_fallbacks
        self.means = _added(self.means, other.means)
        self.values = _added(self.values, other.values)
        self.squares = _added(self.squares, other.squares)

    def as_metadata(self, decoder: str) -> dict[str, Any]:
        def rgb(numbers: list[float]) -> dict[str, float]:
            return dict(zip("RGB", numbers, strict=True))

        variances = [
            (square * self.pixels - value * value) / self.pixels**2
            for value, square in zip(self.values, self.squares, strict=True)
        ]
        return {
            "rgb_mean": rgb([mean / (self.images << _FRACTION_BITS) for mean in self.means]),
            "pixel_mean": rgb([value / self.pixels for value in self.values]),
            "pixel_std": rgb([math.sqrt(variance) for variance in variances]),
            "statistics": {
                "decoder": decoder,
                "images": self.images,
                "pixels": self.pixels,
                "cpu_fallbacks": self.cpu_fallbacks,
            },
        }


def _added(these: list[int], those: list[int]) -> list[int]:
    return list(map(operator.add, these, those)) if these and those else [*these, *those]


def image_sums(data: bytes, warnings: list[str] | None = None) -> ImageSums:
    """Raises `BadFile` for a JPEG that TensorFlow would not decode."""
    with codec.decoded(data, warnings) as pixels:
        return pixel_sums(pixels)


def pixel_sums(rgb: codec.Pixels) -> ImageSums:
    """OpenCV adds integers and divides at the end. Doubles undo that exactly, up to our limit."""
    import cv2

    count = rgb.shape[0] * rgb.shape[1]
    means, deviations = (column.ravel().tolist() for column in cv2.meanStdDev(rgb))
    squares = [(d * d + m * m) * count for m, d in zip(means, deviations, strict=True)]
    return ImageSums(count, [round(mean * count) for mean in means], list(map(round, squares)))
