"""The annotations are the true ones, mean what we take them to, and so do the negatives."""

import collections
import re
from posixpath import basename, dirname, join, splitext

from imagenet_ilsvrc_tfds.boxes import geometry
from imagenet_ilsvrc_tfds.errors import DatasetError, counted, in_short, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.annotations import AnnotationInFile
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, accepting, ignoring
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft

_SLACK = 0.05  # Of the image's side. A box that ends further outside was not drawn so.
_COPY_OF = re.compile(r"[\W_]+[a-z]+\d?$|\s*\(\d+\)$")  # The end of `a_mask` and of `a (1)`.


def require_agreeing_formats(draft: BoxesDraft) -> None:
    if draft.options.annotations:
        return
    for name, copy in draft.copies.items():
        differing = []
        for path, item in copy.items():
            own = draft.paired.get(path)
            if own and not _agree(own, item):
                differing.append(f"{path}: {own.path} and {item.path}")
            elif not own and item.labelled.annotation.shapes:
                differing.append(f"{path}: only {item.path}")
        if differing:
            readings = []
            for each in (draft.used.format, *draft.copies):
                readings.append(Reading(f"the {each} files are right", {"annotations": each}))
            raise AmbiguousSource(
                f"The source has annotations in several formats, and {draft.used.format} and "
                f"{name} differ:\n{listing(differing, 3)}",
                *readings,
            )


def _agree(one: AnnotationInFile, other: AnnotationInFile) -> bool:
    """A format that has no crowds may have left them out, or kept them as objects."""

    def with_crowds(item: AnnotationInFile) -> geometry.Annotation:
        size, shapes = item.labelled.annotation
        return geometry.Annotation(size, shapes + item.labelled.crowds)

    if geometry.agree(one.labelled.annotation, other.labelled.annotation):
        return True
    return geometry.agree(with_crowds(one), with_crowds(other))


def require_current_files(draft: BoxesDraft) -> None:
    """`val_old.json` beside `val.json`, and `runs/predict/`, are unlikely to be the labels."""
    stated = draft.evidence.stated.keys()
    files = {}
    for path in draft.split_of:
        item = draft.paired[path]
        if stated.isdisjoint(pictures.upward(item.path)):
            files[item.path] = item
    versions = collections.defaultdict(list)  # Files of one split, or of one name, in one folder.
    odd = set()
    for file, item in sorted(files.items()):
        place = file if item.labelled.listed else dirname(file)
        for name in set(place.split("/")) - draft.classes:
            if names.PREDICTIONS.search(name) or names.SUPERSEDED.search(name):
                odd.add(file)
        if item.labelled.listed:
            split = splits.named(splitext(basename(file))[0])
            versions[dirname(file), split or names.VERSION.sub("", file)].append(file)
    for some in versions.values():
        # `val_v2.json` may replace `val.json`, but `train_part2.json` only goes on.
        if not all(names.CHUNK.fullmatch(splitext(file)[0]) for file in some):
            odd.update(sorted(some, key=len)[1:])

    is_wrapper = len(odd) == len(files) and not any(map(names.PREDICTIONS.search, odd))
    if odd and not is_wrapper:
        them = in_short(sorted(odd))
        draft.doubt(
            "files",
            f"{them} would be read with the other annotations, but by its name may be another "
            "version of them, or a model's predictions.",
            ignoring(f"{them} does not count", *odd),
            or_else="all the files count",
        )


def require_likely_boxes(draft: BoxesDraft) -> None:
    highest: dict[str, float] = collections.defaultdict(float)  # Of each file that is in pixels.
    has_fractions = set()
    doubts: dict[str, list[str]] = collections.defaultdict(list)
    beyond = count = 0
    for file, labelled in draft.used.found:
        size, shapes = labelled.annotation
        if labelled.doubt:
            doubts[labelled.doubt].append(file)
        for _, corners in shapes:
            count += 1
            beyond += _ends_outside(corners, size)
            if size != geometry.FRACTIONS:
                highest[file] = max(highest[file], *corners)
                if any(value % 1 > 0 for value in corners):
                    has_fractions.add(file)
    for file in sorted(has_fractions):
        if highest[file] < 2:
            raise DatasetError(
                f"{file}: its boxes are not in pixels, as no coordinate reaches 2. If they are "
                "fractions, multiply them by the image's width and height."
            )

    as_they_are = "the boxes are right as they are"
    if 3 * beyond > count:
        problem = f"{beyond:,} of {count:,} boxes end well outside their image. Check their format."
        draft.doubt("boxes", problem, or_else=as_they_are)
    for doubt, files in doubts.items():
        unused = ignoring("such files do not count", *set(files))
        draft.doubt("boxes", f"{files[0]}: {doubt}.", unused, or_else=as_they_are)
    for file, classes in draft.used.class_lists.items():
        if classes.stated_count:
            problem = (
                f"{file}: `nc` is {classes.stated_count}, but there are {len(classes.names)} "
                "`names`. One that is missing would shift the others."
            )
            draft.doubt("class-names", problem, or_else="the names are right")


