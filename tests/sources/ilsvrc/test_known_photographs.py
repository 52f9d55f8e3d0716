"""Recognising the known photographs, and weighing where they were found."""

import io

import pytest
from PIL import Image, ImageOps

from imagenet_ilsvrc_tfds.engine.finds import Find
from imagenet_ilsvrc_tfds.images import fingerprint
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, known_photographs
from tests.support import encode, pixels, plain
from tests.support.scenes import altered, scene

CHANGES = {
    "none": lambda data: data,
    "squashed": lambda data: altered(data, (64, 64)),
    "central square": lambda data: encode(ImageOps.fit(Image.open(io.BytesIO(data)), (128, 128))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_real_photographs_are_recognised(shared, change):
    paths = sorted((shared / "data/photos/assorted").glob("n*.JPEG"))
    assert len(paths) > 100
    for path in paths:
        data = CHANGES[change](path.read_bytes())
        assert known_photographs.recognise(pixels(data)) == path.name[:9]
        assert known_photographs.recognise(fingerprint.decode(data)) == path.name[:9]


def test_other_pictures_are_not():
    for data in *map(scene, range(20)), plain("white"), plain("black", (1, 1)):
        assert known_photographs.recognise(pixels(data)) is None


def test_each_class_has_a_photograph_that_is_far_from_the_others():
    table = known_photographs._table()
    assert tuple(table.wnids[::2]) == facts.official_wnids()
    for row, bits in enumerate(table.fingerprints):
        later = table.fingerprints[row // 2 * 2 + 2 :]
        assert (fingerprint.distances(bits, later) > 2 * fingerprint.MATCH).all()


@pytest.mark.parametrize(
    ("found", "searched", "contradicted"),
    [
        ("aa bb", "ab", ""),
        ("aa ab", "ab", ""),  # The photograph of a is in b too.
        ("ab bb cc", "abc", "a"),
        ("ab bb cc", "", ""),  # That of a may be in a too, unseen.
        ("ab cc", "", ""),
        ("ab", "", "a"),  # Nothing speaks for the labels.
        ("ab de cc", "", "ad"),
        ("ab ba cc dd ee ff gg hh ii jj kk ll mm nn oo pp qq rr", "", "ab"),
        ("xa yb aa bb", "ab", ""),  # A subset, with twins of classes that it lacks.
    ],
)
def test_a_twin_is_no_contradiction(found, searched, contradicted):
    finds = [Find(photograph, label, "image") for photograph, label in found.split()]
    judgement = known_photographs.judge(finds, set(searched))
    assert judgement.contradicted == set(contradicted)
    assert judgement.confirmed == {pair[0] for pair in found.split() if pair[0] == pair[1]}
