"""Which images have no objects, and which only have none that we can store."""

import math
from collections.abc import Collection
from posixpath import dirname, splitext

from imagenet_ilsvrc_tfds.boxes import Labelled, geometry, yolo
from imagenet_ilsvrc_tfds.errors import counted, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own.annotations import AnnotationInFile
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, accepting

Paired = dict[str, AnnotationInFile]


def settle_crowds(paired: Paired, crowds: str | None) -> None:
    """COCO's own crowds lie beside single objects, and are dropped. Others may be objects."""
    in_doubt = []
    for path, (file, labelled) in paired.items():
        if not labelled.crowds:
            continue
        shapes = labelled.annotation.shapes
        if not crowds and (labelled.crowds_may_be_objects or not shapes):
            in_doubt.append(path)
        if crowds == "keep":
            annotation = labelled.annotation._replace(shapes=shapes + labelled.crowds)
            labelled = labelled._replace(annotation=annotation)
        else:
            dropped = [f"{shape.label}: a crowd, not one object" for shape in labelled.crowds]
            labelled = labelled._replace(dropped=(*labelled.dropped, *dropped))
        paired[path] = AnnotationInFile(file, labelled)
    if in_doubt:
        raise AmbiguousSource(
            f"{paired[in_doubt[0]].path} marks objects with `iscrowd` or `ignore`, in "
            f"{counted(len(in_doubt), 'image')} such as {in_doubt[0]}. CVAT marks every mask so.",
            Reading("they are objects", {"crowds": "keep"}),
            Reading(
                "they are to be dropped, with the images that have no other", {"crowds": "drop"}
            ),
        )


def leave_out_unusable(contents: Contents, paired: Paired, skips_unreadable: bool) -> None:
    """Takes out each image that would be stored without an object that the source gives it."""
    damaged = []
    for path, (file, labelled) in list(paired.items()):
        shapes = labelled.annotation.shapes
        if not all(math.isfinite(sum(shape.corners)) for shape in shapes):
            damaged.append(f"{path} in {file}")
            contents.unlisted[path] = "one of its boxes lacks a number"
            del paired[path]
        elif shapes and not geometry.has_usable_box(labelled.annotation):
            contents.unlisted[path] = "its boxes have no area within it, so it is no negative"
            del paired[path]
        elif labelled.dropped and not shapes:
            contents.unlisted[path] = (
                f"no box is left, so it is no negative ({labelled.dropped[0]})"
            )
            del paired[path]
    if damaged and not skips_unreadable:
        raise AmbiguousSource(
            f"A box lacks a coordinate, or has one that is not a number:\n{listing(damaged, 5)}\n"
            "Correct it if you can.",
            accepting("such images are to be left out", "unreadable"),
        )


def without_label_file(
    contents: Contents, paired: Paired, annotated_elsewhere: Collection[str], is_accepted: bool
) -> Paired:
    """YOLO needs no file for an image without objects. These are such images, each as a negative.

    A folder with no file at all is just unlabelled. And once a label file has lost its image, or
    is ignored, any of these might be that image.
    """
    neighbours = {dirname(path): item.path for path, item in paired.items()}
    candidates = []
    for path in contents.images:
        if path not in paired and path not in annotated_elsewhere and dirname(path) in neighbours:
            candidates.append(path)
    if not candidates or (contents.orphans and not is_accepted):
        return {}

    label_folders = set(map(dirname, neighbours.values()))
    candidate_stems = set(map(pictures.stem, candidates))
    stems = set()
    for file in (*contents.orphans, *_ignored_label_files(contents)):
        own = {pictures.folded(splitext(file)[0]), pictures.stem(splitext(file)[0])}
        # One among the label files was for an image that now has none. Another may be a copy.
        possible = candidate_stems if dirname(file) in label_folders else contents.stems
        if own.isdisjoint(possible) and own.isdisjoint(contents.ignored_stems) and not is_accepted:
            return {}
        stems |= own

    empty = Labelled(geometry.Annotation(geometry.FRACTIONS, ()))
    found = {}
    for path in candidates:
        if pictures.stem(path) not in stems:
            found[path] = AnnotationInFile(neighbours[dirname(path)], empty)
    return found


def _ignored_label_files(contents: Contents) -> list[str]:
    ignored = {}
    for path, blob in contents.ignored.items():
        if path.lower().endswith((".txt", ".xml", ".json")):
            ignored[path] = blob
    found = []
    for path, blob in contents.listing.fetched(ignored):
        if contents.is_sidecar(path) or (path.lower().endswith(".txt") and yolo.matches(blob)):
            found.append(path)
    return found
