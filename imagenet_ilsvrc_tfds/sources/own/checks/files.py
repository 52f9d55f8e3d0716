"""Every file that could hold labels or splits was used, agrees with what was, or is ignored."""

import collections
import posixpath
import re
from collections.abc import Iterable

from imagenet_ilsvrc_tfds.errors import DatasetError, counted, in_short
from imagenet_ilsvrc_tfds.sources.own import lists, mentions, names, splits
from imagenet_ilsvrc_tfds.sources.own.doubts import (
    AmbiguousSource,
    Reading,
    ignoring,
    labelling,
    stating,
)
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft, Draft, FoldersDraft
from imagenet_ilsvrc_tfds.sources.own.evidence import Rank
from imagenet_ilsvrc_tfds.sources.own.table import CORNERS, SIZE, Table

EXCLUDE_HINT = "--exclude FILE leaves out the images that a file names."


def require_current_tables(draft: FoldersDraft) -> None:
    """`old_labels.csv` has a name that is read unasked."""
    top = posixpath.commonpath(draft.split_of)
    odd = [path for path in draft.label_files if names.is_leftover(path, top)]
    if odd and not draft.options.labels and not draft.options.split:
        raise AmbiguousSource(
            f"{in_short(odd)} would give labels, but by its name may be out of date.",
            ignoring(f"{in_short(odd)} does not count", *odd),
            Reading("all the tables count", {"labels": draft.label_files}),
        )


def require_same_labels(draft: FoldersDraft) -> None:
    """A table that is not used for labels must have none, or the same. A flag settles it too."""
    if draft.options.labels or (draft.options.class_folders and not draft.label_files):
        return
    differences = {}
    for table in draft.tables:
        if table.path in draft.label_files or not _is_about_images(table, draft):
            continue
        if difference := _other_labels(table, draft):
            differences[table] = difference
    if not differences:
        return

    first = min(differences, key=lambda table: (table.split != "train", not table.split))
    kin = [table for table in draft.tables if table.split and table.width > 1]
    if first not in kin:
        kin = [first]
    paths = [table.path for table in kin]
    readings = []
    if not draft.contents.files.keys() >= set(paths):  # Some are in use, for their splits.
        readings.append(Reading("the outer folders are the classes", {"class_folders": "outer"}))
    readings.append(ignoring(f"{in_short(paths)} can be ignored", *paths))
    is_for_labels = first.split or first.class_columns(None) or lists.USUAL.fullmatch(first.path)
    if names.are_chunks(draft.classes) or (is_for_labels and not first.titled(*CORNERS)):
        readings.insert(0, labelling(*paths))
    else:
        readings.append(labelling(*paths))
    origin = in_short(draft.label_files) or "the folders"
    problem = f"{first.path} may have other classes than {origin}: {differences[first]}."
    raise AmbiguousSource(problem, *readings)


def _other_labels(table: Table, draft: FoldersDraft) -> str:
    """What the table says that our labels do not. Other names for the same classes are nothing."""
    ours = [draft.labels.get(path or "") for path in table.images]
    if not any(ours) or table.has_only_boxes():
        return ""
    titled = table.class_columns(draft.options.column)
    columns = titled or sorted(set(table.other_columns()).difference(table.titled(*SIZE)))
    differences = []
    for at in columns:
        if difference := _difference(ours, table.column(at), draft.classes):
            differences.append(f"its column {table.title(at)} has {difference}")
    if not differences:
        return ""
    if table.header and not titled:  # Then a column of anything else may stand beside the classes.
        if len(differences) < len(columns):
            return ""
        try:
            return _difference(ours, table.labels(None), draft.classes) and differences[0]
        except DatasetError:
            pass
    return differences[0]


def _difference(ours: list[str | None], theirs: list[str], classes: Iterable[str]) -> str:
    pairs = set()
    for label, cell in zip(ours, theirs, strict=True):
        if label and cell:
            pairs.add((label.casefold(), cell.casefold()))
    cells_of = collections.defaultdict(list)
    labels_of = collections.defaultdict(list)
    for label, cell in sorted(pairs):
        cells_of[label].append(cell)
        labels_of[cell].append(label)
    known = set(map(str.casefold, classes))
    for label, cell in sorted(pairs):
        if len(cells_of[label]) > 1:
            return f"{in_short(list(map(repr, cells_of[label])))} for the images of {label}"
        if len(labels_of[cell]) > 1:
            return f"{cell!r} for the images of {in_short(labels_of[cell])}"
        # Numbers often count from 0 in a table, and from 1 in the folders' names.
        if cell != label and cell in known and (known >= labels_of.keys() or not cell.isdecimal()):
            return f"{cell!r} for the images of {label}"
    return ""


def _is_about_images(table: Table, draft: Draft) -> bool:
    """A note may mention an image or two, and `0,ant` in a list of classes may seem to."""
    named = len(set(filter(None, table.images)))
    if all(map(str.isdecimal, table.names())) and not table.header:
        return 2 * named >= len(draft.split_of) and named > len(draft.classes) - 1
    is_a_list = named > 1 and 2 * named > len(table.lines)
    return is_a_list or named >= mentions.many(len(draft.contents.images))


