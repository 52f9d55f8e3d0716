"""The splits make sense: the lists are lists of splits, and no split has been overlooked."""

import collections
import posixpath
import re
from collections.abc import Iterable

from imagenet_ilsvrc_tfds.errors import counted, in_short
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.checks.files import EXCLUDE_HINT, unused_or_excluding
from imagenet_ilsvrc_tfds.sources.own.doubts import (
    AmbiguousSource,
    Reading,
    accepting,
    ignoring,
    stating,
)
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft, Draft
from imagenet_ilsvrc_tfds.sources.own.evidence import (
    AT_RANDOM,
    BY_FOLDERS,
    BY_LISTS,
    IN_NO_LIST,
    Rank,
)

_LIKE_TRAIN = re.compile("(?i)(?<!s)train(?!er)").search


def require_true_lists(draft: Draft) -> None:
    """`train.txt` and `test.txt` may leave images out. Lists with other names must have them all.

    Otherwise `exclude_from_train.txt` would make a dataset of what it excludes.
    """
    evidence = draft.evidence
    by_split = evidence.claimed[Rank.LIST]
    files = sorted(set().union(*by_split.values()))
    unlisted = [path for path, reason in draft.contents.unlisted.items() if reason == IN_NO_LIST]
    if evidence.way != "auto" or not files:
        return
    if both := list(filter(evidence.has_claim, unlisted)):
        raise AmbiguousSource(
            f"The source puts {both[0]} in a split, but {in_short(files)} leaves it out. That goes "
            f"for {counted(len(both), 'image')}.",
            BY_FOLDERS,
            BY_LISTS,
        )

    top = posixpath.commonpath(draft.split_of)
    with_other_words, leftovers = [], []
    by_place = collections.defaultdict(list)
    for table in draft.tables:
        if table.path not in files or table.split_at is not None:
            continue
        folder, name = posixpath.split(posixpath.splitext(table.path)[0])
        if splits.named(name) and splits.other_words(name):
            with_other_words.append(table.path)
        if names.is_leftover(table.path, top):
            leftovers.append(table.path)
        if splits.named(name):  # Otherwise `data.yaml` has chosen it.
            by_place[folder, table.split].append(table.path)
    several = max(by_place.values(), key=len, default=[])
    is_lone = len(by_split) == 1
    if leftovers:
        doubtful, problem = leftovers, "its name says that it is something else"
    elif len(several) > 1:
        first, *doubtful = sorted(several, key=len)
        problem = f"so would {first}, of the same split"
    elif with_other_words and (unlisted or (is_lone and len(draft.splits) > 1)):
        doubtful, problem = with_other_words, "its name says more, and the lists lack images"
    elif is_lone and unlisted:
        doubtful = files
        problem = f"it lacks {counted(len(unlisted), 'image')}, and no list has them"
    else:
        return
    raise AmbiguousSource(
        f"{in_short(doubtful)} would be taken for the list of a split, but {problem}. "
        f"{EXCLUDE_HINT}",
        *unused_or_excluding(draft, doubtful, may_exclude=bool(leftovers)),
        Reading("those are the splits", {"splits": "lists"}),
    )


def require_known_subsets(draft: BoxesDraft) -> None:
    """Annotations may put their images in `dev` and `fit`. CVAT's `default` is just all of them."""
    subsets: dict[str, str] = {}
    for path in draft.paired.keys() - draft.contents.excused.keys():
        item = draft.paired[path]
        if not draft.evidence.has_claim(path) or item.labelled.subset:
            subsets.setdefault(item.labelled.subset, item.path)
    unknown = sorted(subset for subset in subsets if subset and not splits.named(subset))
    if (
        unknown
        and len(subsets) > 1
        and draft.evidence.allows(Rank.LIST)
        and not draft.options.split
    ):
        raise AmbiguousSource(
            f"{subsets[unknown[0]]} puts images in the split {unknown[0]!r}, which is not train, "
            "val or test. Rename it there.",
            BY_FOLDERS,
            AT_RANDOM,
        )


def require_none_overlooked(draft: Draft) -> None:
    if not draft.evidence.allows(Rank.FOLDER):
        return
    folders = set(map(posixpath.dirname, draft.split_of))
    top = posixpath.commonpath(folders)
    if draft.evidence.origins.get("train") == {"the source"}:
        places = _below(top, folders)
        if isinstance(draft, BoxesDraft):
            places.update(item.path for item in draft.used.found if item.labelled.listed)
            _require_declared(draft, folders)
        _require_no_train(draft, places)
    if "train" not in draft.evidence.stated.values():
        _require_no_held_out(draft, _below(top, map(posixpath.dirname, draft.splits["train"])))


def _below(top: str, folders: Iterable[str]) -> set[str]:
    """These folders and those around them, as far as they are within `top`."""
    found: set[str] = set()
    for folder in set(folders):
        found.update(pictures.upward(folder))
    return found.difference(pictures.upward(top))


def _require_declared(draft: BoxesDraft, folders: set[str]) -> None:
    """If all the images are in one folder, the splits of `data.yaml` are simply gone."""
    for file, classes in draft.used.class_lists.items():
        paths = dict(classes.splits)
        if paths.get("validation") in (None, "", paths.get("train")):
            continue
        problem = f"{file} gives {paths['validation']} as val, which has no labelled image."
        if len(folders) > 1:
            raise AmbiguousSource(f"{problem} --split NAME=PATH gives a split.", AT_RANDOM)
        draft.contents.warnings.append(problem)


def _require_no_train(draft: Draft, places: set[str]) -> None:
    """No split was found, though `mytrain.json` lies beside `myval.json`."""
    by_name = collections.defaultdict(list)
    for place in sorted(places):
        by_name[posixpath.basename(place)].append(place)
    like_train = sorted(filter(_LIKE_TRAIN, by_name.keys() - draft.classes))
    if not like_train:
        return
    first = by_name[like_train[0]]
    parents = set(map(posixpath.dirname, first))
    siblings = []
    for name, own in by_name.items():
        if name not in like_train and posixpath.dirname(own[0]) in parents:
            siblings.append(name)

    readings = []
    if len(siblings) in (1, 2):
        held_out = ["test"] if len(siblings) == 1 and "test" in siblings[0].lower() else []
        siblings.sort(key=lambda name: "test" in name.lower())
        stated, clauses = dict.fromkeys(first, "train"), []
        for name, split in zip(siblings, held_out or splits.HELD_OUT, strict=False):
            stated |= dict.fromkeys(by_name[name], split)
            clauses.append(f"{name} is {split}")
        readings.append(stating(" and ".join(clauses), stated))
    raise AmbiguousSource(
        f"{first[0]} is not taken for a split, but looks like one. See --split NAME=PATH.",
        *readings,
        AT_RANDOM,
    )


def _require_no_held_out(draft: Draft, in_train: set[str]) -> None:
    """A training image may lie in `train/val/`, or in a `test/` that `data.yaml` gives to train."""
    held_out = {}
    for folder in sorted(in_train):
        name = posixpath.basename(folder)
        split = splits.named(name) or ""
        if name not in draft.classes and split in splits.HELD_OUT:
            held_out[folder] = split
    if held_out and not draft.options.accepts("splits"):
        folders = in_short(list(held_out))
        readings = [ignoring(f"{folders} is no part of the dataset", *held_out)]
        if draft.splits.keys().isdisjoint(held_out.values()):
            readings.insert(0, stating(f"{folders} is held out", held_out))
        raise AmbiguousSource(
            f"{folders} would be trained on, but is named like a held-out split.",
            *readings,
            accepting("it is for training", "splits"),
        )
