"""Every image is stored, or left out for a reason that the source or the user gave."""

import collections
import posixpath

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

# Of loose images without any label, such as those of a README, so many stop nothing.
_FEW_IMAGES, _SMALL_SHARE = 3, 0.02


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
    """A stray has a label if it is annotated, a table names it, or it lies in a class's folder."""
    strays = draft.contents.strays
    named = set()
    for table in draft.tables:
        named.update(table.images)
    labelled = []
    for path in strays:
        folders = path.split("/")[:-1]
        if isinstance(draft, BoxesDraft) or path in named or not draft.classes.isdisjoint(folders):
            labelled.append(path)
    are_few = len(strays) <= max(_FEW_IMAGES, _SMALL_SHARE * len(draft.split_of))
    if are_few and not labelled:
        return

    with_stored: set[str] = set()
    for folder in set(map(posixpath.dirname, draft.split_of)):
        with_stored.update(pictures.upward(folder))
    by_place = collections.defaultdict(list)  # The outermost folder that holds nothing stored.
    for path in labelled or strays:
        by_place[min(set(pictures.upward(path)) - with_stored, key=len)].append(path)
    place = max(by_place, key=lambda place: len(by_place[place]))
    path = by_place[place][0]
    is_in_no_split = strays[path] == IN_NO_SPLIT
    places = [place] if place != path else list(by_place)
    readings = [ignoring(f"{in_short(places)} is no part of the dataset", *places)]
    for table in draft.tables if not is_in_no_split else ():
        if table.width > 1 and path in table.images:
            readings.insert(0, labelling(table.path))
    if is_in_no_split and labelled:
        as_split = _as_split(draft, place) if place != path else []
        is_aside = names.LEFTOVER.search(place) or not as_split or not _has_only_train(draft)
        readings = [*readings, *as_split] if is_aside else [*as_split, *readings]
        readings.append(AT_RANDOM)
    count = counted(sum(len(by_place[each]) for each in places), "image")
    lacking = "split" if is_in_no_split else "class's folder"
    raise AmbiguousSource(f"{path} lies in no {lacking} ({in_short(places)}: {count}).", *readings)


def _has_only_train(draft: Draft) -> bool:
    return draft.splits.keys().isdisjoint(splits.HELD_OUT)


def _as_split(draft: Draft, folder: str) -> list[Reading]:
    """The folder as a split that the source lacks, or else as more of one that it has."""
    named = splits.named(posixpath.basename(folder)) or ""
    for split in splits.HELD_OUT if not named else ():
        if split not in draft.splits:
            return [stating(f"{folder} is the split {split}", {folder: split})]
    split = named if named in splits.HELD_OUT else "train"
    paths = [*sorted(draft.evidence.origins.get(split, ())), folder]
    return [stating(f"{folder} is more of {split}", dict.fromkeys(paths, split))]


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
