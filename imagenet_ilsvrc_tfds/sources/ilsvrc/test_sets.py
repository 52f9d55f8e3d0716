"""The published test sets in ImageNet's classes, and how a copy shows which of them it is."""

import re
from collections.abc import Collection, Iterable

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

V2, C, SKETCH = "imagenet_v2", "imagenet_c", "imagenet_sketch"
# That of ImageNet-C is of one severity of one corruption.
SIZES = {V2: 10_000, "imagenet_a": 7_500, "imagenet_r": 30_000, SKETCH: 50_889, C: 50_000}
# A class is whole with this many images. Those of -A and -R differ widely in size.
CLASS_SIZES = {V2: 10, SKETCH: 50, C: 50}
_MANY_WHOLE_CLASSES = 50
# Numbers are sparse if fewer than one in so many occur, up to the largest.
_SPARSE = 4

# V2's variant follows `v2` or stands alone, so that `desktop_images` is none.
_BEFORE_VARIANT = r"(^|v2[-_ ]?([abc][-_])?)"
# What their authors call their archives and folders, by the sets' names in TFDS.
_FOLDER_NAMES = {
    f"{V2}/matched-frequency": rf"{_BEFORE_VARIANT}matched.?freq",
    f"{V2}/threshold-0.7": rf"{_BEFORE_VARIANT}threshold.?0.?7",
    f"{V2}/topimages": rf"{_BEFORE_VARIANT}top.?images",
    "imagenet_a": r"imagenet[-_]?a(?![a-z])",
    "imagenet_r": r"imagenet[-_]?r(?![a-z])",
    SKETCH: r"imagenet[-_]?sketch|^sketch$",
    C: r"imagenet[-_]?c(?![a-z])",
}
_SOME_V2 = r"imagenet[-_ ]?(1k[-_]?)?v2(?!\d)"
_V2_FILE = re.compile(r"(.*/)?[0-9a-f]{40}\.jpeg").fullmatch


def by_folders(names: Collection[str]) -> str | None:
    """The set that these folders name. They are given from the inside out, and the first counts.

    `imagenetv2-top-images-format-val` gives `imagenet_v2/topimages`, `ImageNetV2` gives only
    `imagenet_v2`, and `birds_v2` gives None.
    """
    for name in names:
        for test_set, pattern in _FOLDER_NAMES.items():
            if re.search(pattern, name, re.IGNORECASE):
                return test_set
    return V2 if any(re.search(_SOME_V2, name, re.IGNORECASE) for name in names) else None


def has_v2_names(names: Iterable[str]) -> bool:
    """V2 names each image by 40 hexadecimal digits."""
    return all(map(_V2_FILE, names))


def show_imagenets_numbering(numbers: Collection[int], classes: int) -> bool:
    """Whether folders with these numbers must be places among all `classes`.

    Of 1,000 classes, that holds for 3, 281 and 950, and for 0 to 999 with or without gaps. The
    folders 0 to 19, with or without gaps, may as well number twenty classes of their own.
    """
    span = max(numbers) + 1
    is_a_short_run = min(numbers) <= 1 and len(numbers) == span - min(numbers) < classes
    reaches_the_end = span > 0.99 * classes
    return not is_a_short_run and (reaches_the_end or span > _SPARSE * len(numbers))


def is_real_copy(test_set: str, class_sizes: Collection[int]) -> bool:
    """It is no sample if it has over a quarter of the set, or many classes that are whole."""
    name = family(test_set)
    if sum(class_sizes) > facts.LARGEST_SAMPLE * SIZES[name]:
        return True
    if name not in CLASS_SIZES:
        return False
    return sum(size >= CLASS_SIZES[name] for size in class_sizes) >= _MANY_WHOLE_CLASSES


def family(test_set: str) -> str:
    """`imagenet_v2` for any of its variants."""
    return test_set.partition("/")[0]
