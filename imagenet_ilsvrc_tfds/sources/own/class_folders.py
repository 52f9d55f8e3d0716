"""Images with one class each, which their folder or a table gives."""

import collections
import logging
import posixpath
import re
from collections.abc import Collection, Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, stop_or_warn
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Source
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import checks, folder_layout, lists, pairing, splits
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence
from imagenet_ilsvrc_tfds.sources.own.folder_layout import Group
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions
from imagenet_ilsvrc_tfds.sources.own.table import Table

log = logging.getLogger(__name__)

_FOLDERS = "the class folders"


def read(source: Source, options: FoldersOptions) -> Catalog:
    stated = options.stated_splits()
    contents = pictures.Contents(source, options.ignore or (), [*stated, *options.label_files()])
    if not contents.images:
        found = in_short(list(contents.files) or ["nothing"])
        raise DatasetError(
            f"{contents.root.where} has no images in class folders. Found {found}. "
            "Expected <class>/<image> in it, and no archives."
        )
    evidence = Evidence(contents, stated, options.splits)
    top = folder_layout.wrapper(contents.images.keys() - contents.added, "")
    if any(map(splits.words, top.split("/"))) and not isinstance(contents.root, ArchiveFolder):
        log.warning("%s is taken for a wrapper and not a class, as its images lie deeper.", top)
    groups = folder_layout.find_groups(contents, top, evidence)
    labels, files = _labels(evidence, groups, options)
    by_split = evidence.assign(labels, set(labels.values()), refuse_strays=False)
    kept = {path: labels[path] for paths in by_split.values() for path in paths}
    for group in groups:
        checks.check_masks(contents, group.home, dict(group.labels.items() & kept.items()))

    entries: dict[str, list[Entry]] = collections.defaultdict(list)
    names: set[str] = set()
    for split, paths in by_split.items():
        for path in paths:
            blob = contents.images[path]
            name = pictures.clean_name(path.removeprefix(top), blob.where)
            if name in names:
                raise DatasetError(f"{blob.where}: its name reads like another file's. Rename it.")
            names.add(name)
            entries[split].append(Entry(name, labels[path], blob))
    classes, origins = _classes(entries, files != [_FOLDERS]), evidence.describe(files)
    packed = {split: Entries.of(some) for split, some in entries.items()}
    return Catalog("class folders", classes, packed, contents.report(), metadata=origins)


def _labels(
    evidence: Evidence, groups: list[Group], options: FoldersOptions
) -> tuple[dict[str, str], list[str]]:
    """Each image's class, and where they came from. Unasked, tables only stand in for folders."""
    contents = evidence.contents
    classes = set(groups[0].labels.values())
    has_classes = len(classes) > 1 and not options.labels
    wanted = {p for group in groups if not (group.labels and has_classes) for p in group.paths}
    files = [contents.paths[path] for path in options.label_files()]
    files = files or [path for path in contents.files if wanted and lists.USUAL.fullmatch(path)]
    has_tables = files or any(path.lower().endswith(pictures.TEXTS) for path in contents.files)
    index = pairing.Index(contents.images if has_tables or evidence.stated else ())
    tables = lists.read(
        evidence, index, classes, labels=files, declared={}, has_folders=len(groups) > 1
    )
    checks.check_split_columns(tables, evidence)
    if options.labels and (unread := set(files) - {found.path for found in tables}):
        raise DatasetError(
            f"{min(unread)} names no image with a class. Expected rows such as: 1.jpg,cat"
        )
    asked = {*evidence.stated, *(files if options.labels else ())}
    by_table, origins = _table_labels(tables, files, asked, wanted, options)
    checks.check_paired(contents.images, by_table)
    for path in origins:
        contents.files.pop(path, None)

    labels: dict[str, str] = {}
    for group in groups:
        if found := {path: by_table[path] for path in group.paths if path in by_table}:
            reason = "the table gives it no class"
        elif found := group.labels:
            reason, origins[_FOLDERS] = "not in a class's folder", []
            contents.leave_out(_empty_folders(contents, group), "no images, so it is no class")
        elif group.split == "test" and len(groups) > 1:
            contents.leave_out([group.home], f"{len(group.paths):,} images, unlabelled")
            continue
        else:
            raise DatasetError(
                f"{posixpath.join(contents.root.where, group.home)} has no images in class "
                "folders. Expected <class>/<image> in it. If a table has their classes, give it as "
                "--labels; if they have boxes, use the command `boxes`; if it is one class, name "
                "it so and give its parent; if it is a split without labels, --ignore it."
            )
        contents.leave_out((path for path in group.paths if not found.get(path)), reason)
        labels |= {path: label for path, label in found.items() if label}
    if by_folder := {path: label for path, label in labels.items() if path not in by_table}:
        for other in tables if not options.labels else ():
            checks.check_unused_table(other, labels)
            checks.check_table(other, by_folder, options.column)
        if by_table.keys().isdisjoint(groups[0].paths):
            checks.check_depth(groups)
    return labels, list(origins)


