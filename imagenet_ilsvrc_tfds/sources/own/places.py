"""What the names of a user's folders tell.

A folder's *place* is its path without the words that only say what kind of file it holds, so
`images/train/day1`, `Train/day1/labels` and `train2017_xml/day1` are one place.
"""

import functools
import re
import unicodedata

Place = tuple[str, ...]

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_KIND = re.compile(
    "(image|img|picture|pic|photo|frame|jpe?g|png|annotation|annot|anno|ann|label|instance|xml"
    "|json|txt|bbox|voc|pascal|coco|yolo|labelme|obj|data|dataset|set|list|split|main|file)s?"
    "|b?boxes|jpegimages|imagesets"
)
_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(unicodedata.normalize("NFC", name))]


@functools.lru_cache(1 << 12)
def essence(name: str) -> str:
    """One folder's share of a place. Empty for `JPEGImages`, and `validation` for `val2017`."""
    words = [_SPLITS.get(word, word) for word in _words(name) if not _KIND.fullmatch(word)]
    told = " ".join(words) if words or _words(name) else name.strip(".")
    return re.sub(r"^(train|validation|test) \d{4}$", r"\1", told)


def place(folder: str) -> Place:
    return tuple(filter(None, map(essence, folder.split("/"))))


def split_named(name: str) -> str | None:
    """The split that a name such as `Valid`, `train2017` or `test_images` stands for."""
    return _SPLITS.get(essence(name).rstrip("0123456789 "))


@functools.lru_cache(1 << 12)
def split_mentioned(name: str) -> str | None:
    """The one split that is among a name's words, as in `cars_val`."""
    splits = {_SPLITS[word] for word in _words(name) if word in _SPLITS}
    return splits.pop() if len(splits) == 1 else None


def split_of(path: str) -> str | None:
    """The split of the first folder on a file's path that is named like one."""
    return next(filter(None, map(split_named, path.split("/")[:-1])), None)
