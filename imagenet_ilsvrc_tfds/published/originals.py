"""TFDS's own ImageNet datasets, under whose names a dataset of ours can be loaded."""

from typing import NamedTuple

from imagenet_ilsvrc_tfds.sources.ilsvrc import test_sets

_TRAIN_AND_VALIDATION = {"train": "train", "validation": "validation"}
_TEST = {"test": "test"}


class Original(NamedTuple):
    """One of TFDS's own datasets."""

    builder: str  # Ours, whose datasets can stand in for it.
    versions: dict[str, dict[str, str]]  # For each, newest first, its name for each of our splits.
    sizes: dict[str, int]  # Of the real one's splits.
    # Where records must be rewritten: the `file_name`, and the key that TFDS orders them by.
    file_name: str | None = None
    key: str = "{file}"
    says_jpeg: bool = True  # Whether its image feature names the encoding.


def _subset(images: int) -> Original:
    sizes = {"train": images, "validation": 50_000}
    return Original("imagenet_ilsvrc", {"5.0.0": _TRAIN_AND_VALIDATION}, sizes, says_jpeg=False)


def _test_set(
    name: str, version: str, file_name: str, key: str, says_jpeg: bool = True
) -> Original:
    return Original(
        "imagenet_eval",
        {version: _TEST},
        {"test": test_sets.SIZES[name]},
        file_name,
        key,
        says_jpeg,
    )


_V2 = _test_set("imagenet_v2", "3.0.0", "{label}/{file}", "{label}_{file}")
REAL = "imagenet2012_real"
ORIGINALS = {
    "imagenet2012": Original(
        "imagenet_ilsvrc",
        {"5.1.0": _TRAIN_AND_VALIDATION | {"unlabelled": "test"}, "5.0.0": _TRAIN_AND_VALIDATION},
        {"train": 1_281_167, "validation": 50_000},
    ),
    REAL: Original(
        "imagenet_ilsvrc", {"1.0.0": {"validation": "validation"}}, {"validation": 50_000}, "{file}"
    ),
    "imagenet2012_subset/1pct": _subset(12_811),
    "imagenet2012_subset/10pct": _subset(128_116),
    "imagenet_v2/matched-frequency": _V2,
    "imagenet_v2/threshold-0.7": _V2,
    "imagenet_v2/topimages": _V2,
    "imagenet_a": _test_set("imagenet_a", "0.1.0", "{file}", "{file}"),
    "imagenet_r": _test_set("imagenet_r", "0.2.0", "{wnid}/{file}", "{wnid}_{file}"),
    "imagenet_sketch": _test_set(
        "imagenet_sketch", "1.0.0", "{wnid}/{file}", "{wnid}/{file}", says_jpeg=False
    ),
}


def full_name(name: str) -> str | None:
    """As in TFDS, a name without its config means the first."""
    return next((full for full in ORIGINALS if name in (full, full.partition("/")[0])), None)
