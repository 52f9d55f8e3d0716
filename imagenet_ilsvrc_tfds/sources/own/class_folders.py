"""Images with one class each, which their folder or a table gives."""

import collections
import contextlib
import logging
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Source
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import pairing, splits, table
from imagenet_ilsvrc_tfds.sources.own.splits import Rank

if TYPE_CHECKING:
    from imagenet_ilsvrc_tfds.builders.class_folders import FoldersConfig

log = logging.getLogger(__name__)

_NO_CLASS = re.compile(
    r"(?i)((train(ing)?|val(id(ation)?)?|test(ing)?|all|jpeg)[_ -]?)?(images|imgs?)"
    "|unlabell?ed|annotations"
)
# Folders that people put beside a dataset, and those that they cut a large one into.
_ASIDE = re.compile(r"(?i)(.*[\W_])?(example|sample|preview|doc|asset|extra|eval|holdout|pred)s?")
_CHUNK = re.compile(r"(?i).*(part|batch|images?|chunk|fold|shard)[\W_]*\d+")
_MASK = re.compile(r"(?i)[\W_](masks?|seg(mentations?)?|gt|images(?=/))(?![a-z])")
_FOLDERS = "the class folders"


class Group(NamedTuple):
    """The images of a split's folder, or those that lie in none. Folders end in a slash."""

    split: str | None
    home: str  # The folder that would hold the classes.
    paths: list[str]
    labels: dict[str, str]  # Of the images that lie in a class's folder.


def read(source: Source, config: "FoldersConfig") -> Catalog:
    stated = config.stated_splits()
    contents = pictures.Contents(source, config.ignore or (), [*stated, *config.label_files()])
    evidence = splits.Evidence(contents, stated, config.splits)
    top = _wrapper([path for path in contents.images if path not in contents.added], "")
    if top and not isinstance(contents.root, ArchiveFolder):
        log.warning("%s is taken for a wrapper and not a class, as its images lie deeper.", top)
    groups = _groups(contents, top, evidence)
    labels, files = _labels(evidence, groups, config)
    entries: dict[str, list[Entry]] = collections.defaultdict(list)
    names: set[str] = set()
    for split, paths in evidence.assign(labels, refuse_strays=False).items():
        for path in paths:
            blob = contents.images[path]
            name = pictures.clean_name(path.removeprefix(top), blob.where)
            if name in names:
                raise DatasetError(f"{blob.where}: its name reads like another file's. Rename it.")
            names.add(name)
            entries[split].append(Entry(name, labels[path], blob))
    classes, origins = _classes(entries, files != [_FOLDERS]), evidence.describe(files)
    return Catalog("class folders", classes, dict(entries), contents.report(), metadata=origins)


def _children(paths: Iterable[str], folder: str) -> dict[str, list[str]]:
    """The paths below each folder in `folder`, and under "" those directly in it."""
    below = collections.defaultdict(list)
    for path in paths:
        name, deeper, _ = path.removeprefix(folder).partition("/")
        below[name if deeper else ""].append(path)
    return dict(below)


def _wrapper(paths: Collection[str], folder: str, *, of_split: bool = False) -> str:
    """Goes down through lone folders of folders, as in an archive or in `train/train/`."""
    while len(lone := _children(paths, folder)) == 1 and "" not in lone:
        (name,) = lone
        inner = _children(paths, f"{folder}{name}/")
        if of_split:
            wraps = bool(splits.named(name) or _NO_CLASS.fullmatch(name))
        else:
            wraps = not splits.is_plain(name) or any(map(splits.is_plain, inner))
        if "" in inner or not wraps:
            break
        folder += f"{name}/"
    return folder


