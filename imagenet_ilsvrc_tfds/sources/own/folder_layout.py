"""Which folders of a source are splits, which are classes, and which only wrap the others."""

import collections
import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, in_short
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, ignoring, stating
from imagenet_ilsvrc_tfds.sources.own.evidence import IN_NO_SPLIT, NOT_STATED, Evidence, Rank

# Loaders that need class folders are given a lone one, such as `test/unknown`. These are its words.
_FILLERS = ((), ("unknown",), ("all",))
# Of images without any label, such as those of a README, such a share stops nothing.
SMALL_SHARE = 0.02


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
            wraps = bool(splits.named(name) or names.NO_CLASS.fullmatch(name))
        else:
            wraps = not splits.is_plain(name) or any(map(splits.is_plain, inner))
        if "" in inner or not wraps:
            break
        folder += f"{name}/"
    return folder


def only_the_largest(group: Group) -> list[Reading]:
    """The reading that `Dataset/` is the dataset, and `Examples/` and `logo.png` only beside it."""
    children = by_folder(group.paths, group.home)
    others = children.pop("", [])
    if not children:
        return []
    largest = max(children, key=lambda name: len(children[name]))
    others += [group.home + name for name in children if name != largest]
    if not others or set(by_folder(children[largest], f"{group.home}{largest}/")) == {""}:
        return []
    return [ignoring(f"only {group.home}{largest}/ is the dataset", *others)]


def illustrations(paths: Collection[str], top: str) -> list[str]:
    """The few pictures such as `logo.png` and `Examples/1.jpg`, if all else is in `Dataset/*/`."""
    children = by_folder(paths, top)
    beside = children.pop("", [])
    for name in list(filter(names.ASIDE.fullmatch, children)):
        if set(by_folder(children[name], f"{top}{name}/")) == {""}:
            beside += children.pop(name)
    if len(children) != 1 or len(beside) > SMALL_SHARE * len(paths):
        return []
    ((name, within),) = children.items()
    is_a_wrapper = not splits.named(name) and "" not in by_folder(within, f"{top}{name}/")
    return beside if is_a_wrapper else []


def find_groups(top: str, evidence: Evidence, *, inner_classes: bool) -> list[Group]:
    """The group of the training images comes first."""
    by_place = _by_split_folder(top, evidence)
    groups: list[Group] = []
    trained: set[str] = set()
    for split, folder in sorted(by_place, key=lambda place: place[0] in splits.HELD_OUT):
        paths = by_place[split, folder]
        home = wrapper(paths, folder, of_split=True) if split else folder
        if inner_classes:
            labels = _inner_labels(home, paths)
        else:
            labels = _outer_labels(home, paths, trained)
        if not groups:
            trained = set(labels.values())
        groups.append(Group(split, home, paths, labels))
    if len(groups) == 1:
        _add_splits_within_classes(groups[0], evidence)
    return groups


def _by_split_folder(top: str, evidence: Evidence) -> dict[tuple[str | None, str], list[str]]:
    """The images by split and folder: those that --split names, the source's own, and the rest."""
    contents = evidence.contents
    found: dict[tuple[str | None, str], list[str]] = collections.defaultdict(list)
    rest = []
    for path in contents.images:
        if path in contents.strays:
            continue
        folder = evidence.add_stated_folder(path, path)
        is_within_a_class = posixpath.dirname(path) == folder and "/" in folder.removeprefix(top)
        if folder in ("", ".") or top.startswith(f"{folder}/") or is_within_a_class:
            rest.append(path)
        else:
            found[evidence.stated[folder], f"{folder}/"].append(path)

    top = wrapper(rest, top)
    children = by_folder(rest, top)
    for name, split in _split_folders(children, top, evidence).items():
        found[split, f"{top}{name}/"] = paths = children.pop(name)
        evidence.add(paths, Rank.FOLDER, f"{top}{name}", split)
    rest = []
    for paths in children.values():
        rest += paths

    if any(split in ("train", splits.TRAINVAL) for split, _ in found):
        if "train" in evidence.stated.values():
            contents.excuse(rest, NOT_STATED)
        else:
            contents.strays.update(dict.fromkeys(rest, IN_NO_SPLIT))
    elif rest:
        home = wrapper(rest, top)
        has_a_name = any(map(splits.words, home.removeprefix(top).split("/")))
        if found and has_a_name and not evidence.stated:
            held_out = min(folder for _, folder in found)
            raise AmbiguousSource(
                f"{held_out} is named like a split, and {home} is not.",
                stating(f"{home} is for training", {home[:-1]: "train"}),
                Reading("both are classes", {"splits": "none"}),
            )
        found[None, home] = rest
    return found


