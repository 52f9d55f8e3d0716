"""Images with annotations, beside them or in a folder of their own."""

import base64
import collections
import functools
from collections.abc import Collection, Iterable
from posixpath import basename, dirname, splitext

from imagenet_ilsvrc_tfds.boxes import geometry, yolo_classes
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import BadFile, in_short
from imagenet_ilsvrc_tfds.files.blobs import MemoryBlob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import annotations, lists, names, negatives, pairing, splits
from imagenet_ilsvrc_tfds.sources.own.annotations import AnnotationInFile, Annotations
from imagenet_ilsvrc_tfds.sources.own.class_ids import class_ids
from imagenet_ilsvrc_tfds.sources.own.contents import Contents, Listing
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, ignoring
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.negatives import Paired
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions


def read(listed: Listing, options: BoxesOptions) -> BoxesDraft:
    stated = options.stated_splits()
    contents = Contents(listed, options.ignore or (), list(stated), options.list_files())
    evidence = Evidence(contents, stated, options.splits)
    index = pairing.Index(contents.images, by_name=options.pair_by == "name")
    skips_unreadable = options.accepts("unreadable")
    used, *others = annotations.read(
        contents, options.annotations, options.yolo_rows, skips_unreadable
    )
    paired = _pair(contents, index, used.found, evidence.stated)
    copies = {}
    for other in others:
        copies[other.format] = _pair_copies(contents, index, other, evidence.stated)

    without_file: Paired = {}
    is_accepted = options.accepts("negatives")
    if used.format == "yolo" and (is_accepted or not options.accepts("left-out")):
        elsewhere = _with_objects(copies.values())
        without_file = negatives.without_label_file(contents, paired, elsewhere, is_accepted)
    paired = dict(sorted((paired | without_file).items()))
    for path in contents.images:
        if path not in paired:
            contents.unlisted[path] = "an image without an annotation"
    negatives.settle_crowds(paired, options.crowds)
    negatives.leave_out_unusable(contents, paired, skips_unreadable)
    if not paired:
        raise AmbiguousSource(f"{contents.root.where}: no image has a box that can be stored.")

    classes: set[str] = set()
    for item in used.found:
        classes.update(shape.label for shape in item.labelled.annotation.shapes)
    declared = _declared_splits(contents, used, paired)
    _add_own_splits(evidence, paired, classes, declared)
    for copy in copies.values():
        _add_named_splits(evidence, Rank.COPY, copy, classes)
    tables = lists.read(evidence, classes, declared=declared)
    by_split = evidence.assign(paired)
    _drop_unlabelled_splits(evidence, by_split, paired)
    return BoxesDraft(
        options, contents, evidence, by_split, tables, used, paired, copies, list(without_file)
    )


def _pair(
    contents: Contents, index: pairing.Index, found: list[AnnotationInFile], stated: Collection[str]
) -> Paired:
    """Annotations by their image's path. Those that --split names come before others."""
    found = sorted(found, key=lambda item: (item.path not in stated, item.path))
    references = [item.reference for item in found]
    paired: Paired = {}
    superseded = set()
    for item, reference, path in zip(found, references, index.find(references), strict=True):
        stem = index.stem(reference)
        if path is None and item.labelled.embedded and stem not in contents.ignored_stems:
            path = _add_embedded_image(contents, item)
        if path is None:
            contents.add_orphan(reference.name if reference.listed else item.path, stem, item.path)
            continue
        first = paired.setdefault(path, item)
        if first.path in stated and item.path not in stated:
            superseded.add(item.path)
        elif _adds_only_a_split(item, first):
            paired[path] = item
        elif first is not item and not _adds_only_a_split(first, item):
            raise _annotated_twice(path, first, item)
    for file in superseded:
        contents.pass_over(file, "--split names another file for its images")
    if not paired:
        raise AmbiguousSource(
            f"{contents.root.where}: no annotation has an image. They are paired by file name "
            "without suffix; give the folder that holds both.",
            Reading("their folders have nothing in common", {"pair_by": "name"}),
        )
    return paired


def _adds_only_a_split(part: AnnotationInFile, whole: AnnotationInFile) -> bool:
    """Whether `train.json` says of an image just what `all.json`, which it was cut from, says."""
    is_a_split = part.labelled.listed and splits.is_plain(splitext(basename(part.path))[0])
    if not is_a_split or not whole.labelled.listed or whole.reference.subset:
        return False
    one, other = part.labelled, whole.labelled
    return (one.annotation, one.crowds) == (other.annotation, other.crowds)


def _add_embedded_image(contents: Contents, item: AnnotationInFile) -> str:
    try:
        data = base64.b64decode(item.labelled.embedded or "")
    except (ValueError, TypeError):
        raise BadFile("its imageData is damaged; put the image beside it", item.path) from None
    folder = f"{contents.root.where}/{item.path}"
    contents.images[item.path] = MemoryBlob("imageData", len(data), folder, data)
    return item.path


def _annotated_twice(path: str, *items: AnnotationInFile) -> AmbiguousSource:
    def likelihood(item: AnnotationInFile) -> tuple[bool, bool, int]:
        is_leftover = names.LEFTOVER.search(item.path) or names.PREDICTIONS.search(item.path)
        return not is_leftover, bool(item.reference.subset), -len(item.path)

    first, second = sorted(items, key=likelihood)
    if first.path == second.path:
        splits_given = {first.labelled.subset, second.labelled.subset}
        how = f", in the splits {in_short(sorted(splits_given))}" if len(splits_given) > 1 else ""
        return AmbiguousSource(f"{first.path} has {path} twice{how}. Correct the file.")
    readings = []
    for item, other in (first, second), (second, first):
        folder = dirname(item.path)
        has_own_folder = folder and not f"{dirname(other.path)}/".startswith(f"{folder}/")
        holds_the_image = path.startswith(f"{folder}/")
        is_one_of_many = has_own_folder and not item.labelled.listed and not holds_the_image
        unwanted = folder if is_one_of_many else item.path
        readings.append(ignoring(f"{unwanted} does not count", unwanted))
    return AmbiguousSource(
        f"{path} is annotated twice, in {items[0].path} and {items[1].path}. "
        "--split NAME=PATH names the files that count.",
        *readings,
    )


