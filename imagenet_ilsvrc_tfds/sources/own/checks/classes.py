"""The classes make sense: there are several, each has one name, and the splits share them."""

import collections
import posixpath
import re
import unicodedata
from collections.abc import Collection

from imagenet_ilsvrc_tfds.errors import in_short
from imagenet_ilsvrc_tfds.sources.own import folder_layout, names, splits
from imagenet_ilsvrc_tfds.sources.own.doubts import (
    AmbiguousSource,
    Reading,
    accepting,
    ignoring,
    labelling,
)
from imagenet_ilsvrc_tfds.sources.own.draft import Draft, FoldersDraft
from imagenet_ilsvrc_tfds.sources.own.evidence import Rank

_ENOUGH_TO_VARY = 5  # So many held-out images would not all be of one class.
_LISTED = re.compile(r"""[^\s,;|+'"\[\]]+""")  # Each class in `cat|dog` or `['cat', 'dog']`.


def require_one_level(draft: FoldersDraft) -> None:
    """In `Fruit/Apple/1.jpg` and `Fruit/Pear/2.jpg`, either folder may be the class."""
    if not draft.groups or draft.options.class_folders:
        return
    group = draft.groups[0]
    children = folder_layout.by_folder(group.paths, group.home)
    has_inner_splits = not group.split and bool(draft.evidence.folder_splits)
    deep = {}
    for name, paths in children.items():
        inner = _inner_classes(paths, f"{group.home}{name}/", has_inner_splits)
        if name and 2 * inner.pop("", 0) <= len(paths) and len(inner) > 1:
            deep[name] = sorted(inner)
    if not deep:
        return

    name = max(deep, key=lambda name: len(children[name]))
    readings = [
        Reading("the inner folders are the classes", {"class_folders": "inner"}),
        Reading("the outer folders are the classes", {"class_folders": "outer"}),
    ]
    if paths := [table.path for table in draft.tables if table.width > 1]:
        readings.append(labelling(*paths))
    share = len(children[name]) / len(group.paths)
    if share >= 0.5 and not group.split:
        # As `Dataset/` does beside `Examples/`.
        stands_out = share > 0.8 or len(draft.classes) == 1 or not splits.words(name)
        at = 0 if stands_out else len(readings)
        readings[at:at] = folder_layout.only_the_largest(group)
    raise AmbiguousSource(
        f"The classes would be {in_short(sorted(draft.classes))}, but the images in "
        f"{group.home}{name}/ lie deeper, in {in_short(deep[name])}.",
        *readings,
    )


def _inner_classes(paths: list[str], home: str, has_splits: bool) -> collections.Counter[str]:
    """How many images lie in each folder below `home` that could be a class, and "" in none."""

    def may_be_class(name: str) -> bool:
        is_split = splits.is_plain(name) or (has_splits and splits.named(name))
        return bool(splits.words(name)) and not is_split

    counts: collections.Counter[str] = collections.Counter()
    for folder, count in collections.Counter(map(posixpath.dirname, paths)).items():
        below = f"{folder}/".removeprefix(home).split("/")
        counts["/".join(filter(may_be_class, below))] += count
    return counts


def require_likely_names(draft: FoldersDraft) -> None:
    """`Examples/`, `part2/` and `test/` are seldom classes, and nor are `#N/A` and `cat|dog`."""
    folders = collections.defaultdict(set)  # Of each class that folders give.
    for group in draft.groups:
        for label in draft.classes.intersection(group.labels.values()):
            folders[label].add(group.home + label)

    if names.are_chunks(folders):
        odd = sorted(folders)
        readings = [labelling(table.path) for table in draft.tables]
    elif odd := _odd_folders(folders, draft):
        unwanted = _images_of(odd, draft)
        if draft.options.class_folders != "inner":
            unwanted = sorted(set().union(*map(folders.__getitem__, odd)))
        readings = [ignoring(f"{in_short(odd)} is no part of the dataset", *unwanted)]
    elif odd := _odd_cells(draft.classes - folders.keys()):
        readings = [ignoring("those images are to be left out", *_images_of(odd, draft))]
    else:
        return
    problem = f"{in_short(odd)} would be taken for a class, and does not look like one."
    draft.doubt("class-names", problem, *readings, or_else=f"{in_short(odd)} is a class")


