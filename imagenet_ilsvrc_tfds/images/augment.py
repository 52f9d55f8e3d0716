"""Random variants of an image: one affine resampling, then a change of brightness."""

import dataclasses
import math
import random

import numpy as np

from imagenet_ilsvrc_tfds.images.codec import Pixels

FILL_MODES = {
    "nearest": "BORDER_REPLICATE",
    "constant": "BORDER_CONSTANT",
    "reflect": "BORDER_REFLECT",
    "wrap": "BORDER_WRAP",
}


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """The ranges to draw from, named as in Keras's `ImageDataGenerator`."""

    rotation_range: float = 0.0
    width_shift_range: float = 0.0
    height_shift_range: float = 0.0
    shear_range: float = 0.0
    zoom_range: tuple[float, float] = (1.0, 1.0)
    channel_shift_range: float = 0.0
    horizontal_flip: bool = False
    vertical_flip: bool = False
    fill_mode: str = "nearest"
    cval: float = 0.0

    def apply(self, pixels: Pixels, seed: str) -> Pixels:
        """The variant that `seed` stands for, at the same size."""
        import cv2

        draw = random.Random(seed)
        height, width = pixels.shape[:2]

        def within(limit: float) -> float:
            return draw.uniform(-limit, limit)

        def shift(limit: float, side: int) -> float:
            return within(limit * side if limit < 1 else limit)

        def sign(may_flip: bool) -> int:
            return -1 if draw.random() < 0.5 and may_flip else 1

        angle = math.radians(within(self.rotation_range))
        shear = math.radians(within(self.shear_range))
        offset = shift(self.width_shift_range, width), shift(self.height_shift_range, height)
        zoom = draw.uniform(*self.zoom_range), draw.uniform(*self.zoom_range)
        flip = sign(self.horizontal_flip), sign(self.vertical_flip)
        brightness = round(within(self.channel_shift_range))

        # From a point of the result to the point of the original that it shows.
        linear = (
            np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
            @ np.array([[1, -math.sin(shear)], [0, math.cos(shear)]])
            @ np.diag(np.multiply(zoom, flip))
        )
        centre = np.array([width - 1, height - 1]) / 2
        variant = cv2.warpAffine(
            pixels,
            np.column_stack([linear, centre - linear @ (centre + offset)]),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=getattr(cv2, FILL_MODES[self.fill_mode]),
            borderValue=(self.cval,) * 3,
        )
        if brightness:
            variant = cv2.LUT(variant, np.clip(np.arange(256) + brightness, 0, 255).astype("u1"))
        return np.asarray(variant, np.uint8)