def _groups(contents: pictures.Contents, top: str, evidence: splits.Evidence) -> list[Group]:
    """That of the training images comes first."""
    found: dict[tuple[str | None, str], list[str]] = collections.defaultdict(list)
    rest = []
    for path in contents.images:
        folder = evidence.add_stated_folder(path, path)
        in_a_class = posixpath.dirname(path) == folder and "/" in folder.removeprefix(top)
        if folder in ("", ".") or top.startswith(f"{folder}/") or in_a_class:
            rest.append(path)
        else:
            found[evidence.stated[folder], f"{folder}/"].append(path)
    top = _wrapper(rest, top)
    children = _children(rest, top)
    for name, split in _split_folders(children, top, evidence).items():
        found[split, f"{top}{name}/"] = paths = children.pop(name)
        evidence.add(paths, Rank.FOLDER, f"{top}{name}", split)
    rest = [path for paths in children.values() for path in paths]
    if any(split in ("train", splits.TRAINVAL) for split, _ in found):
        contents.leave_out(rest, splits.STRAY)
    elif rest:
        found[None, _wrapper(rest, top)] = rest

    groups: list[Group] = []
    for own, folder in sorted(found, key=lambda key: key[0] in ("validation", "test")):
        paths = found[own, folder]
        home = _wrapper(paths, folder, of_split=True) if own else folder
        trained = set(groups[0].labels.values()) if groups else set()
        groups.append(Group(own, home, paths, _folder_labels(home, paths, trained)))
    if len(groups) == 1:
        _add_splits_within_classes(groups[0], evidence)
    return groups


def _split_folders(
    children: Mapping[str, list[str]], top: str, evidence: splits.Evidence
) -> dict[str, str]:
    """A class may be called `train` or `test_tube`, but then it stands beside other classes."""
    named = splits.preferring_plain({name: name for name in children})
    loose = {name: _children(children[name], f"{top}{name}/").get("", []) for name in named}
    nested = [name for name in named if 2 * len(loose[name]) < len(children[name])]
    others = [n for n in children if n and not splits.named(n) and not _NO_CLASS.fullmatch(n)]
    has_classes_beside = not all(map(_ASIDE.fullmatch, others))
    kinds = {(split, *splits.other_words(name)) for name, split in named.items()}
    has_pair = len({kind[1:] for kind in kinds}) < len(kinds)  # Such as cars_train and cars_test.
    if nested:
        are_splits = has_pair or not has_classes_beside or any(map(splits.is_plain, nested))
    else:  # Their images have no class folders, so only a table could label them.
        plain = [name for name in named if splits.is_plain(name)]
        is_likely = plain == list(named) or bool(plain and evidence.contents.files)
        are_splits = not has_classes_beside and (has_pair or (is_likely and not others))
    if not are_splits:
        return {}
    open_splits = {
        name: split for name, split in named.items() if split not in evidence.stated.values()
    }
    if len(set(open_splits.values())) < len(open_splits):
        raise DatasetError(
            f"A split has several folders:\n{listing([top + name for name in open_splits])}\n"
            "Give each that counts with --split NAME=PATH."
        )
    return named


def _add_splits_within_classes(group: Group, evidence: splits.Evidence) -> None:
    """As in `cat/train/` and `cat/test/`."""
    inner = collections.defaultdict(list)
    for path in group.paths:
        inner[posixpath.dirname(path).removeprefix(group.home).partition("/")[2]].append(path)
    held_out = (n for f in inner for n in f.split("/") if splits.named(n) in ("validation", "test"))
    if any(map(splits.is_plain, held_out)) or all(map(splits.of_folder, inner)):
        for folder, paths in inner.items():
            evidence.add(paths, Rank.FOLDER, f"{group.home}*/{folder}", splits.of_folder(folder))


def _folder_labels(home: str, paths: list[str], trained: Collection[str]) -> dict[str, str]:
    classes: dict[str, list[str]] = {}
    for name, below in _children(paths, home).items():
        label = pictures.clean_name(name, home + name).strip()
        if name and (not label or label in classes):
            raise DatasetError(
                f"{home + name!r}: its name is blank, or reads like another folder's. Rename it."
            )
        if name and not _NO_CLASS.fullmatch(label):
            classes[label] = below
    if len(classes) == 1 and (name := min(classes)) not in trained:
        # Loaders that need class folders are given a lone one, such as `test/unknown`.
        is_filler = splits.words(name) in ((), ("unknown",), ("all",), ("masks",))
        if is_filler or splits.is_plain(name) or f"/{home}".endswith(f"/{name}/"):
            return {}
    return {path: label for label, some in classes.items() for path in some}


