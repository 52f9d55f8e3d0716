"""256 bits that stay nearly the same when a picture is resized or compressed anew.

The picture, as stored and in grey, is shrunk to 64x64 by area. Of its two-dimensional DCT, rows 1
to 16 and columns 1 to 16 are kept, counting from 0. A bit is 1 where the value is above the median
of those, and the bits are packed row by row.

The distance between two fingerprints is the number of bits in which they differ. That of unrelated
pictures is about 128. docs/content-checks.md has the measured rates of misses and false matches.
"""

import io

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.parallel import memory

Bits = npt.NDArray[np.uint8]  # Packed. Several fingerprints are one in each row.

BYTES = 32
MATCH = 32  # The greatest distance at which two fingerprints are of the same picture.
GLANCE_MATCH = 44  # The same for a glance.

_SIDE = 64
_FREQUENCIES = 16
_GLANCED_FREQUENCIES = 12
_DECODED_SIDE = 2 * _SIDE

# A picture is blank if fewer than 6% of its shrunk pixels lie at an edge of 8 grey levels or more,
# or if half of its frequencies are so weak that rounding decides their bits.
_EDGE_LEVELS, _LEAST_EDGES, _LEAST_STRENGTH = 8, 0.06, 3

_ONES_IN_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(1, np.uint8)


def _dct_rows(count: int) -> npt.NDArray[np.float32]:
    """Rows 1 to `count` of the orthonormal DCT's matrix."""
    angles = np.outer(np.arange(1, count + 1), np.arange(_SIDE) + 0.5) * np.pi / _SIDE
    return np.asarray(np.sqrt(2 / _SIDE) * np.cos(angles), np.float32)


_DCT, _GLANCED_DCT = _dct_rows(_FREQUENCIES), _dct_rows(_GLANCED_FREQUENCIES)


def shrunk(pixels: codec.Pixels) -> codec.Pixels:
    """RGB or grey pixels as the small grey square that a fingerprint is taken of."""
    import cv2

    return np.asarray(cv2.resize(_grey(pixels), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA))


def of(small: codec.Pixels) -> Bits:
    """The fingerprint of a picture that has been `shrunk`."""
    frequencies = _DCT @ small @ _DCT.T
    return np.packbits(frequencies > np.median(frequencies))


def is_blank(small: codec.Pixels) -> bool:
    """Whether a `shrunk` picture shows too little for its fingerprint to tell it from others.

    All flat pictures have one fingerprint, and so have all that show a speck in the same place.
    """
    import cv2

    edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) >= _EDGE_LEVELS
    strength = np.median(np.abs(_DCT @ small @ _DCT.T))
    return bool(edges.mean() < _LEAST_EDGES or strength < _LEAST_STRENGTH)


def glance(pixels: codec.Pixels) -> Bits:
    """A guess at the fingerprint's `coarse` bits, at a tenth of its cost.

    It samples the picture and does not average it, which the low frequencies mostly survive.
    """
    import cv2

    sampled = _grey(np.asarray(cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_LINEAR)))
    return np.packbits(_GLANCED_DCT @ sampled @ _GLANCED_DCT.T > 0)


def coarse(fingerprints: Bits) -> Bits:
    """The bits of each fingerprint's lowest 12x12 frequencies."""
    bits = np.unpackbits(fingerprints, axis=1).reshape(-1, _FREQUENCIES, _FREQUENCIES)
    lowest = bits[:, :_GLANCED_FREQUENCIES, :_GLANCED_FREQUENCIES]
    return np.packbits(lowest.reshape(len(bits), -1), axis=1)


def distances(some: Bits, others: Bits) -> npt.NDArray[np.int32]:
    """Between the fingerprints at the same places. The two arrays are broadcast."""
    return np.asarray(_ONES_IN_BYTE[some ^ others].sum(axis=-1, dtype=np.int32))


def nearest(bits: Bits, candidates: Bits) -> tuple[int, int]:
    """The row of the candidate that is nearest to `bits`, and its distance."""
    import cv2

    distance, row = cv2.batchDistance(
        bits[None], candidates, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=1
    )
    return int(row[0, 0]), int(distance[0, 0])


def central_square(pixels: codec.Pixels) -> codec.Pixels:
    height, width = pixels.shape[:2]
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return pixels[top : top + side, left : left + side]


def decode(data: bytes) -> codec.Pixels:
    """An image in grey, for its fingerprint alone. A large JPEG is decoded at a smaller scale."""
    image = codec.open_image(io.BytesIO(data))
    with memory.room_for(*image.size):
        image.draft("L", (_DECODED_SIDE, _DECODED_SIDE))
        codec.load(image)
        return np.asarray(image if image.mode == "L" else codec.to_rgb(image).convert("L"))


def _grey(pixels: codec.Pixels) -> codec.Pixels:
    import cv2

    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
