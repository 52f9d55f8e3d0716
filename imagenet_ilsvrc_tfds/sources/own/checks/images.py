"""Every image is stored, or left out for a reason that the source or the user gave."""

import collections
import posixpath
from collections.abc import Iterable

from imagenet_ilsvrc_tfds.errors import counted, in_short
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.doubts import (
    AmbiguousSource,
    Reading,
    accepting,
    ignoring,
    labelling,
    stating,
)
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft, Draft
from imagenet_ilsvrc_tfds.sources.own.evidence import AT_RANDOM, IN_NO_LIST, IN_NO_SPLIT
from imagenet_ilsvrc_tfds.sources.own.folder_layout import SMALL_SHARE

_FEW_IMAGES = 3


def require_explained(draft: Draft) -> None:
    _excuse_unlabelled(draft)
    _require_no_strays(draft)
    require_paired(draft)
    _require_most(draft)


def _excuse_unlabelled(draft: Draft) -> None:
    """`unlabelled/` says why it has no labels, and so does a `test/` in which nothing has any."""
    contents = draft.contents
    says_so = "test" not in draft.splits and not contents.orphans
    for account in (contents.strays, contents.unlisted):
        for path, reason in list(account.items()):
            is_test = reason != IN_NO_SPLIT and splits.of_folder(posixpath.dirname(path)) == "test"
            if names.UNLABELLED.search(path) or (is_test and says_so and reason != IN_NO_LIST):
                contents.excused[path] = account.pop(path)


def _require_no_strays(draft: Draft) -> None:
    """A few images without labels stop nothing, and nor do those that are there to be predicted."""
    strays = draft.contents.strays
    labelled = _with_labels(strays, draft)
    unexplained = []
    for place, paths in _by_place(strays, draft).items():
        if not names.PREDICTIONS.search(posixpath.basename(place)):
            unexplained += paths
    if not labelled and len(unexplained) <= max(_FEW_IMAGES, SMALL_SHARE * len(draft.split_of)):
        return

    by_place = _by_place(labelled or unexplained, draft)
    place = max(by_place, key=lambda place: len(by_place[place]))
    path = by_place[place][0]
    is_folder = place != path
    places = [place] if is_folder else list(by_place)
    count = counted(sum(len(by_place[each]) for each in places), "image")
    unwanted = f"{place} is" if len(places) == 1 else "such images are"
    readings = [ignoring(f"{unwanted} no part of the dataset", *places)]

    if strays[path] != IN_NO_SPLIT:
        for table in draft.tables:
            if table.width > 1 and path in table.images:
                readings.insert(0, labelling(table.path))
    elif labelled:
        if is_folder:
            is_likely = _has_only_train(draft) and not names.LEFTOVER.search(place)
            readings.insert(0 if is_likely else 1, _as_split(draft, place))
        readings.append(AT_RANDOM)
    lacking = "split" if strays[path] == IN_NO_SPLIT else "class's folder"
    extent = f"{place}: {count}" if is_folder else f"{count} in all"
    raise AmbiguousSource(f"{path} lies in no {lacking} ({extent}).", *readings)


def _with_labels(strays: Iterable[str], draft: Draft) -> list[str]:
    """Those that are annotated, that a table names, or that lie in a class's folder."""
    if isinstance(draft, BoxesDraft):
        return list(strays)
    named = set()
    for table in draft.tables:
        named.update(table.images)
    labelled = []
    for path in strays:
        if path in named or not draft.classes.isdisjoint(path.split("/")[:-1]):
            labelled.append(path)
    return labelled


def _by_place(paths: Iterable[str], draft: Draft) -> dict[str, list[str]]:
    """By the outermost folder that holds nothing stored. An image with none is its own place."""
    found = collections.defaultdict(list)
    for path in paths:
        empty = [place for place in pictures.upward(path) if not draft.images_within[place]]
        found[min(empty, key=len)].append(path)
    return found


def _has_only_train(draft: Draft) -> bool:
    return draft.splits.keys().isdisjoint(splits.HELD_OUT)


def _as_split(draft: Draft, folder: str) -> Reading:
    """The folder as a split that the source lacks, or else as more of one that it has."""
    named = splits.named(posixpath.basename(folder)) or ""
    for split in splits.HELD_OUT if not named else ():
        if split not in draft.splits:
            return stating(f"{folder} is the split {split}", {folder: split})
    split = named if named in splits.HELD_OUT else "train"
    paths = [*sorted(draft.evidence.origins.get(split, ())), folder]
    return stating(f"{folder} is more of {split}", dict.fromkeys(paths, split))


def require_one_class_each(draft: Draft) -> None:
    for table in draft.tables:
        if table.with_several:
            count = counted(len(table.with_several), "such row")
            problem = f"{table.with_several[0]}. The table has {count}."
            draft.doubt("left-out", problem, or_else="such images are to be left out")


def require_paired(draft: Draft) -> None:
    """An image may lack its labels, or labels their image. Both at once look like a renaming."""
    contents = draft.contents
    if not contents.orphans or not contents.unlisted or draft.options.accepts("unpaired"):
        return
    orphans, stems = [], set()
    for name, file in contents.orphans.items():
        orphans.append(name if name == file else f"{name} in {file}")
        stems.add(pictures.stem(posixpath.splitext(name)[0]))
    readings = [accepting("both are to be left out", "unpaired")]
    if isinstance(draft, BoxesDraft) and stems <= set(map(pictures.stem, contents.unlisted)):
        readings.append(Reading("they pair by their file names alone", {"pair_by": "name"}))
    raise AmbiguousSource(
        f"Some images have no labels: {in_short(list(contents.unlisted))}. And some labels have no "
        f"image: {in_short(orphans)}. If they belong together, give them the same names.",
        *readings,
    )


def _require_most(draft: Draft) -> None:
    """VOC's masks and LabelMe's previews, which are named like stored images, are not counted."""
    stored = set(map(pictures.stem, draft.split_of))
    missing = [path for path in draft.contents.unlisted if pictures.stem(path) not in stored]
    if len(missing) > len(draft.split_of):
        reason = draft.contents.unlisted[missing[0]]
        draft.doubt(
            "left-out",
            f"Only {counted(len(draft.split_of), 'image')} would be stored, and {len(missing):,} "
            f"left out, such as {missing[0]}: {reason}.",
            *([AT_RANDOM] if reason == IN_NO_LIST else []),
            or_else="those are to be left out",
        )
    if "validation" not in draft.splits:
        for path in missing:
            if splits.of_folder(posixpath.dirname(path)) == "validation":
                draft.doubt(
                    "left-out",
                    f"{path} looks like validation, but no such image has labels.",
                    or_else="the source's validation images are to be left out",
                )