def _labels(
    evidence: splits.Evidence, groups: list[Group], config: "FoldersConfig"
) -> tuple[dict[str, str], list[str]]:
    """Each image's class, and where they came from. Unasked, tables only stand in for folders."""
    contents = evidence.contents
    has_classes = len(set(groups[0].labels.values())) > 1 and not config.labels
    wanted = {p for group in groups if not (group.labels and has_classes) for p in group.paths}
    files = [contents.paths[path] for path in config.label_files()]
    files = files or [path for path in contents.files if wanted and table.USUAL.fullmatch(path)]
    has_tables = files or any(path.lower().endswith(pictures.TEXTS) for path in contents.files)
    index = pairing.Index(contents.images if has_tables or evidence.stated else ())
    tables = table.read_all(evidence, index, labels=files, has_folders=len(groups) > 1)
    if config.labels and (unread := set(files) - {found.path for found in tables}):
        raise DatasetError(f"{min(unread)} names no image. Expected rows such as: 1.jpg,cat")
    by_table, origins = _table_labels(tables, files, wanted, config)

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
        for other in tables if not config.labels else ():
            _check_table(other, by_folder, config.label_column)
        if by_table.keys().isdisjoint(groups[0].paths):
            _check_depth(groups)
        _check_masks(by_folder)
    return labels, list(origins)


def _empty_folders(contents: pictures.Contents, group: Group) -> list[str]:
    folder = contents.root.find(*group.home.split("/")[:-1])
    names = folder.folders().keys() - _children(group.paths, group.home) if folder else ()
    return [f"{group.home}{name}/" for name in names if not splits.named(name)]


