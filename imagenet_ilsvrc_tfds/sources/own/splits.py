"""The one rule for splits: a folder, list or file is a split if a word of its name is one."""

import functools
import itertools
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

TRAINVAL = "trainval"  # Train and validation together. What validation lacks is train.
HELD_OUT = ("validation", "test")

_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_SPLIT_WORD = re.compile(
    "(?:(?P<trainval>trainval)|(?P<train>train(?:ing)?)|(?P<validation>val(?:id(?:ation)?)?)"
    "|(?P<test>test(?:ing)?))(?:set|data|images|imgs|list)?"
)
# Words that only say what kind of file a folder holds.
_KIND_WORD = re.compile(
    "(image|img|picture|pic|photo|frame|jpe?g|png|annotation|annot|anno|ann|label|instance|xml"
    "|json|txt|bbox|voc|pascal|coco|yolo|labelme|obj|data|dataset|set|list|split|main|file)s?"
    "|b?boxes|jpegimages|imagesets|autosplit"
)
# Folders that people put beside a dataset.
ASIDE = re.compile(r"(?i)(.*[\W_])?(example|sample|preview|doc|asset|extra|eval|holdout|pred)s?")
_SPLITS = (TRAINVAL, "train", "validation", "test")


@functools.lru_cache(1 << 12)
def words(name: str) -> tuple[str, ...]:
    """The words that tell a name from others: `WIDER_Val_images` gives wider, validation."""
    found = [word.lower() for word in _WORD.findall(unicodedata.normalize("NFC", name))]
    telling = (word for word in found or [name.strip(".")] if not _KIND_WORD.fullmatch(word))
    return tuple(_spelt_out(word) for word in telling if word)


def _spelt_out(word: str) -> str:
    return str(match.lastgroup) if (match := _SPLIT_WORD.fullmatch(word)) else word


def named(name: str) -> str | None:
    """The split that a name stands for, as `cars_val` does. `train_test` stands for none."""
    found = set(words(name)).intersection(_SPLITS)
    return TRAINVAL if found == {"train", "validation"} else min(found) if len(found) == 1 else None


def other_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _SPLITS and not word.isdecimal())


def is_plain(name: str) -> bool:
    """Whether a name says nothing but its split, as `val2017` and `test_images` do."""
    return sum(word in _SPLITS for word in words(name)) == 1 and not other_words(name)


def of_folder(folder: str) -> str | None:
    """The split of the first plain name on a path, or else of the first that has one."""
    names = sorted(folder.split("/"), key=lambda n: not is_plain(n) or named(n) == TRAINVAL)
    return next(filter(None, map(named, names)), None)


def among(names: Mapping[str, str], classes: Collection[str] = ()) -> dict[str, str]:
    """Given the names of siblings by their paths, returns the split of each that is one.

    A longer name gives way to a plain one, as `val_old` does to `val`. It is train only beside
    a held-out split or a name such as `eval`, so `train_station` beside `airport` is none.
    Nor is `train` beside `bus`, if both begin with a class and nothing else is a split.
    """
    found = {path: split for path, name in names.items() if (split := named(name))}
    labels = set(map(words, classes))
    if {path for path, name in names.items() if labels & _beginnings(name)} > found.keys():
        return {}
    plain_only = {split for path, split in found.items() if is_plain(names[path])}
    has_others = set(found.values()) & {*HELD_OUT} or any(map(ASIDE.fullmatch, names.values()))
    plain_only |= {"train"} if TRAINVAL in plain_only or not has_others else set()
    return {p: split for p, split in found.items() if is_plain(names[p]) or split not in plain_only}


def _beginnings(name: str) -> set[tuple[str, ...]]:
    return {words(name)[: last + 1] for last in range(len(words(name)))}


def of_folders(paths: Iterable[str], classes: Collection[str]) -> dict[str, str | None]:
    """The split of each file's folder. A parent of all the files is ignored."""
    folders = {path.rpartition("/")[0] for path in paths}
    top = posixpath.commonpath(folders)
    inner = {folder: folder.removeprefix(top).strip("/").split("/") for folder in folders}
    levels = itertools.zip_longest(*inner.values(), fillvalue="")
    found = [among({name: name for name in level}, classes) for level in levels]
    return {
        folder: of_folder("/".join(name for depth, name in enumerate(path) if name in found[depth]))
        for folder, path in inner.items()
    }
