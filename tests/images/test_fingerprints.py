"""Fingerprints against their definition, and the search against a comparison of all pairs."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.sparse import csgraph

from imagenet_ilsvrc_tfds.images import fingerprint, similar
from tests.support import encode, pixels
from tests.support.scenes import altered, scene


def of(data):
    return fingerprint.of(fingerprint.shrunk(fingerprint.decode(data)))


def test_a_fingerprint_is_the_sign_of_opencvs_dct_about_its_median():
    grey = np.asarray(Image.fromarray(pixels(scene(1))).convert("L"))
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)
    frequencies = cv2.dct(small.astype(np.float32))[1:17, 1:17]
    expected = np.packbits(frequencies > np.median(frequencies))
    assert fingerprint.of(fingerprint.shrunk(grey)).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("mode", "file_format"), [("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("RGB", "WEBP")]
)
def test_a_copy_in_another_form_matches_and_another_picture_does_not(mode, file_format):
    copy = encode(Image.fromarray(pixels(altered(scene(1), (64, 64)))).convert(mode), file_format)
    assert fingerprint.distances(of(copy), of(scene(1, (900, 700)))) <= fingerprint.MATCH
    assert fingerprint.distances(of(copy), of(scene(2))) > 2 * fingerprint.MATCH


def drawn(draw):
    image = Image.new("L", (320, 240), 250)
    draw(ImageDraw.Draw(image))
    return np.asarray(image)


BLANK = {
    "flat": drawn(lambda pen: None),
    "grain": np.random.default_rng(0).integers(0, 12, (240, 320), np.uint8),
    "slope": np.add.outer(np.arange(100), np.arange(150)).astype(np.uint8),
    "speck": drawn(lambda pen: pen.ellipse((100, 80, 125, 100), 0)),
    "caption": drawn(lambda pen: pen.text((20, 200), "This photograph is unavailable", 0)),
    "stripes": np.tile(np.arange(320) // 16 % 2 * 255, (240, 1)).astype(np.uint8),
    "frame": drawn(lambda pen: pen.rectangle((20, 20, 299, 219), outline=0, width=8)),
}


@pytest.mark.parametrize("name", BLANK)
def test_pictures_that_show_too_little_are_blank(name):
    assert fingerprint.is_blank(fingerprint.shrunk(fingerprint.decode(encode(BLANK[name]))))


def flipped(bits, count, random):
    changed = np.unpackbits(bits)
    changed[random.choice(256, count, replace=False)] ^= 1
    return np.packbits(changed)


def merged(rows):
    numbers = np.arange(len(rows))
    return similar.merge(numbers, numbers, np.array(rows))


def test_the_search_finds_the_groups_that_comparing_all_pairs_does():
    random = np.random.default_rng(1)
    rows = list(random.integers(0, 256, (300, 32), np.uint8))
    for _ in range(500):  # Copies of copies too, on both sides of the limit.
        distance = random.choice([0, 3, 20, 31, 32, 33, 40])
        rows.append(flipped(rows[random.integers(len(rows))], distance, random))
    bits = np.unpackbits(rows, axis=1)
    matches = np.array([(bits != row).sum(axis=1) <= 32 for row in bits])
    count, expected = csgraph.connected_components(matches)
    found = merged(rows)
    assert 300 < count < 500
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)


def test_many_copies_of_one_picture_are_not_compared_pair_by_pair(monkeypatch):
    random, compared, distances = np.random.default_rng(2), [], fingerprint.distances
    original = random.integers(0, 256, 32, np.uint8)
    rows = [flipped(original, 4, random) for _ in range(3000)] + [flipped(original, 50, random)]

    def counting(some, others):
        compared.append(len(some))
        return distances(some, others)

    monkeypatch.setattr(fingerprint, "distances", counting)
    assert sorted(np.bincount(merged(rows)))[-2:] == [1, 3000]
    assert sum(compared) < 10 * len(rows)
