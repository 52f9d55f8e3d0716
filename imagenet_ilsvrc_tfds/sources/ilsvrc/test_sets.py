"""The published test sets in ImageNet's classes, and how a copy shows which of them it is."""

import re
from collections.abc import Collection, Iterable

V2 = "imagenet_v2"
SIZES = {V2: 10_000, "imagenet_a": 7_500, "imagenet_r": 30_000, "imagenet_sketch": 50_889}

# What their authors call their archives and folders, by the sets' names in TFDS.
_FOLDER_NAMES = {
    f"{V2}/matched-frequency": r"matched.?freq",
    f"{V2}/threshold-0.7": r"threshold.?0.?7",
    f"{V2}/topimages": r"top.?images",
    "imagenet_a": r"imagenet[-_]?a(?![a-z])",
    "imagenet_r": r"imagenet[-_]?r(?![a-z])",
    "imagenet_sketch": r"imagenet[-_]?sketch|^sketch$",
    "imagenet_c": r"imagenet[-_]?c(?![a-z])",
}
_SOME_V2 = r"(?<![a-z])v2(?!\d)|imagenetv2"
_V2_FILE = re.compile(r"(.*/)?[0-9a-f]{40}\.jpeg").fullmatch


def by_folders(names: Collection[str]) -> str | None:
    """The set that these folders name. They are given from the inside out, and the first counts.

    `imagenetv2-top-images-format-val` gives `imagenet_v2/topimages`, and `v2` only `imagenet_v2`.
    """
    for name in names:
        for test_set, pattern in _FOLDER_NAMES.items():
            if re.search(pattern, name, re.IGNORECASE):
                return test_set
    return V2 if any(re.search(_SOME_V2, name, re.IGNORECASE) for name in names) else None


def has_v2_names(names: Iterable[str]) -> bool:
    """V2 names each image by 40 hexadecimal digits."""
    return all(map(_V2_FILE, names))


def family(test_set: str) -> str:
    """`imagenet_v2` for any of its variants."""
    return test_set.partition("/")[0]
