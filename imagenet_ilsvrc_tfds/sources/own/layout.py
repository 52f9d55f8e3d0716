"""Which folders of a source are splits, which are classes, and which only wrap the others."""

import collections
import logging
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import places

log = logging.getLogger(__name__)

_NO_CLASS = re.compile(
    r"((train(ing)?|val(id(ation)?)?|test(ing)?|all|jpeg)[_ -]?)?(images|imgs?)|unlabell?ed",
    re.IGNORECASE,
)


class Part(NamedTuple):
    """A split's images. Folders are paths from the source's top, and end in a slash."""

    folder: str  # The one that would hold the classes.
    paths: list[str]
    labels: dict[str, str]  # Of the images that lie in a class's folder.


def children(paths: Iterable[str], folder: str) -> dict[str, list[str]]:
    """The paths below each folder in `folder`, and under "" those directly in it."""
    below = collections.defaultdict(list)
    for path in paths:
        name, deeper, _ = path.removeprefix(folder).partition("/")
        below[name if deeper else ""].append(path)
    return dict(below)


def wrapper(paths: Collection[str], folder: str = "", *, of_split: bool = False) -> str:
    """Goes down through lone folders of folders, as in an archive or in `train/train/`."""
    while len(lone := children(paths, folder)) == 1 and "" not in lone:
        (name,) = lone
        inner = children(paths, f"{folder}{name}/")
        if of_split:
            wraps = bool(places.split_mentioned(name) or _NO_CLASS.fullmatch(name))
        else:
            wraps = not places.split_named(name) or any(map(places.split_named, inner))
        if "" in inner or not wraps:
            break
        folder += f"{name}/"
    return folder


def parts(paths: Collection[str], top: str, notes: list[Note]) -> dict[str, Part]:
    below = children(paths, top)
    named = _split_folders({name: some for name, some in below.items() if name}, top)
    if not named:
        return {"train": _part(top, list(paths), ())}
    folders: dict[str, str] = {}
    for name, some in below.items():
        if not name:
            notes += [Note("left_out", path, "not in a split's folder") for path in some]
        elif name not in named:
            notes.append(Note("left_out", f"{top}{name}/", "not train, val or test"))
        elif folders.setdefault(named[name], name) != name:
            raise DatasetError(
                f"{top}{name} is a second {named[name]} folder. "
                "Merge the two, or leave one out with --ignore."
            )
    found: dict[str, Part] = {}
    for split, name in sorted(folders.items(), key=lambda item: item[0] != "train"):
        trained = set(found["train"].labels.values()) if "train" in found else ()
        home = wrapper(below[name], f"{top}{name}/", of_split=True)
        found[split] = _part(home, below[name], trained)
    return found


def splits_within_classes(part: Part) -> dict[str, str]:
    """Each image's split, where all are laid out as `<class>/<split>/<image>`."""
    below = {path: path.removeprefix(part.folder).partition("/")[2] for path in part.labels}
    splits = {path: places.split_of(rest) or "" for path, rest in below.items()}
    used = set(splits.values())
    return splits if "train" in used and "" not in used else {}


def _split_folders(folders: dict[str, list[str]], top: str) -> dict[str, str]:
    """A class may be called train, but then it holds pictures and stands beside other classes."""
    nested = {name for name, paths in folders.items() if "" not in children(paths, f"{top}{name}/")}
    named = {name: split for name in folders if (split := places.split_named(name))}
    if not named:
        loosely = {name: split for name in nested if (split := places.split_mentioned(name))}
        return loosely if len(set(loosely.values())) > 1 else {}
    classes = [name for name in folders if name not in named and not _NO_CLASS.fullmatch(name)]
    return named if not classes or nested & named.keys() else {}


def _part(home: str, paths: list[str], trained: Collection[str]) -> Part:
    classes: dict[str, list[str]] = {}
    inner: set[str] = set()
    for name, below in children(paths, home).items():
        label = pictures.clean_name(name, home + name).strip()
        if name and (not label or label in classes):
            raise DatasetError(
                f"{home + name!r}: its name is blank, or reads like another folder's. Rename it."
            )
        if name and not _NO_CLASS.fullmatch(label):
            classes[label] = below
            inner.update(children(below, f"{home}{name}/"))
    if len(classes) == 1 and _is_filler(*classes) and classes.keys().isdisjoint(trained):
        return Part(home, paths, {})
    if "" not in inner and not all(_NO_CLASS.fullmatch(n) or places.split_named(n) for n in inner):
        log.warning(
            "The folders in %s are taken for the classes, but their images lie deeper. If they "
            "are splits, call them train, val and test.",
            home or "the source",
        )
    return Part(home, paths, {path: label for label, some in classes.items() for path in some})


def _is_filler(name: str) -> bool:
    """Loaders that need class folders are given a lone one such as `data` or `test/unknown`."""
    return places.essence(name) in ("", "unknown", "all") or bool(places.split_named(name))