def _empty_folders(contents: pictures.Contents, group: Group) -> list[str]:
    folder = contents.root.find(*group.home.split("/")[:-1])
    filled = folder_layout.by_folder(group.paths, group.home)
    names = folder.folders().keys() - filled if folder else ()
    return [f"{group.home}{name}/" for name in names if not splits.named(name)]


def _table_labels(
    tables: list[Table],
    files: Collection[str],
    asked: Collection[str],
    wanted: set[str],
    options: FoldersOptions,
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The labels in `files` and in the splits' lists, and the header of each table used.

    The tables that are `asked` for are believed. A competition's `test.csv` is not, if it has other
    columns than its `train.csv`, or stand-ins for labels: one value, or a new one in each row.
    """
    rows: dict[str, tuple[str, str]] = {}
    headers: dict[str, list[str]] = {}
    of_splits = [t for t in tables if t.split and t.width > 1 and not options.labels]
    chosen = dict.fromkeys([*(t for t in tables if t.path in files), *of_splits])
    for found in sorted(chosen, key=lambda t: (t.split == "test", t.path not in files)):
        header = [title.lower() for title in found.header]
        is_alike = found.path in files or not headers or header in ([], *headers.values())
        if wanted.isdisjoint(found.images) or not (is_alike or found.class_columns(options.column)):
            continue
        labels = found.labels(options.column)
        if found.split == "test" and found.path not in asked and len(labels) > 4 and rows:
            are_unknown = {label for label, _ in rows.values()}.isdisjoint(labels)
            is_constant = len(set(labels)) == 1 and (are_unknown or found.path not in files)
            if is_constant or (are_unknown and len(set(labels)) == len(labels)):
                continue
        headers[found.path] = header
        for line, path, label in zip(found.lines, found.images, labels, strict=True):
            if path and path in wanted:
                first, at = rows.setdefault(path, (label, f"line {line} of {found.path}"))
                if first != label:
                    problem = f"{path} has another class or split in {at}"
                    raise text.line_error(found.blob, line, problem)
    return {path: label for path, (label, _) in rows.items()}, headers


def _classes(by_split: Mapping[str, list[Entry]], from_table: bool) -> dict[str, str]:
    used = {split: {str(entry.label) for entry in entries} for split, entries in by_split.items()}
    names = sorted(set().union(*used.values()))
    if from_table and all(name.isdecimal() for name in names):
        names.sort(key=int)
    if untrained := [name for name in names if name not in used["train"]]:
        log.warning("These classes have no training image: %s.", in_short(untrained, 5))
    if aside := [n for n in names if re.fullmatch("(?i)examples|previews?|docs|assets", n)]:
        log.warning("%s is taken for a class. If it is none, --ignore it.", aside[0])
    plain = [] if from_table else list(filter(splits.is_plain, names))
    if held_out := [name for name in plain if splits.named(name) != "train"]:
        advice = "If it is a split, see --split, --splits none and --ignore."
        stop_or_warn(
            plain == names and len(names) > 1, f"{held_out[0]} is taken for a class. {advice}"
        )
    return {name: name for name in names}
