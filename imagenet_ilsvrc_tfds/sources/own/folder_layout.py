"""Which folders of a source are splits, which are classes, and which only wrap the others."""

import collections
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import splits
from imagenet_ilsvrc_tfds.sources.own.evidence import STRAY, Evidence, Rank

NO_CLASS = re.compile(
    r"(?i)((train(ing)?|val(id(ation)?)?|test(ing)?|all|jpeg)[_ -]?)?(images|imgs?)|unlabell?ed"
)


class Group(NamedTuple):
    """The images of a split's folder, or those that lie in none. Folders end in a slash."""

    split: str | None
    home: str  # The folder that would hold the classes.
    paths: list[str]
    labels: dict[str, str]  # Of the images that lie in a class's folder.


def by_folder(paths: Iterable[str], folder: str) -> dict[str, list[str]]:
    """The paths below each folder in `folder`, and under "" those directly in it."""
    below = collections.defaultdict(list)
    for path in paths:
        name, deeper, _ = path.removeprefix(folder).partition("/")
        below[name if deeper else ""].append(path)
    return dict(below)


def wrapper(paths: Collection[str], folder: str, *, of_split: bool = False) -> str:
    """Goes down through lone folders of folders, as in an archive or in `train/train/`."""
    while len(lone := by_folder(paths, folder)) == 1 and "" not in lone:
        (name,) = lone
        inner = by_folder(paths, f"{folder}{name}/")
        if of_split:
            wraps = bool(splits.named(name) or NO_CLASS.fullmatch(name))
        else:
            wraps = not splits.is_plain(name) or any(map(splits.is_plain, inner))
        if "" in inner or not wraps:
            break
        folder += f"{name}/"
    return folder


def find_groups(contents: pictures.Contents, top: str, evidence: Evidence) -> list[Group]:
    """The group of the training images comes first."""
    found: dict[tuple[str | None, str], list[str]] = collections.defaultdict(list)
    rest = []
    for path in contents.images:
        folder = evidence.add_stated_folder(path, path)
        in_a_class = posixpath.dirname(path) == folder and "/" in folder.removeprefix(top)
        if folder in ("", ".") or top.startswith(f"{folder}/") or in_a_class:
            rest.append(path)
        else:
            found[evidence.stated[folder], f"{folder}/"].append(path)
    top = wrapper(rest, top)
    children = by_folder(rest, top)
    for name, split in _split_folders(children, top, evidence).items():
        found[split, f"{top}{name}/"] = paths = children.pop(name)
        evidence.add(paths, Rank.FOLDER, f"{top}{name}", split)
    rest = [path for paths in children.values() for path in paths]
    if any(split in ("train", splits.TRAINVAL) for split, _ in found):
        contents.leave_out(rest, STRAY)
    elif rest:
        home = wrapper(rest, top)
        if found and not evidence.stated and any(map(splits.words, home[len(top) :].split("/"))):
            raise DatasetError(
                f"{min(folder for _, folder in found)} is named like a split, and {home} is not. "
                f"If they are classes, give --splits none. Otherwise give --split train={home}."
            )
        found[None, home] = rest

    groups: list[Group] = []
    for own, folder in sorted(found, key=lambda key: key[0] in splits.HELD_OUT):
        paths = found[own, folder]
        home = wrapper(paths, folder, of_split=True) if own else folder
        trained = set(groups[0].labels.values()) if groups else set()
        groups.append(Group(own, home, paths, _folder_labels(home, paths, trained)))
    if len(groups) == 1:
        _add_splits_within_classes(groups[0], evidence)
    return groups


def _split_folders(
    children: Mapping[str, list[str]], top: str, evidence: Evidence
) -> dict[str, str]:
    """A class may be called `train` or `test_tube`, but then it stands beside other classes."""
    named = splits.among({name: name for name in children})
    loose = {name: by_folder(children[name], f"{top}{name}/").get("", []) for name in named}
    nested = [name for name in named if 2 * len(loose[name]) < len(children[name])]
    others = [n for n in children if n and not splits.named(n) and not NO_CLASS.fullmatch(n)]
    no_class_beside = all(map(splits.ASIDE.fullmatch, others))
    kinds = {(split, splits.other_words(name)) for name, split in named.items()}
    has_pair = len({rest for _, rest in kinds}) < len(kinds)  # Such as cars_train and cars_test.
    is_one_kind = len(named) > 1 and len(set(named.values())) == 1  # As red_test, blue_test.
    if nested:
        is_likely = any(map(splits.is_plain, nested)) and evidence.allows(Rank.FOLDER)
        is_likely |= {named[name] for name in nested} > {"train"}  # Train and another split.
        are_splits = has_pair or is_likely or (no_class_beside and not is_one_kind)
    else:  # Their images have no class folders, so only a table could label them.
        are_plain = all(map(splits.is_plain, filter(splits.named, children)))
        are_splits = no_class_beside and (has_pair or (are_plain and not others))
    if not are_splits:
        return {}
    for split in set(named.values()).difference(evidence.stated.values()):
        same = [top + name for name in named if named[name] == split]
        if len(same) > 1 and evidence.allows(Rank.FOLDER):
            raise DatasetError(
                f"The split {split} has several folders:\n{listing(same)}\n"
                "Give each that counts with --split NAME=PATH."
            )
    return named


def _add_splits_within_classes(group: Group, evidence: Evidence) -> None:
    """As in `cat/train/` and `cat/test/`."""
    inner = collections.defaultdict(list)
    for path in group.paths:
        inner[posixpath.dirname(path).removeprefix(group.home).partition("/")[2]].append(path)
    held_out = (n for f in inner for n in f.split("/") if splits.named(n) in splits.HELD_OUT)
    if any(map(splits.is_plain, held_out)) or all(map(splits.of_folder, inner)):
        for folder, split in splits.of_folders((f"{folder}/" for folder in inner), ()).items():
            evidence.add(inner[folder], Rank.FOLDER, f"{group.home}*/{folder}", split)


def _folder_labels(home: str, paths: list[str], trained: Collection[str]) -> dict[str, str]:
    classes: dict[str, list[str]] = {}
    for name, below in by_folder(paths, home).items():
        label = pictures.clean_name(name, home + name).strip()
        if name and (not label or label in classes):
            raise DatasetError(
                f"{home + name!r}: its name is blank, or reads like another folder's. Rename it."
            )
        if name and not NO_CLASS.fullmatch(label):
            classes[label] = below
    if len(classes) == 1 and (name := min(classes)) not in trained:
        # Loaders that need class folders are given a lone one, such as `test/unknown`.
        is_filler = splits.words(name) in ((), ("unknown",), ("all",), ("masks",))
        if is_filler or splits.is_plain(name) or f"/{home}".endswith(f"/{name}/"):
            return {}
    return {path: label for label, some in classes.items() for path in some}
