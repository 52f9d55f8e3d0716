"""Images with one class each, which their folder or a table gives. Splits are folders above."""

import collections
import logging
import posixpath
import unicodedata
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives, storage, text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Source, file_at, open_file
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import layout, pairing, table

if TYPE_CHECKING:
    from imagenet_ilsvrc_tfds.builders.class_folders import FoldersConfig

log = logging.getLogger(__name__)


def read(source: Source, config: "FoldersConfig") -> Catalog:
    root = archives.open_source(source, keep=table.SUFFIXES)
    images, files = pictures.listed(root, config.ignore, table.SUFFIXES)
    top = layout.wrapper(images)
    if top and not isinstance(root, ArchiveFolder):
        log.warning("%s is taken for a wrapper and not a class, as its images lie deeper.", top)
    notes: list[Note] = []
    parts = layout.parts(images, top, notes)
    rows = _rows(parts.values(), images, files, config, notes)
    notes += [Note("left_out", path, "not an image") for path in files]

    splits: dict[str, list[Entry]] = collections.defaultdict(list)
    names: set[str] = set()
    for split, part in parts.items():
        labels = {path: rows[path].label for path in part.paths if path in rows}
        if labels:
            own = {path: rows[path].split or split for path in labels}
            reason = "the table gives it no class"
        elif labels := part.labels:
            own = layout.splits_within_classes(part) if len(parts) == 1 else {}
            reason = "not in a class's folder"
            notes += _empty_folders(root, part)
        elif split == "test" and len(parts) > 1:
            notes.append(Note("left_out", part.folder, f"{len(part.paths):,} images, unlabelled"))
            continue
        else:
            raise DatasetError(
                f"{posixpath.join(root.where, part.folder)} has no images in class folders. "
                "Expected <class>/<image> in it. If a table has their classes, give it as "
                "--labels; if it is one class, give its parent; if it is a split without labels, "
                "leave it out with --ignore."
            )
        for path in part.paths:
            if not labels.get(path):
                notes.append(Note("left_out", path, reason))
                continue
            blob = images[path]
            name = pictures.clean_name(path.removeprefix(top), blob.where)
            if name in names:
                raise DatasetError(f"{blob.where}: its name reads like another file's. Rename it.")
            names.add(name)
            splits[own.get(path, split)].append(Entry(name, labels[path], blob))
    if "train" not in splits:
        raise DatasetError(f"{root.where} has splits, but no train with labels. Add one.")
    return Catalog("class folders", _classes(splits, bool(rows)), dict(splits), notes)


def _empty_folders(root: Folder, part: layout.Part) -> list[Note]:
    folder = root
    for name in part.folder.split("/")[:-1]:
        folder = folder.folders()[name]
    empty = folder.folders().keys() - layout.children(part.paths, part.folder).keys()
    return [Note("left_out", f"{part.folder}{n}/", "no images, so it is no class") for n in empty]


def _rows(
    parts: Collection[layout.Part],
    images: Collection[str],
    files: dict[str, Blob],
    config: "FoldersConfig",
    notes: list[Note],
) -> dict[str, table.Row]:
    """Each image's row, if a table counts for it. Those tables are taken out of `files`."""
    if config.labels:
        tables, wanted = _given_table(str(config.labels), files), set(images)
    else:
        trained = set(next(iter(parts)).labels.values())
        bare = [part for part in parts if not part.labels or len(trained) < 2]
        wanted = {path for part in bare for path in part.paths}
        tables = _usual_tables(files, wanted)
    rows: dict[str, table.Row] = {}
    for file, blob in tables.items():
        read = table.read(blob, set(map(pairing.stem, wanted)), config.label_column)
        if not read and config.labels:
            raise DatasetError(
                f"{blob.where} names no image of the source. Expected rows such as: 1.jpg,cat"
            )
        if read:
            files.pop(file, None)
        mentions = [pairing.Mention(file, row.name, listed=True) for row in read]
        for row, path in zip(read, pairing.pair(images, mentions), strict=True):
            if path is None:
                notes.append(Note("left_out", row.name, f"in {file}, but not to be found"))
            elif path in wanted:
                first = rows.setdefault(path, row)
                if (first.label, first.split) != (row.label, row.split):
                    problem = f"{path} has another class or split in line {first.line}"
                    raise text.line_error(blob, row.line, problem)
    return rows


def _given_table(path: str, files: Mapping[str, Blob]) -> dict[str, Blob]:
    """It may lie in the source, even in an archive, and be given by its path from there."""
    whole = storage.absolute(path)
    if file_at(whole):
        inside = [p for p, blob in files.items() if blob.where == whole]
    else:
        inside = [p for p in files if f"/{p}".endswith(f"/{path}")]
    if len(inside) == 1:
        return {inside[0]: files[inside[0]]}
    return {posixpath.basename(whole): open_file(whole)}


def _usual_tables(files: Mapping[str, Blob], unlabelled: Collection[str]) -> dict[str, Blob]:
    """Those in or above a folder of images that have no class."""
    folders = {f"{posixpath.dirname(path)}/" for path in unlabelled}
    return {
        path: blob
        for path, blob in files.items()
        if table.USUAL_NAMES.fullmatch(name := posixpath.basename(path))
        and any(folder.startswith(path.removesuffix(name)) for folder in folders)
    }


def _classes(splits: Mapping[str, list[Entry]], from_table: bool) -> dict[str, str]:
    used = {split: {str(entry.label) for entry in entries} for split, entries in splits.items()}
    names = sorted(set().union(*used.values()))
    if from_table and all(name.isdecimal() for name in names):
        names.sort(key=int)
    if untrained := [name for name in names if name not in used["train"]]:
        log.warning("These classes have no training image: %s.", ", ".join(untrained))
    spellings = collections.defaultdict(list)
    for name in names:
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
    if alike := [" and ".join(map(repr, some)) for some in spellings.values() if some[1:]]:
        log.warning("These are taken for different classes: %s.", "; ".join(alike))
    return {name: name for name in names}