def _odd_folders(classes: Collection[str], draft: FoldersDraft) -> list[str]:
    held_out = []
    for name in sorted(classes):
        if splits.is_plain(name) and splits.named(name) != "train":
            held_out.append(name)
    if held_out and draft.evidence.allows(Rank.FOLDER):
        return held_out
    aside = sorted(filter(names.ASIDE.fullmatch, classes))
    return aside if len(aside) < len(classes) else []


def _odd_cells(classes: set[str]) -> list[str]:
    """A table's classes that stand for none, or for several: `cat dog` beside `cat` and `dog`."""
    parts = {name: _LISTED.findall(name) for name in classes}
    single = {own[0] for own in parts.values() if len(own) == 1}
    odd = []
    for name, own in sorted(parts.items()):
        if names.NO_LABEL.fullmatch(name) or (len(set(own)) > 1 and single.issuperset(own)):
            odd.append(name)
    return odd


def _images_of(classes: Collection[str], draft: FoldersDraft) -> list[str]:
    wanted = set(classes)
    return [path for path in draft.split_of if draft.labels[path] in wanted]


def require_several(draft: FoldersDraft) -> None:
    if len(draft.classes) == 1:
        readings = folder_layout.only_the_largest(draft.groups[0]) if draft.groups else []
        draft.doubt(
            "one-class",
            f"All the images would be of one class, {min(draft.classes)}. For class folders, give "
            "the folder that holds them all.",
            *readings,
            or_else="there is only that class",
        )


def require_one_spelling(draft: Draft) -> None:
    """`cat`, `Cat`, `cats`, `cat_images` and `cat - Copy` may be one class, as may 1 and 1.0."""
    spellings = collections.defaultdict(list)
    for name in sorted(draft.classes):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        plain = re.sub(r"[ _-]+(images?|imgs?|old|new|copy|\(\d\))$", "", plain)
        plain = re.sub(r"(?<=[^\W\d]{3})s$|(?<=[^\W\d_])[ _-]+(?=[^\W_])", "", plain)
        plain = re.sub(r"^0*(\d+)([.,]0)?$", r"\1", plain)
        spellings[plain].append(name)
    alike = []
    for some in spellings.values():
        if len(some) > 1:
            alike.append(" and ".join(map(repr, some)))
    if alike:
        draft.doubt(
            "class-names",
            f"These would be different classes: {in_short(alike, 5)}. If they are not, give them "
            "one name.",
            or_else="they are different classes",
        )


def require_shared(draft: FoldersDraft) -> None:
    """A held-out class that train lacks is often misspelt, or a competition's stand-in."""
    trained = draft.classes_in["train"]
    for split in sorted(draft.splits.keys() - {"train"}):
        own, paths = draft.classes_in[split], draft.splits[split]
        is_constant = len(own) == 1 < len(trained) and len(paths) >= _ENOUGH_TO_VARY
        if is_constant:
            problem = f"All the images of {split} would be of one class, {min(own)}."
            unwanted = paths
        elif unknown := own - trained:
            problem = (
                f"{split} has classes that train lacks: {in_short(sorted(unknown), 5)}. Those of "
                f"train are {in_short(sorted(trained), 5)}."
            )
            unwanted = [path for path in paths if draft.labels[path] in unknown]
        else:
            continue
        if not draft.options.accepts("split-classes"):
            readings = [
                ignoring(f"those images of {split} are to be left out", *unwanted),
                accepting("the splits are meant to differ so", "split-classes"),
            ]
            # Where one folder or table names the classes of all splits, none is misspelt.
            has_one_origin = len(draft.groups) + len(draft.label_files) == 1
            raise AmbiguousSource(problem, *(reversed(readings) if has_one_origin else readings))
    warn_of_untrained(draft)


def warn_of_untrained(draft: Draft) -> None:
    if untrained := sorted(draft.classes - draft.classes_in["train"]):
        warning = f"These classes have no training image: {in_short(untrained, 5)}."
        draft.contents.warnings.append(warning)


def require_some_shared(draft: Draft) -> None:
    """Among boxes a rare class may well be absent from train, but not all."""
    trained = draft.classes_in["train"]
    for split, own in sorted(draft.classes_in.items()):
        if own and trained.isdisjoint(own):
            draft.doubt(
                "split-classes",
                f"train and {split} have no class in common: "
                f"{in_short(sorted(trained) or ['none'])} against {in_short(sorted(own))}.",
                or_else="the splits are meant to differ so",
            )
    warn_of_untrained(draft)
