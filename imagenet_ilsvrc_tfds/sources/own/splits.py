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
    "(?:(?P<trainval>trainval)|(?P<train>train(?:ing)?)|(?P<validation>val(?:id(?:ation|ate)?)?)"
    "|(?P<test>test(?:ing)?))(?:set|data|images|imgs|list)?"
)
# Words that only say what kind of file a folder holds.
_KIND_WORD = re.compile(
    "(image|img|picture|pic|photo|frame|jpe?g|png|annotation|annot|anno|ann|label|instance|xml"
    "|json|txt|bbox|voc|pascal|coco|yolo|labelme|obj|data|dataset|set|list|split|main|file)s?"
    "|b?boxes|jpegimages|imagesets|autosplit"
)
_SPLITS = (TRAINVAL, "train", "validation", "test")
# What a table's column of splits may have for each. In a file's name these would say too little.
_IN_A_COLUMN = {
    "train": "tr|trn|entrenamiento|treino|treinamento|entra[iî]nement|apprentissage",
    "validation": "va|vl|vld|validaci[oó]n|valida[cç][aã]o|validierung",
    "test": "te|ts|tst|prueba|teste|prüfung",
}


@functools.lru_cache(1 << 12)
def words(name: str) -> tuple[str, ...]:
    """The words that tell a name from others: `WIDER_Val_images` gives wider, validation."""
    telling = []
    for word in _WORD.findall(unicodedata.normalize("NFC", name)) or [name.strip(".")]:
        word = word.lower()
        if match := _SPLIT_WORD.fullmatch(word):
            telling.append(str(match.lastgroup))
        elif word and not _KIND_WORD.fullmatch(word):
            telling.append(word)
    return tuple(telling)


def named(name: str) -> str | None:
    """The split that a name stands for, as `cars_val` does. `train_test` stands for none."""
    found = set(words(name)).intersection(_SPLITS)
    if found == {"train", "validation"}:
        return TRAINVAL
    return found.pop() if len(found) == 1 else None


def in_full(cells: Collection[str]) -> dict[str, str]:
    """Each cell of a column, spelt out if the column has only splits, such as `trn` and `tst`."""
    spelt = {cell: cell for cell in cells}
    for split, pattern in _IN_A_COLUMN.items():
        spelt |= dict.fromkeys(filter(re.compile(f"(?i){pattern}").fullmatch, cells), split)
    filled = set(spelt.values()) - {""}
    if len(filled) > 1 and "train" in map(named, filled) and all(map(is_plain, filled)):
        return spelt
    return {cell: cell for cell in cells}


def other_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _SPLITS and not word.isdecimal())


def is_plain(name: str) -> bool:
    """Whether a name says nothing but its split, as `val2017` and `test_images` do."""
    return sum(map(words(name).count, _SPLITS)) == 1 and not other_words(name)


def of_folder(folder: str) -> str | None:
    """The split of the first plain name on a path, or else of the first that has one."""
    parts = sorted(folder.split("/"), key=lambda n: not is_plain(n) or named(n) == TRAINVAL)
    return next(filter(None, map(named, parts)), None)


def among(names: Mapping[str, str], classes: Collection[str] = ()) -> dict[str, str]:
    """Given the names of siblings by their paths, returns the split of each that is one.

    train, val, val_old      `val_old` gives way to the plain `val`
    cars_train, cars_test    both are splits
    train_station, airport   none is: a longer name is train only beside a held-out split
    train, bus               none is, if both are among the `classes`
    """
    class_words = set(map(words, classes))
    found: dict[str, str] = {}
    named_for_a_class = set()
    for path, name in names.items():
        if split := named(name):
            found[path] = split
        if _begins_with_one_of(words(name), class_words):
            named_for_a_class.add(path)
    if named_for_a_class > found.keys():
        return {}

    must_be_plain = {split for path, split in found.items() if is_plain(names[path])}
    if TRAINVAL in must_be_plain or set(found.values()).isdisjoint(HELD_OUT):
        must_be_plain.add("train")
    for path, split in list(found.items()):
        if split in must_be_plain and not is_plain(names[path]):
            del found[path]
    return found


def _begins_with_one_of(name: tuple[str, ...], beginnings: Collection[tuple[str, ...]]) -> bool:
    return any(name[: last + 1] in beginnings for last in range(len(name)))


def of_folders(paths: Iterable[str], classes: Collection[str]) -> dict[str, str | None]:
    """The split of each file's folder. A parent of all the files is ignored."""
    folders = set(map(posixpath.dirname, paths))
    top = posixpath.commonpath(folders)
    parts = {folder: folder.removeprefix(top).strip("/").split("/") for folder in folders}
    splits_at_depth = []
    for level in itertools.zip_longest(*parts.values(), fillvalue=""):
        splits_at_depth.append(among(dict(zip(level, level, strict=True)), classes))

    found = {}
    for folder, path in parts.items():
        counting = [name for depth, name in enumerate(path) if name in splits_at_depth[depth]]
        found[folder] = of_folder("/".join(counting))
    return found
