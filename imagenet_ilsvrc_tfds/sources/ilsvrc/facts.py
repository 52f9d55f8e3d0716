"""ImageNet's classes as TFDS installs them, and labels from one order to another."""

import functools
import importlib.util
from pathlib import Path

OFFICIAL_COUNTS = {"train": 1_281_167, "validation": 50_000}
OFFICIAL_UNLABELLED = 100_000


def official_wnids() -> tuple[str, ...]:
    """The 1,000 WNIDs, sorted: the label order of pretrained models."""
    return _installed("labels.txt")


def official_validation_wnids() -> tuple[str, ...]:
    """The class of each validation image, from image 1."""
    return _installed("validation_labels.txt")


@functools.cache
def _installed(name: str) -> tuple[str, ...]:
    """The file is found without importing TFDS, which a worker process does without."""
    spec = importlib.util.find_spec("tensorflow_datasets")
    assert spec and spec.origin
    package = Path(spec.origin)
    return tuple(package.with_name("datasets").joinpath("imagenet2012", name).read_text().split())
