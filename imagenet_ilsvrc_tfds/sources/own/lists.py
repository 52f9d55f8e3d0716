"""Which of a source's text files are tables of labels or lists of splits, and what they say."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Mapping

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, pairing, splits
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, ignoring
from imagenet_ilsvrc_tfds.sources.own.evidence import AT_RANDOM, BY_FOLDERS, Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.table import Table

SUFFIXES = (".csv", ".tsv", ".txt")
# Tables of labels that are read unasked.
USUAL = re.compile(
    r"(?i).*(labels|annotations)\.(csv|tsv|txt)|(.*/)?(train|metadata|_classes)\.csv"
)
README = re.compile(r"(?i)(.*/)?(readme|licen[cs]e|copying|changelog|requirements)[^/]*")


def read(
    evidence: Evidence,
    classes: Collection[str],
    *,
    label_files: Collection[str] = (),
    declared: Mapping[str, str],
) -> list[Table]:
    """The tables and lists that name images. What they say of splits is added to the evidence.

    `declared` has the splits that `data.yaml` gives to lists. A fault stops the reading only in
    a file that is needed. Any other that has one stays unused, for the check to find.
    """
    contents = evidence.contents
    list_names = _list_names(evidence, classes)
    plain = set(declared).intersection(contents.files)
    for path, name in list_names.items():
        if splits.is_plain(name):
            plain.add(path)
    needed = {*label_files, *evidence.stated}.intersection(contents.files)
    tables = _tables(contents, {*list_names, *plain, *needed}, plain, needed, label_files)

    for path in list_names.keys() - tables.keys():
        if splits.named(list_names[path]):  # A log such as `test.txt` takes no list's place.
            del list_names[path]
    by_name = _in_use(splits.among(list_names, classes) | dict(declared), evidence)
    lists = _beside_folders(by_name, plain, evidence) if evidence.allows(Rank.LIST) else {}
    index = pairing.Index(contents.images if tables else ())
    for path, table in tables.items():
        split = evidence.stated.get(path) or lists.get(path)
        table.split = split or by_name.get(path)
        if not by_name and not evidence.stated:  # A lone `train_v2.csv` may have the labels.
            table.split = splits.named(list_names.get(path, ""))
        try:
            pair(table, index)
        except AmbiguousSource:
            if path in needed or split:
                raise
            continue
        if split or path in needed or table.split_at is not None:
            _take_splits(table, split, evidence)
    return [table for table in tables.values() if table.images]


def _tables(
    contents: Contents,
    paths: set[str],
    plain: set[str],
    needed: set[str],
    label_files: Collection[str],
) -> dict[str, Table]:
    """Those of the files that name images, and not only by the chance of a number."""
    tables = {}
    files = {path: contents.files[path] for path in paths}
    for path, blob in contents.listing.fetched(files):
        try:
            table = Table(path, blob, contents.stems, least_width=2 if path in label_files else 1)
        except DatasetError as error:
            if path in needed:
                raise
            contents.faults[path] = str(error)
            continue
        if not table.lines:
            continue
        has_usual_name = path in plain or USUAL.fullmatch(path)
        is_usual = has_usual_name and (not table.header or table.width == 1)
        if table.is_sure or is_usual or path in needed:
            tables[path] = table
    return dict(sorted(tables.items()))


def _list_names(evidence: Evidence, classes: Collection[str]) -> dict[str, str]:
    """Each text file's name without its suffix. `val/list.txt` goes by its folder's."""
    found = {}
    for path in evidence.contents.files:
        *_, folder, file = f"/{path}".split("/")
        name, suffix = posixpath.splitext(file)
        if suffix.lower() not in SUFFIXES or README.fullmatch(path):
            continue
        is_sidecar = evidence.contents.is_sidecar(path) and not splits.is_plain(name)
        if is_sidecar or names.PREDICTIONS.search(name):
            continue
        is_split = splits.is_plain(folder) and folder not in classes and not evidence.folder_splits
        found[path] = folder if is_split and not splits.words(name) else name
    return found


def _in_use(lists: dict[str, str], evidence: Evidence) -> dict[str, str]:
    """Drops the lists of VOC's other tasks, and those that --split replaces."""
    has_main = any("imagesets/main/" in path.lower() for path in lists)
    replaced = set()
    for path, split in evidence.stated.items():
        if path in evidence.contents.files:
            replaced.add(split)
    if "train" in replaced:
        replaced.add(splits.TRAINVAL)
    kept = {}
    for path, split in lists.items():
        is_of_another_task = has_main and re.search("(?i)imagesets/(?!main/).+/", path)
        if split not in replaced and not is_of_another_task:
            kept[path] = split
    return kept


def _beside_folders(lists: dict[str, str], plain: set[str], evidence: Evidence) -> dict[str, str]:
    """Beside held-out folders, a longer name counts only in a pair that divides `train/`.

    A lone `train.csv` does not count there, as it may have the labels of `val/` too.
    """
    held_out = evidence.folder_splits.intersection(splits.HELD_OUT)
    divides_train = {"train", "validation"} <= set(lists.values()) - held_out
    if not held_out or divides_train:
        return lists
    lists = {path: split for path, split in lists.items() if path in plain}
    return {} if set(lists.values()) == {"train"} else lists


def pair(table: Table, index: pairing.Index) -> None:
    """Finds each row's image. With `cat/1.jpg` and `dog/1.jpg`, the row `1.jpg,cat` says which."""
    try:
        table.images = _images(table, table.names(), index)
    except AmbiguousSource:
        columns = table.class_columns(None) or table.other_columns()
        if len(columns) == 1:
            paths = list(map(posixpath.join, table.column(columns[0]), table.names()))
            with contextlib.suppress(AmbiguousSource):
                found = _images(table, paths, index)
                if all(found):
                    table.images = found
                    return
        raise


def _images(table: Table, paths: list[str], index: pairing.Index) -> list[str | None]:
    subset = table.split or splits.named(posixpath.basename(table.path)) or ""
    references = []
    for path, split in zip(paths, table.splits(), strict=True):
        references.append(pairing.Reference(table.path, path, True, split or subset))
    return index.find(references)


def _take_splits(table: Table, split: str | None, evidence: Evidence) -> None:
    """A row's own split comes before that of its file."""
    contents = evidence.contents
    if evidence.allows(Rank.LIST) and table.path not in evidence.stated:
        unused = ignoring(f"{table.path} does not count", table.path)
        table.require_known_splits(BY_FOLDERS, AT_RANDOM, unused)
    del contents.files[table.path]
    for name, image, own in zip(table.names(), table.images, table.splits(), strict=True):
        if image:
            evidence.add([image], Rank.LIST, table.path, own or split)
        else:
            contents.add_orphan(name, pictures.stem(name), table.path)