def require_explained(draft: Draft) -> None:
    contents = draft.contents
    for path in list(contents.files):
        if _is_a_known_extra(path, draft):
            contents.pass_over(path, "not used; it is for another task, or a model's output")
    unexplained = []
    for table in draft.tables:
        if table.path in contents.files and _is_about_images(table, draft):
            if _adds_nothing(table, draft):
                contents.pass_over(table.path, "not used; it agrees with what is")
            else:
                unexplained.append(table)
    if unexplained:
        table = unexplained[0]
        named = counted(len(set(filter(None, table.images))), "image")
        problem = _not_used(table.path, f"it names {named}")
        readings = unused_or_excluding(draft, [table.path], may_exclude=table.width == 1)
        if table.width == 1:
            problem += f" {EXCLUDE_HINT}"
        raise AmbiguousSource(problem, *_uses(table, draft), *readings)

    if suspects := mentions.suspects(draft):
        first, *others = paths = sorted(suspects)
        problem = _not_used(first, suspects[first])
        if others:
            problem += f" So may {counted(len(others), 'other file')}."
        if first in contents.faults:
            problem += f"\n{contents.faults[first]}"
        raise AmbiguousSource(problem, ignoring(f"{in_short(paths)} can be ignored", *paths))


def _not_used(path: str, reason: str) -> str:
    return f"{path} is not used, but may hold labels or splits: {reason}."


def _is_a_known_extra(path: str, draft: Draft) -> bool:
    """VOC's lists for each class and task, and a competition's sample submission."""
    name = posixpath.basename(path)
    if task := re.search("(?i)(?:^|/)imagesets/(.+)/", path):
        is_of_a_class = name.rpartition("_")[0] in draft.classes
        has_splits = len(draft.evidence.origins) > 1 or draft.evidence.way != "auto"
        return is_of_a_class or has_splits or (task[1].lower() != "main" and not splits.named(name))
    return bool(names.PREDICTIONS.search(name)) and not draft.contents.is_sidecar(path)


def _adds_nothing(table: Table, draft: Draft) -> bool:
    """Whether it could give no image a label or a split that it lacks. See `require_same_labels`.

    A list of some of the images may be a split, or those to leave out. One of whole splits or
    whole classes is neither.
    """
    stored = draft.split_of.keys() & set(table.images)
    if isinstance(draft, BoxesDraft) and table.width > 4:  # It may have boxes, in another form.
        return bool(draft.options.annotations)
    if not stored:  # It may have the labels of `test/`.
        return isinstance(draft, BoxesDraft) or table.width == 1 or bool(draft.options.split)
    if names.LEFTOVER.search(posixpath.basename(table.path)):
        return False

    is_overruled = table.split and not _lists_count(draft)
    has_only_labels = table.width > 1 and not table.split and lists.USUAL.fullmatch(table.path)
    if is_overruled or has_only_labels:
        return True
    own_splits = {draft.split_of[path] for path in stored}
    if len(stored) == sum(len(draft.splits[split]) for split in own_splits):
        return len(draft.splits) == 1 or table.split in (None, splits.TRAINVAL, *own_splits)
    return isinstance(draft, FoldersDraft) and _is_of_one_class(table, stored, draft)


def _is_of_one_class(table: Table, stored: set[str], draft: FoldersDraft) -> bool:
    """As Tiny ImageNet's `n01/n01_boxes.txt`, which has all the images of `n01/`."""
    label, *others = {draft.labels[path] for path in stored}
    folder = posixpath.commonpath(set(map(posixpath.dirname, stored)))
    return not others and label in table.path and len(stored) == draft.images_within[folder]


def _lists_count(draft: Draft) -> bool:
    """Not if --splits turns them off, or --split has put others in their place."""
    return draft.evidence.allows(Rank.LIST) and not draft.evidence.stated


def _uses(table: Table, draft: Draft) -> list[Reading]:
    """What else an unexplained table could be."""
    if draft.split_of.keys().isdisjoint(table.images):
        folders = set(map(posixpath.dirname, filter(None, table.images)))
        if isinstance(draft, FoldersDraft) and all(map(splits.of_folder, folders)):
            paths = [*draft.label_files, table.path]
            return [Reading(f"{table.path} has their classes", {"labels": paths})]
        return []
    is_a_list = table.width == 1 or table.split
    if not is_a_list or names.LEFTOVER.search(posixpath.basename(table.path)):
        return []
    for split in [table.split] if table.split in splits.HELD_OUT else splits.HELD_OUT:
        if split not in draft.splits:
            return [stating(f"{table.path} lists {split}", {table.path: split})]
    return []


def unused_or_excluding(draft: Draft, paths: list[str], *, may_exclude: bool) -> list[Reading]:
    """The readings that these lists mean nothing, and that they name images to leave out."""
    unused = ignoring(f"{in_short(paths)} can be ignored", *paths)
    if not may_exclude:
        return [unused]
    named: set[str] = set()
    for table in draft.tables:
        if table.path in paths:
            named.update(filter(None, table.images))
    excluding = ignoring(f"{in_short(paths)} names images to leave out", *paths, *named)
    return [excluding, unused] if all(map(names.EXCLUSIONS.search, paths)) else [unused, excluding]