def _table_labels(
    tables: list[table.Table], files: Collection[str], wanted: set[str], config: "FoldersConfig"
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The labels in `files` and in the splits' lists, and the header of each table used."""
    rows: dict[str, tuple[str, str]] = {}
    headers: dict[str, list[str]] = {}
    lists = [t for t in tables if t.split and t.width > 1 and not config.labels]
    for found in dict.fromkeys([*(t for t in tables if t.path in files), *lists]):
        # A competition's `test.csv` has other columns than its `train.csv`, or one stand-in label.
        is_alike = found.path in files or not headers or found.header in ([], *headers.values())
        if wanted.isdisjoint(found.images) or not (
            is_alike or found.class_columns(config.label_column)
        ):
            continue
        labels = found.labels(config.label_column)
        if found.path not in files and len(set(labels)) == 1 and len(labels) > 4:
            continue
        headers[found.path] = found.header
        for line, path, label in zip(found.lines, found.images, labels, strict=True):
            if path and path in wanted:
                first, at = rows.setdefault(path, (label, f"line {line} of {found.path}"))
                if first != label:
                    problem = f"{path} has another class or split in {at}"
                    raise text.line_error(found.blob, line, problem)
    return {path: label for path, (label, _) in rows.items()}, headers


def _check_depth(groups: list[Group]) -> None:
    """A folder that holds only folders may be a class with subfolders, or the dataset itself."""
    home, children = groups[0].home, _children(groups[0].paths, groups[0].home)
    children.pop("", None)
    deep = {}
    for name, paths in children.items():
        below = {posixpath.dirname(path).removeprefix(f"{home}{name}") for path in paths}
        inner = {next(filter(_may_be_class, folder.split("/")), "") for folder in below}
        if "" not in inner:
            deep[name] = len(inner)
    if not deep:
        return
    name = max(deep, key=deep.__getitem__)
    advice = (
        f"The images in {home}{name}/ lie deeper, in folders of their own. If those are the "
        f"classes, give {home}{name}/ as the source, or give each split with --split NAME=PATH."
    )
    others = [other for other in children if other != name]
    has_one_class = len({label for group in groups for label in group.labels.values()}) < 2
    is_beside = all(map(_ASIDE.fullmatch, others)) if others else has_one_class
    with_splits = [
        n for n in children if any(map(splits.is_plain, _children(children[n], f"{home}{n}/")))
    ]
    is_beside |= bool(others) and with_splits == [name]
    if deep[name] > 1 and (is_beside or (not splits.words(name) and deep[name] > len(others))):
        raise DatasetError(advice)
    log.warning("The folders in %s are taken for the classes. %s", home or "the source", advice)


def _may_be_class(name: str) -> bool:
    return bool(splits.words(name)) and not splits.is_plain(name)


def _check_table(found: table.Table, by_folder: Mapping[str, str], column: str | None) -> None:
    """A table beside class folders must agree with them, if only by other names or numbers."""

    def pairs_with(cells: list[str]) -> set[tuple[str, str]]:
        rows = ((by_folder.get(p or ""), c) for p, c in zip(found.images, cells, strict=True))
        return {(folder.lower(), cell.lower()) for folder, cell in rows if folder and cell}

    # A table of class numbers and names also names the images 0, 1 and 2.
    by_chance = "".join(found.names()).isdecimal() and 2 * len(found.lines) < len(by_folder)
    if by_chance or found.width == 1 or found.titled(*table.CORNERS):
        return
    columns = (pairs_with(found.column(at)) for at in range(found.width) if at != found.name_at)
    if any(all(a == b for a, b in pairs) for pairs in columns if pairs):
        return
    pairs = set()
    if found.class_columns(column) or re.search("(?i)(label|_classes)[^/]*$", found.path):
        with contextlib.suppress(DatasetError):
            pairs = pairs_with(found.labels(column))
    folders, cells = {folder for folder, _ in pairs}, {cell for _, cell in pairs}
    differing = in_short([f"{cell!r} in {name}/" for name, cell in sorted(pairs) if name != cell])
    advice = (
        f"{found.path} has other classes than the folders: {differing or 'see its columns'}. Take "
        f"the table's with --labels {found.path}, or the folders' with --ignore {found.path}."
    )
    names = {label.lower() for label in by_folder.values()}
    is_crossed = len(pairs) > max(len(folders), len(cells)) or (differing and cells <= names)
    if is_crossed or ((pairs or found.header) and all(map(_CHUNK.fullmatch, names))):
        raise DatasetError(advice)
    if differing and not (len(pairs) == len(folders) and "".join(cells).isdecimal()):
        log.warning("%s", advice)


def _check_masks(labels: Mapping[str, str]) -> None:
    """`a.png`, `a_mask.png` and `masks/a.png` may be masks of `a.jpg` in the same class."""
    alike = collections.defaultdict(list)
    for path, label in labels.items():
        alike[label, _MASK.sub("", path.rpartition(".")[0] or path)].append(path)
    groups = [paths for paths in alike.values() if len(paths) > 1]
    if not groups:
        return
    advice = (
        f"{groups[0][0]} and {groups[0][1]} may be an image and its mask ({len(groups):,} such "
        "pairs). Leave masks out, as with --ignore '*.png', '*_mask.png' or masks."
    )
    is_sure = all(re.search(r"(?i)\.jpe?g|mask", " ".join(paths)) for paths in groups)
    if is_sure and len(groups) > 1 and 3 * len(groups) >= 2 * len(alike):
        raise DatasetError(advice)
    log.warning("%s", advice)


def _classes(by_split: Mapping[str, list[Entry]], from_table: bool) -> dict[str, str]:
    used = {split: {str(entry.label) for entry in entries} for split, entries in by_split.items()}
    names = sorted(set().union(*used.values()))
    if from_table and all(name.isdecimal() for name in names):
        names.sort(key=int)
    if untrained := [name for name in names if name not in used["train"]]:
        log.warning("These classes have no training image: %s.", in_short(untrained, 5))
    for name in filter(splits.is_plain, names):
        if splits.named(name) != "train" and not from_table:
            log.warning(
                "%s is taken for a class. If it is a split, see --split and --ignore.", name
            )
    return {name: name for name in names}
