"""Made-up pictures with detail at every scale, as photographs have, and altered copies of them."""

import io

import numpy as np
from PIL import Image, ImageOps

from tests.support import encode


def scene(seed, size=(200, 150)):
    random, total = np.random.default_rng(seed), 0
    for side in 6, 14, 30:
        layer = Image.fromarray(random.integers(0, 256, (side, side, 3), np.uint8))
        total += np.asarray(layer.resize(size, Image.BICUBIC), np.uint16)
    return encode((total // 3).astype(np.uint8), quality=90)


def altered(data, size=None, *, mirror=False, quality=75):
    image = Image.open(io.BytesIO(data)).convert("RGB")
    image = image.resize(size or image.size, Image.LANCZOS)
    return encode(ImageOps.mirror(image) if mirror else image, quality=quality)
