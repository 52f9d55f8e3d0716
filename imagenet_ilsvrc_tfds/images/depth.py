"""From more than 8 bits a sample to 8. Cameras often fill only 10 or 12 of a file's 16."""

import functools
import re
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import ExifTags, Image

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.images import codec

Samples = npt.NDArray[Any]

_NEARLY_BLACK = 16  # The brightest that 12 bits come out, when they are taken for 16.
_FULL = 0xFFFF


def is_deep(image: Image.Image) -> bool:
    """Call before decoding. Pillow gives deep colour the mode of any other."""
    if image.mode.startswith(("I", "F")):
        return True
    deep_colour = _maxval(image) > 255 or re.search(
        "(RGBA?|LA);16", str(getattr(image, "tile", ""))
    )
    return image.format in ("PNG", "TIFF", "PPM") and bool(deep_colour)


def to_rgb(
    image: Image.Image, data: bytes, white: float | None, warnings: list[str]
) -> Image.Image:
    """`white` is the sample that means white. Without it, the file's own word counts."""
    samples = functools.cache(functools.partial(_samples, image, data, _maxval(image)))
    if white and np.mean(samples() > white) > 0.5:
        warnings.append(f"mostly white: its samples reach {samples().max():g}; raise --white-level")
    if not white and (bits := _declared_bits(image, data)) and _is_unshifted(samples(), bits):
        white = (1 << bits) - 1
    rgb = codec.to_rgb(_scaled(image, samples(), white) if white else image)
    if np.mean(np.asarray(rgb) >= _NEARLY_BLACK) < 0.001 and samples().any():
        warnings.append(
            f"nearly black: its samples reach only {samples().max():g}; "
            "give the value that means white as --white-level"
        )
    return rgb


def _samples(image: Image.Image, data: bytes, maxval: int) -> Samples:
    """As the file has them, without alpha."""
    codec.load(image)
    if image.mode.startswith(("I", "F")):
        grey: Samples = np.nan_to_num(np.asarray(image))
        if maxval:  # Pillow stretches a PGM.
            grey = np.rint(grey * (maxval / _FULL))
        return grey
    import cv2  # Pillow keeps only the high byte of colour.

    colour = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if colour is None or colour.shape[:2] != image.size[::-1]:
        raise BadFile("its 16-bit colour cannot be decoded; save it with 8 bits")
    return np.asarray(colour[..., 2::-1])


def _maxval(image: Image.Image) -> int:
    """What a PGM or PPM calls white, where Pillow rescales by it."""
    if image.format != "PPM":
        return 0
    tile = image.tile[0]  # type: ignore[attr-defined]
    return int(tile.args[-1]) if tile.codec_name.startswith("ppm") and image.mode != "1" else 0


def _declared_bits(image: Image.Image, data: bytes) -> int | None:
    """A depth between 8 and 16. Pillow itself minds that of a PGM, a PPM or a JPEG 2000."""
    bits = 0
    if image.format == "TIFF" and image.mode not in ("I", "F"):
        tags = image.getexif()
        stored = int(np.max(tags.get(ExifTags.Base.BitsPerSample, 16)))
        most = int(np.max(tags.get(ExifTags.Base.MaxSampleValue, 0)))
        # Some writers put the brightest sample there, which says nothing of the depth.
        bits = most.bit_length() if most > 255 and not most & (most + 1) else stored
    elif image.format == "PNG":
        chunk = re.search(rb"(?s)\0\0\0[\1-\4]sBIT(.)", data[: data.find(b"IDAT")])
        bits = chunk[1][0] if chunk else 0
    return bits if 8 < bits < 16 else None


def _is_unshifted(samples: Samples, bits: int) -> bool:
    """PNG wants samples shifted up to fill 16 bits, but not all writers do it."""
    return bool(samples.max() < 1 << bits and (samples & (_FULL >> bits)).max() > 1)


def _scaled(image: Image.Image, samples: Samples, white: float) -> Image.Image:
    levels = samples.astype(np.float32) * np.float32(255 / white)
    scaled = Image.fromarray(np.rint(levels.clip(0, 255)).astype(np.uint8))
    if image.mode == "RGBA":
        scaled.putalpha(image.getchannel("A"))
    return scaled
