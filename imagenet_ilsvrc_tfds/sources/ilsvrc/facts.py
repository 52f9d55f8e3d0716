"""What is known of the original ILSVRC without a devkit.

scripts/derive_facts.py makes classes.tsv and blacklist.txt. TFDS installs the validation labels.
"""

import functools
import importlib.resources
import importlib.util
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

WNID = re.compile(r"n\d{8}")
OFFICIAL_COUNTS = {"train": 1_281_167, "validation": 50_000}
TRAIN_BOX_FILES = 544_546  # Every class has some, and every validation image has one.
FACE_BLURRED_LACKS = 104  # Images.
# More than this share of a published set is no sample of it, but a copy that lacks a part.
LARGEST_SAMPLE = 0.25
OFFICIAL_UNLABELLED = 100_000
# The summed lengths of imagenet2012's records, as TFDS publishes them, less 85 bytes a record.
MEAN_IMAGE_BYTES = {
    "train": 146_999_114_192 / 1_281_167 - 85,
    "validation": 6_711_099_535 / 50_000 - 85,
}


class Class(NamedTuple):
    train_images: int
    name: str


@functools.cache
def classes() -> dict[str, Class]:
    """By WNID, in the order of the devkit's ids."""
    rows = sorted((line.split("\t") for line in _lines("classes.tsv")), key=lambda r: int(r[1]))
    return {wnid: Class(int(count), name) for wnid, _, count, name in rows}


def readable_names() -> dict[str, str]:
    """By WNID, in the order of the devkit's ids."""
    return {wnid: about.name for wnid, about in classes().items()}


@functools.cache
def official_wnids() -> tuple[str, ...]:
    """The 1,000 WNIDs, sorted: the label order of pretrained models."""
    return tuple(sorted(classes()))


def are_official(wnids: Iterable[str]) -> bool:
    """Whether these are ILSVRC's classes, or some of them."""
    return all(wnid in classes() for wnid in wnids)


def blacklist() -> frozenset[int]:
    return frozenset(map(int, _lines("blacklist.txt")))


@functools.cache
def official_validation_wnids() -> tuple[str, ...]:
    """The class of each validation image, from image 1. This does not import TFDS."""
    tfds = importlib.util.find_spec("tensorflow_datasets")
    assert tfds and tfds.origin
    path = Path(tfds.origin).parent / "datasets/imagenet2012/validation_labels.txt"
    return tuple(path.read_text().split())


def validation_images(wnids: Container[str], left_out: Container[int] = ()) -> dict[int, str]:
    """The class of each validation image of these classes, by its number."""
    images = {}
    for number, wnid in enumerate(official_validation_wnids(), 1):
        if wnid in wnids and number not in left_out:
            images[number] = wnid
    return images


def has_a_whole_class(train_sizes: Mapping[str, int]) -> bool:
    """Such a copy is a real one. No sample has all 732 to 1,300 training images of a class."""
    known = classes()
    return any(w in known and size >= known[w].train_images for w, size in train_sizes.items())


@functools.cache
def test_set_classes(test_set: str) -> frozenset[str]:
    """The 200 WNIDs of `imagenet_a` or of `imagenet_r`."""
    rows = (line.split("\t") for line in _lines("test_set_classes.tsv"))
    return frozenset(wnid for wnid, *sets in rows if test_set in sets)


def validation_number(name: str) -> int:
    return int(name[-13:-5])


def _lines(name: str) -> list[str]:
    text = importlib.resources.files(__package__).joinpath(name).read_text("utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]
