"""What is known of the original ILSVRC without a devkit.

scripts/derive_facts.py makes classes.tsv and blacklist.txt. TFDS installs the validation labels.
"""

import functools
import importlib.resources
import importlib.util
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

WNID = re.compile(r"n\d{8}")
OFFICIAL_COUNTS = {"train": 1_281_167, "validation": 50_000}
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


def validation_number(name: str) -> int:
    return int(name[-13:-5])


def _lines(name: str) -> list[str]:
    text = importlib.resources.files(__package__).joinpath(name).read_text("utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]
