"""TFDS's own ImageNet datasets, under whose names a dataset of ours can be loaded."""

from typing import NamedTuple

_TRAIN_AND_VALIDATION = {"train": "train", "validation": "validation"}
_TEST = {"test": "test"}


class Sister(NamedTuple):
    builder: str  # Ours, whose datasets can stand in for it.
    versions: dict[str, dict[str, str]]  # For each, newest first, its name for each of our splits.
    sizes: dict[str, int]  # Of the real one's splits.
    # Where records must be rewritten: the `file_name`, and the key that TFDS orders them by.
    file_name: str | None = None
    key: str = "{file}"
    says_jpeg: bool = True  # Whether its image feature names the encoding.


def _subset(images: int) -> Sister:
    sizes = {"train": images, "validation": 50_000}
    return Sister("imagenet_ilsvrc", {"5.0.0": _TRAIN_AND_VALIDATION}, sizes, says_jpeg=False)


def _test_set(
    version: str, images: int, file_name: str, key: str, says_jpeg: bool = True
) -> Sister:
    return Sister("imagenet_eval", {version: _TEST}, {"test": images}, file_name, key, says_jpeg)


_V2 = _test_set("3.0.0", 10_000, "{label}/{file}", "{label}_{file}")
REAL = "imagenet2012_real"
SISTERS = {
    "imagenet2012": Sister(
        "imagenet_ilsvrc",
        {"5.1.0": _TRAIN_AND_VALIDATION | {"unlabelled": "test"}, "5.0.0": _TRAIN_AND_VALIDATION},
        {"train": 1_281_167, "validation": 50_000},
    ),
    REAL: Sister(
        "imagenet_ilsvrc", {"1.0.0": {"validation": "validation"}}, {"validation": 50_000}, "{file}"
    ),
    "imagenet2012_subset/1pct": _subset(12_811),
    "imagenet2012_subset/10pct": _subset(128_116),
    "imagenet_v2/matched-frequency": _V2,
    "imagenet_v2/threshold-0.7": _V2,
    "imagenet_v2/topimages": _V2,
    "imagenet_a": _test_set("0.1.0", 7_500, "{file}", "{file}"),
    "imagenet_r": _test_set("0.2.0", 30_000, "{wnid}/{file}", "{wnid}_{file}"),
    "imagenet_sketch": _test_set(
        "1.0.0", 50_889, "{wnid}/{file}", "{wnid}/{file}", says_jpeg=False
    ),
}


def full_name(name: str) -> str | None:
    """As in TFDS, a name without its config means the first."""
    return next((full for full in SISTERS if name in (full, full.partition("/")[0])), None)