def _pair_copies(
    contents: Contents, index: pairing.Index, other: Annotations, stated: Collection[str]
) -> Paired:
    """The annotations in a second format. If they cannot be paired, their files stay unused."""
    try:
        paths = index.find([item.reference for item in other.found])
    except AmbiguousSource:
        return {}
    paired: Paired = {}
    for path, item in zip(paths, other.found, strict=True):
        # Beside `all.csv`, it is `train.csv` that has something to add.
        if path and (path not in paired or item.reference.subset):
            paired[path] = item
    for file in sorted(other.files.difference(stated)):  # One that --split names is a list.
        contents.pass_over(file, f"annotations in a second format, {other.format}")
    return paired


def _with_objects(copies: Iterable[Paired]) -> set[str]:
    found: set[str] = set()
    for copy in copies:
        for path, item in copy.items():
            if item.labelled.annotation.shapes:
                found.add(path)
    return found


def _declared_splits(contents: Contents, used: Annotations, paired: Paired) -> dict[str, str]:
    """The folders and lists that YOLO's `data.yaml` gives to the splits."""
    present = set(contents.files)
    for folder in set(map(dirname, paired)):
        present.update(pictures.upward(folder))
    return yolo_classes.declared_splits(used.class_lists, present)


def _add_own_splits(
    evidence: Evidence, paired: Paired, classes: Collection[str], declared: dict[str, str]
) -> None:
    """Adds what the annotations, their folders and the images' folders say."""
    of_images = splits.of_folders(paired, classes)
    of_files = splits.of_folders({item.path for item in paired.values()}, classes)

    @functools.cache
    def folder_split(image_folder: str, file_folder: str) -> tuple[str, str | None]:
        """The folder that gives a split, and that split. `data.yaml` comes first."""
        for folder in pictures.upward(image_folder):
            if folder in declared:
                return folder, declared[folder]
        if of_images[image_folder]:
            return image_folder, of_images[image_folder]
        return file_folder, of_files[file_folder]

    for path, item in paired.items():
        evidence.add_stated_folder(path, path)
        evidence.add_stated_folder(path, item.path)
        evidence.add([path], Rank.FOLDER, *folder_split(dirname(path), dirname(item.path)))
    _add_named_splits(evidence, Rank.ANNOTATION, paired, classes)


def _add_named_splits(
    evidence: Evidence, rank: Rank, paired: Paired, classes: Collection[str]
) -> None:
    """Adds each image's `subset`, or the split that a file for many images has in its name."""
    file_names = {}
    for item in paired.values():
        if item.labelled.listed:
            file_names[item.path] = splitext(basename(item.path))[0]
    names_count = bool(splits.among(file_names, classes))
    for path, item in paired.items():
        split = splits.named(item.labelled.subset)
        if not split and names_count and item.labelled.listed:
            split = splits.named(file_names[item.path])
        evidence.add([path], rank, item.path, split)


def _drop_unlabelled_splits(
    evidence: Evidence, by_split: dict[str, list[str]], paired: Paired
) -> None:
    """A challenge's test set is listed, but has no box."""

    def has_boxes(paths: Iterable[str]) -> bool:
        return any(paired[path].labelled.annotation.shapes for path in paths)

    for split in by_split.keys() - {"train", *evidence.stated.values()}:
        if has_boxes(paired) and not has_boxes(by_split[split]):
            reason = f"{split} has no box, so it looks unlabelled; --split {split}=PATH keeps it"
            evidence.contents.excuse(by_split.pop(split), reason)


def catalog(draft: BoxesDraft) -> Catalog:
    """An image is called by its file name, or by its path if another has that name too."""
    contents = draft.contents
    uses = collections.Counter(map(basename, draft.paired))
    packed, notes = {}, []
    for split, paths in draft.splits.items():
        entries = []
        for path in paths:
            item, short, blob = draft.paired[path], basename(path), contents.images[path]
            name = pictures.clean_name(short if uses[short] == 1 else path, blob.where)
            for reason in (*item.labelled.dropped, *item.labelled.deleted):
                notes.append(Note("boxes_dropped", name, reason))
            entries.append(Entry(name, None, blob, _as_stored(item, draft.options.difficult)))
        packed[split] = Entries.of(entries)

    ids = class_ids(draft)
    return Catalog(
        f"{draft.used.format} annotations",
        dict(zip(ids, ids, strict=True)),
        packed,
        notes + contents.report(),
        class_ids=list(ids.values()),
        metadata=draft.evidence.describe([*draft.used.class_lists, *sorted(draft.used.files)]),
    )


def _as_stored(item: AnnotationInFile, keeps_difficult: bool) -> geometry.Annotation:
    shapes = []
    for shape in item.labelled.annotation.shapes:
        kind = type(shape) if keeps_difficult else geometry.Shape
        shapes.append(kind(pictures.clean_name(shape.label, item.path), shape.corners))
    return item.labelled.annotation._replace(shapes=tuple(shapes))
