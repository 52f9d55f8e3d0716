"""Which of a source's text files are tables of labels or lists of splits, and what they say."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Mapping

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.sources.own import pairing, splits
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.table import Table

# Tables of labels that are read unasked.
USUAL = re.compile(
    r"(?i).*(labels|annotations)\.(csv|tsv|txt)|(.*/)?(train|metadata|_classes)\.csv"
)


def read(
    evidence: Evidence,
    index: pairing.Index,
    classes: Collection[str],
    *,
    labels: Collection[str] = (),
    declared: Mapping[str, str] | None = None,
    has_folders: bool = False,
) -> list[Table]:
    """The tables and lists that name images. What they say of splits is added to the evidence.

    A fault stops the build only in a file that is needed: `labels`, those that --split names, and
    a list with a plain name such as `val.txt`, unless the source `has_folders` for its splits.
    """
    contents, uses_lists = evidence.contents, evidence.counts(Rank.LIST)
    names = {
        path: name[:-4]
        for path in contents.files
        if (name := posixpath.basename(path)).lower().endswith((".csv", ".tsv", ".txt"))
        and (name[:-4].lower() not in contents.stems or splits.is_plain(name[:-4]))
        and not re.search("(?i)submission|preds?(?![a-z])|predict|result", name)
    }
    named = _in_use(splits.among(names, classes) | dict(declared or {}), evidence)
    plain = {p for p in named if p in (declared or ()) or splits.is_plain(names[p])}
    # Beside held-out folders, a longer name such as `test_errors.txt` is that of a note.
    counting = named if evidence.with_folders.isdisjoint(splits.HELD_OUT) else plain
    lists = {path: named[path] for path in counting if uses_lists}
    if has_folders and set(lists.values()) == {"train"}:
        lists = {}  # Folders for held-out images were cut out of what `train.csv` lists.
    needed = {*labels, *evidence.stated, *(() if has_folders else plain.intersection(lists))}
    wanted = {*needed, *named, *(p for p in names if USUAL.fullmatch(p) or p[-3:].lower() != "txt")}
    tables = []
    for path in filter(wanted.__contains__, list(contents.files)):
        with contextlib.nullcontext() if path in needed else contextlib.suppress(DatasetError):
            table = Table(path, contents.files[path], contents.stems, 1 + (path in labels))
            has_usual_name = path in plain or USUAL.fullmatch(path)
            is_expected = path in needed or (has_usual_name and not table.header)
            if not table.lines or not (table.is_sure or is_expected):
                continue
            split = evidence.stated.get(path) or lists.get(path)
            subset = split or splits.named(posixpath.basename(path)) or ""
            # A lone `train_v2.csv` defines no split, but may have the labels.
            table.split = (split or named.get(path)) if named or evidence.stated else subset
            rows = list(zip(table.names(), table.splits(strict=uses_lists), strict=True))
            references = [pairing.Reference(path, name, True, own or subset) for name, own in rows]
            table.images = index.find(references)
            tables.append(table)
            if split or path in needed or table.split_at is not None:
                del contents.files[path]
                for (name, own), image in zip(rows, table.images, strict=True):
                    if image:  # A row's own split comes before that of its file.
                        evidence.add([image], Rank.LIST, path, own or split)
                    else:
                        contents.leave_out([name], f"in {path}, but not to be found")
    return tables


def _in_use(lists: dict[str, str], evidence: Evidence) -> dict[str, str]:
    """Less those of VOC's other tasks, and of a split for which --split names another file."""
    if any("imagesets/main/" in path.lower() for path in lists):
        lists = {p: s for p, s in lists.items() if not re.search("(?i)imagesets/(?!main/).+/", p)}
    stated = {split for path, split in evidence.stated.items() if path in evidence.contents.files}
    stated |= {splits.TRAINVAL} if "train" in stated else set()
    return {path: split for path, split in lists.items() if split not in stated}