def _split_folders(
    children: Mapping[str, list[str]], top: str, evidence: Evidence
) -> dict[str, str]:
    """A class may be called `train` or `test_tube`, but then it stands beside other classes."""
    named = splits.among(dict(zip(children, children, strict=True)))
    with_subfolders = []
    splits_by_rest = collections.defaultdict(set)  # {("cars",): {"train", "test"}}
    for name, split in named.items():
        loose = by_folder(children[name], f"{top}{name}/").get("", [])
        if 2 * len(loose) < len(children[name]):
            with_subfolders.append(name)
        splits_by_rest[splits.other_words(name)].add(split)
    has_pair = max(map(len, splits_by_rest.values()), default=0) > 1
    others = []
    for name in children:
        if name and not splits.named(name) and not names.NO_CLASS.fullmatch(name):
            others.append(name)

    if with_subfolders:
        has_plain = any(map(splits.is_plain, with_subfolders))
        has_train_and_more = set(map(named.get, with_subfolders)) > {"train"}
        may_be_classes = others and not evidence.allows(Rank.FOLDER)
        are_splits = has_pair or has_train_and_more or (has_plain and not may_be_classes)
    elif has_pair:  # Their images have no class folders, so only a table could label them.
        are_splits = all(map(names.ASIDE.fullmatch, others))
    else:
        are_splits = not others and all(map(splits.is_plain, filter(splits.named, children)))
    if not are_splits:
        return {}
    if evidence.allows(Rank.FOLDER):
        _require_one_each(named, top, evidence)
    return named


def _require_one_each(named: Mapping[str, str], top: str, evidence: Evidence) -> None:
    folders = collections.defaultdict(list)
    for name, split in named.items():
        if split not in evidence.stated.values():
            folders[split].append(top + name)
    for split, some in folders.items():
        if len(some) > 1:
            readings = [stating(f"all of them are {split}", dict.fromkeys(some, split))]
            for folder in some[:3]:
                readings.append(stating(f"only {folder}/ is {split}", {folder: split}))
            problem = f"The split {split} has several folders: {in_short(some)}."
            raise AmbiguousSource(problem, *readings)


def _add_splits_within_classes(group: Group, evidence: Evidence) -> None:
    """As in `cat/train/` and `cat/test/`."""
    inner = collections.defaultdict(list)
    for path in group.paths:
        inner[posixpath.dirname(path).removeprefix(group.home).partition("/")[2]].append(path)
    parts = "/".join(inner).split("/")
    plain_splits = set(map(splits.named, filter(splits.is_plain, parts)))
    if plain_splits.intersection(splits.HELD_OUT) or all(map(splits.of_folder, inner)):
        files = [posixpath.join(folder, "*") for folder in inner]
        for folder, split in splits.of_folders(files, ()).items():
            evidence.add(inner[folder], Rank.FOLDER, f"{group.home}*/{folder}", split)


def _outer_labels(home: str, paths: list[str], trained: Collection[str]) -> dict[str, str]:
    """The class of `Fruit/Apple/1.jpg` is Fruit."""
    classes: dict[str, list[str]] = {}
    for name, below in by_folder(paths, home).items():
        label = pictures.clean_name(name, home + name).strip()
        if name and (not label or label in classes):
            raise DatasetError(
                f"{home + name!r}: its name is blank, or reads like another folder's. Rename it."
            )
        if name and not names.NO_CLASS.fullmatch(label):
            classes[label] = below
    if len(classes) == 1 and (lone := min(classes)) not in trained:
        repeats_its_parent = f"/{home}".endswith(f"/{lone}/")
        if splits.words(lone) in _FILLERS or splits.is_plain(lone) or repeats_its_parent:
            return {}
    labels: dict[str, str] = {}
    for label, below in classes.items():
        labels.update(dict.fromkeys(below, label))
    return labels


def _inner_labels(home: str, paths: list[str]) -> dict[str, str]:
    """The class of `Fruit/Apple/1.jpg` and of `Fruit/Apple/images/1.jpg` is Apple."""
    folders = set(map(posixpath.dirname, paths))
    innermost = map(posixpath.basename, folders)
    has_splits = not set(map(splits.named, innermost)).isdisjoint(splits.HELD_OUT)
    classes = {}
    for folder in folders:
        for name in f"{folder}/".removeprefix(home).split("/"):
            is_split = has_splits and splits.named(name)  # Otherwise `train` is a vehicle.
            if name.strip() and not is_split and not names.NO_CLASS.fullmatch(name):
                classes[folder] = pictures.clean_name(name, folder).strip()
    labels = {}
    for path in paths:
        if label := classes.get(posixpath.dirname(path)):
            labels[path] = label
    return labels
