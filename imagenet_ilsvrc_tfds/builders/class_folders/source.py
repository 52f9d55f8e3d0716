"""Images with one class each, which their folder or a table gives. Splits are folders above."""

import collections
import logging
import posixpath
import re
from collections.abc import Iterable, Mapping

from imagenet_ilsvrc_tfds.builders import pairing, pictures, places
from imagenet_ilsvrc_tfds.builders.class_folders import table
from imagenet_ilsvrc_tfds.builders.class_folders.config import FoldersConfig
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage, text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source, open_file, open_folder

log = logging.getLogger(__name__)

_NO_CLASS = re.compile(r"(.*[_ -]|jpeg)?(images|imgs?)|unlabell?ed", re.IGNORECASE)


def read(source: Source, config: FoldersConfig) -> Catalog:
    root = open_folder(source.path)
    files = pictures.listed(root, config.ignore)
    images = {
        path: files.pop(path)
        for path, blob in list(files.items())
        if not path.lower().endswith(table.SUFFIXES) and pictures.is_picture(blob)
    }
    notes: list[Note] = []
    top = _unwrapped(images, "")
    parts = _parts(images, top, notes)
    homes = {split: _unwrapped(paths, folder) for split, (folder, paths) in parts.items()}
    by_folder = {
        split: _by_folder(root, homes[split], paths, split != "train")
        for split, (_, paths) in parts.items()
    }
    unlabelled = [p for split, (_, some) in parts.items() if not by_folder[split] for p in some]
    if config.labels:
        tables = _given_table(str(config.labels), files)
    else:
        tables = _usual_tables(files, unlabelled)
    rows = _from_tables(tables, images if config.labels else unlabelled, config, notes)
    notes += [Note("left_out", path, "not an image") for path in files.keys() - tables.keys()]

    splits: dict[str, list[Entry]] = collections.defaultdict(list)
    names: set[str] = set()
    for split, (folder, paths) in parts.items():
        labels = {path: rows[path].label for path in paths if path in rows}
        reason = "the table gives it no class"
        if not labels:
            labels, reason = by_folder[split], "not in a class's folder"
            notes += _empty_folders(root, homes[split], labels) if labels else []
        if not labels and (split != "test" or len(parts) == 1):
            raise DatasetError(
                f"{posixpath.join(root.where, folder)} has no images in class folders. Expected "
                "<class>/<image> in it. If a table has their classes, give it as --labels; if it "
                "is one class, give its parent; if it has no labels, leave it out with --ignore."
            )
        if not labels:
            notes.append(Note("left_out", folder, f"{len(paths):,} images without labels"))
            continue
        for path in paths:
            if not labels.get(path):
                notes.append(Note("left_out", path, reason))
                continue
            name = pictures.clean_name(path.removeprefix(top), images[path].where)
            if name in names:
                raise DatasetError(
                    f"{images[path].where}: its name reads like another file's. Rename it."
                )
            names.add(name)
            own = rows[path].split if path in rows else None
            splits[own or split].append(Entry(name, labels[path], images[path]))
    if "train" not in splits:
        raise DatasetError(f"{root.where} has split folders but no train/. Add one.")
    return Catalog("class folders", _classes(splits, bool(rows)), dict(splits), notes)


def _by_child(paths: Iterable[str], folder: str) -> dict[str, list[str]]:
    """The paths below each folder in `folder`, and under "" those directly in it."""
    children = collections.defaultdict(list)
    for path in paths:
        name, deeper, _ = path.removeprefix(folder).partition("/")
        children[name if deeper else ""].append(path)
    return dict(children)


def _holds_pictures(paths: list[str], folder: str) -> bool:
    return "" in _by_child(paths, folder)


def _unwrapped(paths: Iterable[str], folder: str) -> str:
    """Goes down through a lone folder of folders, as an archive or `train/train/` has."""
    while len(children := _by_child(paths, folder)) == 1 and "" not in children:
        ((name, below),) = children.items()
        inner = _by_child(below, f"{folder}{name}/")
        repeats = places.split_mentioned(name) or _NO_CLASS.fullmatch(name)
        if "" in inner or (folder.count("/") and len(inner) == 1 and not repeats):
            break
        folder += f"{name}/"
        log.info("The images in %s lie deeper, so it is taken for a wrapper, not a class.", folder)
    return folder