def _ends_outside(corners: geometry.Corners, size: geometry.Size) -> bool:
    sides = (1, 1) if size == geometry.FRACTIONS else size
    for value, side in zip(corners, sides * 2, strict=True):
        if side and not -_SLACK < value / side < 1 + _SLACK:
            return True
    return False


def require_named_images(draft: BoxesDraft) -> None:
    """An annotation goes by its own file name. The name within it is often stale, and harmless."""
    crossed = []
    for path, (file, labelled) in draft.paired.items():
        named = join(dirname(path), basename(labelled.file_name))
        if not labelled.listed and named != path and named in draft.contents.images:
            crossed.append(f"{file} names {named}, but is paired with {path}")
    if crossed:
        draft.doubt(
            "pairs",
            f"Some annotations name another image than their own:\n{listing(crossed, 3)}",
            or_else="each belongs to the image that has its file name",
        )
    aside = collections.defaultdict(list)
    for path, (file, labelled) in draft.paired.items():
        name = basename(dirname(path))
        if names.ASIDE.fullmatch(name) and name not in f"{file} {labelled.file_name}":
            aside[dirname(path)].append(path)
    for folder, paths in aside.items():
        if 2 * len(paths) < len(draft.paired):
            draft.doubt(
                "pairs",
                f"{draft.paired[paths[0]].reference} finds no other image than {paths[0]}.",
                ignoring(f"{folder} is no part of the dataset", folder),
                or_else="that is its image",
            )


def require_true_negatives(draft: BoxesDraft) -> None:
    """YOLO needs no file for an image without objects, but neither has an unfinished one any."""
    assumed = [path for path in draft.without_file if path in draft.split_of]
    labelled = set(map(pictures.stem, draft.paired.keys() - set(assumed)))
    copies = []
    for path in assumed:
        stem = pictures.stem(path)
        if _COPY_OF.sub("", stem) in labelled or stem in labelled:
            copies.append(path)
    are_most = 2 * len(assumed) > len(draft.split_of)
    if (copies or are_most) and not draft.options.accepts("negatives"):
        doubtful = assumed if are_most else copies
        why = "that goes for most" if are_most else "it is named like a copy or mask of another"
        raise AmbiguousSource(
            f"{doubtful[0]} has no label file, which to YOLO means no objects. But {why}.",
            accepting("such images are not labelled yet", "left-out")
            if are_most
            else ignoring("such files are no part of the dataset", *copies),
            accepting("they have no objects", "negatives"),
        )
    stems = set(map(pictures.stem, assumed))
    for file in draft.contents.files if stems else ():
        name = pictures.folded(file)
        if not stems.isdisjoint([name, splitext(name)[0], splitext(splitext(name)[0])[0]]):
            draft.doubt(
                "negatives",
                f"{file} is named like an image that has no label file. If it is that, rename it.",
                accepting("such images are to be left out", "left-out"),
                or_else="they have no objects",
            )
    if assumed:
        count = counted(len(assumed), "image")
        warning = f"No label file means no objects, as in YOLO, for {count}: {in_short(assumed)}."
        draft.contents.warnings.append(warning)


def require_labelled_files(draft: BoxesDraft) -> None:
    """A file for many images that has no box at all may only list them."""
    has_objects: dict[str, bool] = collections.defaultdict(bool)
    for path in draft.split_of:
        item = draft.paired[path]
        if item.labelled.listed and item.path not in draft.evidence.stated:
            has_objects[item.path] |= bool(item.labelled.annotation.shapes)
    empty = sorted(file for file, has_any in has_objects.items() if not has_any)
    if empty and draft.classes:
        draft.doubt(
            "negatives",
            f"{in_short(empty)} has no box at all, so its images may be unlabelled.",
            ignoring("they are unlabelled", *empty),
            or_else="they have no objects",
        )
