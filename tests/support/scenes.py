"""Made-up pictures with detail at every scale, as photographs have, and altered copies of them."""

import functools
import io

import numpy as np
import scipy.fft
from PIL import Image, ImageOps

from tests.support import ROOT, encode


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


@functools.cache
def _fingerprints():
    table = ROOT / "imagenet_ilsvrc_tfds/sources/ilsvrc/known_photographs.tsv"
    rows = [line.split("\t") for line in table.read_text().splitlines() if line[0] != "#"]
    return {wnid: bytes.fromhex(whole) for wnid, whole, _ in rows}


@functools.cache
def stand_in(wnid):
    """A picture with the fingerprint of the class's known photograph, by the inverse DCT."""
    bits = np.unpackbits(np.frombuffer(_fingerprints()[wnid], np.uint8)).reshape(16, 16)
    frequencies = np.zeros((64, 64))
    frequencies[1:17, 1:17] = np.where(bits, 100, -100)
    grey = 128 + scipy.fft.idctn(frequencies, norm="ortho")
    return encode(Image.fromarray(grey.clip(0, 255).astype(np.uint8)).convert("RGB"))