def _parts(images: Iterable[str], top: str, notes: list[Note]) -> dict[str, tuple[str, list[str]]]:
    """Each split's folder and images. A class may be called train, but it holds no folders."""
    children = _by_child(images, top)
    folders = {name: paths for name, paths in children.items() if name}
    nested = {n for n, paths in folders.items() if not _holds_pictures(paths, f"{top}{n}/")}
    named = {name: split for name in folders if (split := places.split_named(name))}
    loosely = {name: split for name in nested if (split := places.split_mentioned(name))}
    if not named and len(set(loosely.values())) > 1:
        named = loosely
    evaluated = {"train", "test"} <= set(named.values()) and len(folders) == 3
    if not named or not (
        len(named) == len(folders)
        or nested & named.keys()
        or (evaluated and any(map(_NO_CLASS.fullmatch, folders)))
    ):
        return {"train": (top, list(images))}

    parts: dict[str, tuple[str, list[str]]] = {}
    for name, paths in children.items():
        if not name:
            notes += [Note("left_out", path, "not in a split's folder") for path in paths]
        elif name not in named:
            notes.append(Note("left_out", f"{top}{name}/", "not train, val or test"))
        elif named[name] in parts:
            raise DatasetError(
                f"{top}{name} is a second {named[name]} folder. "
                "Merge the two, or leave one out with --ignore."
            )
        else:
            parts[named[name]] = f"{top}{name}/", paths
    return parts


def _by_folder(root: Folder, home: str, paths: list[str], held_out: bool) -> dict[str, str]:
    """The class of each image that lies in a class's folder."""
    folders = {name: below for name, below in _by_child(paths, home).items() if name}
    if len(folders) == 1 and held_out and re.fullmatch("test|unknown", *folders, re.IGNORECASE):
        return {}  # Loaders that want class folders are given one like this.
    labels: dict[str, str] = {}
    seen: set[str] = set()
    for name, below in folders.items():
        where = f"{root.where}/{home}{name}"
        label = pictures.clean_name(name, where).strip()
        if not label or label in seen:
            raise DatasetError(
                f"{where!r}: its name is blank, or reads like another folder's. Rename it."
            )
        seen.add(label)
        if not _NO_CLASS.fullmatch(label):
            labels |= dict.fromkeys(below, label)
    return labels


def _empty_folders(root: Folder, home: str, labels: Mapping[str, str]) -> list[Note]:
    folder = root
    for name in home.split("/")[:-1]:
        folder = folder.folders()[name]
    empty = folder.folders().keys() - _by_child(labels, home).keys()
    return [Note("left_out", f"{home}{name}/", "no images, so it is no class") for name in empty]


def _given_table(path: str, files: Mapping[str, Blob]) -> dict[str, Blob]:
    """It may lie in the source, even in an archive, and be given by its path from there."""
    whole = storage.absolute(path)
    inside = [p for p, blob in files.items() if blob.where == whole] or [
        p for p in files if f"/{p}".endswith(f"/{path}")
    ]
    if len(inside) == 1:
        return {inside[0]: files[inside[0]]}
    return {posixpath.basename(whole): open_file(whole)}


def _usual_tables(files: Mapping[str, Blob], unlabelled: list[str]) -> dict[str, Blob]:
    """Those in or above a folder of images that have no class."""
    folders = {f"{posixpath.dirname(path)}/" for path in unlabelled}
    return {
        path: blob
        for path, blob in files.items()
        if table.USUAL_NAMES.fullmatch(name := posixpath.basename(path))
        and any(folder.startswith(path.removesuffix(name)) for folder in folders)
    }


def _from_tables(
    tables: Mapping[str, Blob], images: Iterable[str], config: FoldersConfig, notes: list[Note]
) -> dict[str, table.Row]:
    stems = set(map(pairing.stem, images))
    rows: dict[str, table.Row] = {}
    for file, blob in tables.items():
        read = table.read(blob, stems, config.label_column)
        mentions = [pairing.Mention(file, row.name, listed=True) for row in read]
        for row, path in zip(read, pairing.pair(images, mentions), strict=True):
            if path is None:
                notes.append(Note("left_out", row.name, f"in {file}, but not to be found"))
            elif (first := rows.setdefault(path, row))[2:] != row[2:]:
                problem = f"{path} has another class or split in line {first.line}"
                raise text.line_error(blob, row.line, problem)
    return rows


def _classes(splits: Mapping[str, list[Entry]], from_table: bool) -> dict[str, str]:
    used = {split: {str(entry.label) for entry in entries} for split, entries in splits.items()}
    names = sorted(set().union(*used.values()))
    if from_table and all(name.isdecimal() for name in names):
        names.sort(key=int)
    if untrained := [name for name in names if name not in used["train"]]:
        log.warning("These classes have no training image: %s.", ", ".join(untrained))
    return {name: name for name in names}
