"""Which of a source's text files are tables of labels or lists of splits, and what they say."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Mapping

from imagenet_ilsvrc_tfds.errors import DatasetError, stop_or_warn
from imagenet_ilsvrc_tfds.sources.own import pairing, splits
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.table import Table

# Tables of labels that are read unasked.
USUAL = re.compile(
    r"(?i).*(labels|annotations)\.(csv|tsv|txt)|(.*/)?(train|metadata|_classes)\.csv"
)
_TABLE = re.compile(rf"{USUAL.pattern}|.*\.[ct]sv|.*(split|partition)[^/]*\.txt").fullmatch
_OF_A_MODEL = re.compile("(?i)submission|preds?(?![a-z])|predict|result").search


def read(
    evidence: Evidence,
    index: pairing.Index,
    classes: Collection[str],
    *,
    labels: Collection[str] = (),
    declared: Mapping[str, str],
    has_folders: bool = False,
) -> list[Table]:
    """The tables and lists that name images. What they say of splits is added to the evidence.

    A fault stops the build only in a file that is needed: `labels`, those that --split names, and
    a list with a plain name such as `val.txt`, unless the source `has_folders` for its splits.
    """
    contents, uses_lists = evidence.contents, evidence.allows(Rank.LIST)
    names = _names(evidence, classes)
    named = {path: split for path, name in names.items() if (split := splits.named(name))}
    named = _in_use(named | dict(declared), evidence)
    plain = {path for path in named if path in declared or splits.is_plain(names[path])}
    needed = {*labels, *evidence.stated, *(plain if uses_lists and not has_folders else ())}

    tables = {}
    for path, blob in contents.files.items():
        if path in needed or path in named or (path in names and _TABLE(path)):
            with contextlib.nullcontext() if path in needed else contextlib.suppress(DatasetError):
                table = Table(path, blob, contents.stems, 2 if path in labels else 1)
                is_usual = (path in plain or USUAL.fullmatch(path)) and not table.header
                if table.lines and (table.is_sure or is_usual or path in needed):
                    tables[path] = table

    # A log such as `test.txt` names no image, and so takes no list's place.
    siblings = {p: name for p, name in names.items() if p in tables or not splits.named(name)}
    found = _in_use(splits.among(siblings, classes) | dict(declared), evidence)
    lists = _beside_folders(found, plain, evidence, has_folders) if uses_lists else {}
    for path, table in tables.items():
        split = evidence.stated.get(path) or lists.get(path)
        # A lone `train_v2.csv` defines no split, but may have the labels.
        table.split = split or (found or named).get(path)
        if table.split or path in needed or _TABLE(path):
            try:
                _pair(table, split, path in needed, index, evidence)
            except DatasetError as error:
                stop_or_warn(path in needed, f"{path} cannot be used. {error}")
    return [table for table in tables.values() if table.images]


def _names(evidence: Evidence, classes: Collection[str]) -> dict[str, str]:
    """Each text file's name without its suffix. `val/list.txt` goes by its folder's."""
    names = {}
    for path in evidence.contents.files:
        *_, folder, file = f"/{path}".split("/")
        name, suffix = posixpath.splitext(file)
        is_sidecar = name.lower() in evidence.contents.stems and not splits.is_plain(name)
        if suffix.lower() in (".csv", ".tsv", ".txt") and not (is_sidecar or _OF_A_MODEL(name)):
            is_split = splits.is_plain(folder) and not (folder in classes or evidence.folder_splits)
            names[path] = folder if is_split and not splits.words(name) else name
    return names


def _in_use(lists: dict[str, str], evidence: Evidence) -> dict[str, str]:
    """Drops the lists of VOC's other tasks, and those that --split replaces."""
    if any("imagesets/main/" in path.lower() for path in lists):
        lists = {p: s for p, s in lists.items() if not re.search("(?i)imagesets/(?!main/).+/", p)}
    stated = {split for path, split in evidence.stated.items() if path in evidence.contents.files}
    stated |= {splits.TRAINVAL} if "train" in stated else set()
    return {path: split for path, split in lists.items() if split not in stated}


def _beside_folders(
    lists: dict[str, str], plain: set[str], evidence: Evidence, has_folders: bool
) -> dict[str, str]:
    """Beside held-out folders, `test_errors.txt` is a note, and `train.csv` may list them too."""
    held_out = evidence.folder_splits.intersection(splits.HELD_OUT)
    if held_out and not {"train", "validation"} <= set(lists.values()) - held_out:
        lists = {path: split for path, split in lists.items() if path in plain}
    return {} if has_folders and set(lists.values()) == {"train"} else lists


def _pair(
    table: Table, split: str | None, is_needed: bool, index: pairing.Index, evidence: Evidence
) -> None:
    """Finds each row's image, and adds its split to the evidence."""
    path, subset = table.path, split or splits.named(posixpath.basename(table.path)) or ""
    rows = list(zip(table.names(), table.splits(strict=evidence.allows(Rank.LIST)), strict=True))
    table.images = index.find([pairing.Reference(path, n, True, own or subset) for n, own in rows])
    if split or is_needed or table.split_at is not None:
        del evidence.contents.files[path]
        for (name, own), image in zip(rows, table.images, strict=True):
            if image:  # A row's own split comes before that of its file.
                evidence.add([image], Rank.LIST, path, own or split)
            else:
                evidence.contents.leave_out([name], f"in {path}, but not to be found")
