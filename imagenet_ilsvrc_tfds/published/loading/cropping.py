"""From a stored image to the square that a model sees. TensorFlow loads on first use."""

from __future__ import annotations

import dataclasses
import numbers
from typing import Any

from etils import epy

from imagenet_ilsvrc_tfds.errors import OptionError

with epy.lazy_imports():
    import tensorflow as tf

# TensorFlow's default method is about one level too dark, which would make the stored means wrong.
_DECODING = {"channels": 3, "dct_method": "INTEGER_ACCURATE"}
# Pillow's names, and TensorFlow's.
_METHODS = {
    "bilinear": "bilinear",
    "bicubic": "bicubic",
    "lanczos": "lanczos3",
    "nearest": "nearest",
}


@dataclasses.dataclass(frozen=True)
class Framing:
    """Each method gives float32 pixels from 0 to 255, `size` by `size`."""

    size: int
    crop_fraction: float
    interpolation: str
    antialias: bool
    has_png: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.crop_fraction, numbers.Real) and 0 < self.crop_fraction <= 1):
            raise OptionError(f"crop_fraction is {self.crop_fraction!r}; expected above 0, to 1.")
        if self.interpolation not in tuple(_METHODS):
            raise OptionError(
                f"interpolation is {self.interpolation!r}; expected one of {', '.join(_METHODS)}."
            )

    def opened(self, image: Any) -> Any:
        """What the other methods take. A JPEG stays encoded, so that only its crop is decoded."""
        return tf.io.decode_jpeg(image, **_DECODING) if self.has_png else image  # It takes PNG too.

    def _decoded(self, data: Any) -> Any:
        return data if self.has_png else tf.io.decode_jpeg(data, **_DECODING)

    def _shape(self, data: Any) -> Any:
        return tf.shape(data) if self.has_png else tf.io.extract_jpeg_shape(data)

    def whole(self, data: Any) -> Any:
        return self._resized(self._decoded(data))

    def random(self, data: Any, seed: Any) -> Any:
        """8% to 100% of the area, with sides from 3:4 to 4:3."""
        start, extent, _ = tf.image.stateless_sample_distorted_bounding_box(
            self._shape(data),
            tf.zeros([1, 0, 4]),
            seed,
            min_object_covered=0,
            aspect_ratio_range=(3 / 4, 4 / 3),
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        return self._window(data, tf.concat([start[:2], extent[:2]], 0))

    def centre(self, data: Any) -> Any:
        shape = self._shape(data)[:2]
        if self.antialias:
            return self._resized_then_cropped(data, shape)
        side = tf.round(self.crop_fraction * tf.cast(tf.reduce_min(shape), tf.float32))
        side = tf.maximum(tf.cast(side, tf.int32), 1)
        return self._window(data, tf.concat([(shape - side) // 2, [side, side]], 0))

    def _resized_then_cropped(self, data: Any, shape: Any) -> Any:
        """torchvision's order and rounding. Cropping first would shift the picture by a fraction
        of a pixel, which alone is worth several levels."""
        scaled = shape * int(self.size / self.crop_fraction) // tf.reduce_min(shape)
        start = tf.cast(tf.round((scaled - self.size) / 2), tf.int32)
        image = self._resized(self._decoded(data), scaled)
        return tf.slice(image, [start[0], start[1], 0], [self.size, self.size, 3])

    def _window(self, data: Any, window: Any) -> Any:
        if self.has_png:
            start, extent = tf.concat([window[:2], [0]], 0), tf.concat([window[2:], [3]], 0)
            return self._resized(tf.ensure_shape(tf.slice(data, start, extent), [None, None, 3]))
        return self._resized(tf.io.decode_and_crop_jpeg(data, window, **_DECODING))

    def _resized(self, image: Any, shape: Any = None) -> Any:
        shape = (self.size, self.size) if shape is None else shape
        image = tf.image.resize(
            image, shape, _METHODS[self.interpolation], antialias=self.antialias
        )
        if self.interpolation == "bilinear":
            return image
        return tf.clip_by_value(tf.cast(image, tf.float32), 0, 255)  # Sharper kernels overshoot.
