"""Images with annotations, beside them or in a folder of their own."""

import base64
import collections
import contextlib
import functools
import logging
import re
from collections.abc import Collection, Iterable, Mapping
from posixpath import basename, dirname, join, splitext

from imagenet_ilsvrc_tfds.boxes import Labelled, geometry, yolo
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import MemoryBlob
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import annotations, checks, lists, pairing, splits
from imagenet_ilsvrc_tfds.sources.own.annotations import AnnotationInFile, Annotations
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions

log = logging.getLogger(__name__)

_PREDICTIONS = re.compile(r"(?i)predict(ions?|ed)?(?![a-z])").search


def read(source: Source, options: BoxesOptions) -> Catalog:
    stated = options.stated_splits()
    contents = pictures.Contents(source, options.ignore or (), list(stated))
    evidence = Evidence(contents, stated, options.splits)
    index = pairing.Index(contents.images, by_name=options.pair_by == "name")
    (format_name, used), *others = annotations.read(contents, options.annotations).items()
    _check_boxes(used.found)
    paired = _pair(contents, index, used.found, evidence.stated)
    checks.check_paired(contents.images, paired)
    for name, other in others:
        _compare(paired, index, other.found, format_name, name)
    if format_name == "yolo":
        paired |= _negatives(contents.images, used.found, paired)
    without = (path for path in contents.images if path not in paired)
    contents.leave_out(without, "an image without an annotation")

    paired = dict(sorted(paired.items()))
    uses = collections.Counter(map(basename, paired))
    first_use: dict[str, str] = {}

    def entry(path: str) -> Entry:
        item, short, blob = paired[path], basename(path), contents.images[path]
        name = pictures.clean_name(short if uses[short] == 1 else path, blob.where)
        contents.notes += [Note("boxes_dropped", name, why) for why in item.labelled.dropped]
        return Entry(name, None, blob, _cleaned(item, options.difficult, first_use))

    copies = {item.path for _, other in others for item in other.found} - evidence.stated.keys()
    by_split = _splits(evidence, index, paired, used, sorted(copies))
    entries = {split: Entries.of(map(entry, paths)) for split, paths in by_split.items()}
    assert options.label_map is None or isinstance(options.label_map, dict)
    if not (ids := _class_ids(first_use, format_name, used, options.label_map)):
        raise DatasetError(
            f"{source.path}: no annotation has a box. Draw some, or give a label map."
        )
    files = sorted({item.path for item in used.found})
    origins = evidence.describe([*used.class_lists, *files])
    names, notes = {name: name for name in ids}, contents.report()
    layout = f"{format_name} annotations"
    return Catalog(layout, names, entries, notes, class_ids=[*ids.values()], metadata=origins)


def _check_boxes(found: list[AnnotationInFile]) -> None:
    """Refuses normalised coordinates, and warns if over a third of the boxes overrun the image."""
    in_pixels: dict[str, list[float]] = collections.defaultdict(list)
    beyond = count = 0
    for path, labelled in found:
        (width, height), shapes = labelled.annotation
        for _, corners in shapes:
            in_pixels[path] += () if (width, height) == geometry.FRACTIONS else corners
            sides = zip(corners, (abs(width), abs(height)) * 2, strict=True)  # Fractions have -1.
            beyond += any(side and not -0.05 < value / side < 1.05 for value, side in sides)
            count += 1
    for path, values in in_pixels.items():
        if not any(value >= 2 for value in values) and any(value % 1 > 0 for value in values):
            raise DatasetError(
                f"{path}: its boxes are not in pixels, as no coordinate reaches 2. If they are "
                "fractions, multiply them by the image's width and height."
            )
    if 3 * beyond > count:
        log.warning(
            "%d of %d boxes end well outside their image. Check their format.", beyond, count
        )
    if predicted := [path for path in in_pixels if _PREDICTIONS(dirname(path))]:
        log.warning("%s may hold a model's predictions. If so, --ignore its folder.", predicted[0])
    for warning, path in {item.labelled.warning: item.path for item in found}.items():
        if warning:
            log.warning("%s: %s.", path, warning)


def _pair(
    contents: pictures.Contents,
    index: pairing.Index,
    found: list[AnnotationInFile],
    stated: Collection[str],
) -> dict[str, AnnotationInFile]:
    """Annotations by their image's path. Embedded images are added to the contents."""
    paired: dict[str, AnnotationInFile] = {}
    found = sorted(found, key=lambda item: (item.path not in stated, item.path))
    for item, path in zip(found, index.find([item.reference for item in found]), strict=True):
        if path is None and item.labelled.embedded:
            try:
                path, data = item.path, base64.b64decode(item.labelled.embedded)
            except (ValueError, TypeError):
                raise BadFile(
                    "its imageData is damaged; put the image beside it", item.path
                ) from None
            contents.images[path] = MemoryBlob(
                "imageData", len(data), f"{contents.root.where}/{path}", data
            )
        if path is None:
            name = item.labelled.file_name if item.labelled.listed else item.path
            contents.leave_out([name], "an annotation without its image")
        elif (first := paired.setdefault(path, item)).path in stated and item.path not in stated:
            contents.leave_out([item.path], "--split names another file for its images")
        elif first is not item:
            raise DatasetError(
                f"{path} is annotated twice, in {first.path} and {item.path}. Leave one out with "
                "--ignore, or name the files that count with --split NAME=PATH."
            )
    if not paired:
        raise DatasetError(
            f"{contents.root.where}: no annotation has an image. They are paired by file name "
            "without suffix; give the folder that holds both. If they lie in folders whose names "
            "have nothing in common, add --pair-by name."
        )
    if crossed := [
        f"{item.path} names {named}, but is paired with {path}"
        for path, item in paired.items()
        if (named := join(dirname(path), basename(item.labelled.file_name))) != path
        and named in contents.images
        and not item.labelled.listed
    ]:
        log.warning("Annotations go by their own file names. Check these:\n%s", listing(crossed, 3))
    return paired


def _compare(
    paired: Mapping[str, AnnotationInFile],
    index: pairing.Index,
    others: list[AnnotationInFile],
    used: str,
    other: str,
) -> None:
    """Warns if annotations in a second format give an image other boxes."""
    with contextlib.suppress(DatasetError):
        differing = [
            f"{path}: {paired[path].path if path in paired else 'none'} and {item.path}"
            for item, path in zip(others, index.find([o.reference for o in others]), strict=True)
            if path
            and not (
                path in paired
                and geometry.agree(paired[path].labelled.annotation, item.labelled.annotation)
            )
        ]
        if differing:
            log.warning(
                f"The {used} annotations are read, but the {other} ones differ:\n"
                f"{listing(differing, 3)}\nSay which are right, as with --annotations {other}."
            )


def _negatives(
    images: Iterable[str], found: list[AnnotationInFile], paired: dict[str, AnnotationInFile]
) -> dict[str, AnnotationInFile]:
    """YOLO needs no file for an empty image. A folder with no file at all is just unlabelled."""
    neighbours = {dirname(path): item.path for path, item in paired.items()}
    used = {item.path for item in paired.values()}
    in_doubt = {item.reference.stem for item in found if item.path not in used}
    empty = Labelled(geometry.Annotation(geometry.FRACTIONS, ()))
    negatives = {
        path: AnnotationInFile(neighbour, empty)
        for path in images
        if path not in paired
        and pictures.stem(path) not in in_doubt
        and (neighbour := neighbours.get(dirname(path)))
    }
    if negatives:
        log.warning(
            "Images without a label file are negatives, as in YOLO:\n%s", listing([*negatives], 2)
        )
    return negatives


def _splits(
    evidence: Evidence,
    index: pairing.Index,
    paired: dict[str, AnnotationInFile],
    used: Annotations,
    copies: Iterable[str],
) -> dict[str, list[str]]:
    """`copies` are the annotation files in other formats."""
    contents = evidence.contents
    folders = {above for path in paired for above in pictures.upward(dirname(path))}
    declared = yolo.declared_splits(used.class_lists, folders | contents.files.keys())
    labels = {shape.label for item in used.found for shape in item.labelled.annotation.shapes}
    of_images = splits.of_folders(paired, labels)
    files = {item.path: item for item in paired.values()}
    of_files = splits.of_folders(files, labels)
    names = {path: splitext(basename(path))[0] for path in files if files[path].labelled.listed}
    of_names = {p: splits.named(names[p]) for p in names} if splits.among(names, labels) else {}

    @functools.cache
    def folder_split(of_image: str, of_file: str) -> tuple[str, str | None]:
        """The folder that gives a split, and that split. `data.yaml` comes first."""
        said = [(folder, declared.get(folder)) for folder in pictures.upward(of_image)]
        said += (of_image, of_images[of_image]), (of_file, of_files[of_file])
        return next(((folder, split) for folder, split in said if split), ("", None))

    for path, item in paired.items():
        evidence.add_stated_folder(path, path)
        evidence.add_stated_folder(path, item.path)
        split = splits.named(item.labelled.subset) or of_names.get(item.path)
        evidence.add([path], Rank.ANNOTATION, item.path, split)
        evidence.add([path], Rank.FOLDER, *folder_split(dirname(path), dirname(item.path)))
    if evidence.folder_splits > {"train"}:  # Folders win over a table, which may be outdated.
        contents.leave_out((p for p in copies if contents.files.pop(p, None)), pictures.UNREAD)
    checks.check_split_columns(lists.read(evidence, index, labels, declared=declared), evidence)

    by_split = evidence.assign(paired, labels, refuse_strays=True)
    if evidence.origins["train"] == {"the source"} and evidence.allows(Rank.FOLDER):
        checks.check_unsplit([*of_images, *names])
    for split in by_split.keys() - {"train", *evidence.stated.values()}:
        if labels and not any(paired[path].labelled.annotation.shapes for path in by_split[split]):
            reason = f"{split} has no box, so it looks unlabelled; --split {split}=PATH keeps it"
            contents.leave_out(by_split.pop(split), reason)
    return by_split


def _cleaned(
    item: AnnotationInFile, difficult: bool, first_use: dict[str, str]
) -> geometry.Annotation:
    shapes = []
    for shape in item.labelled.annotation.shapes:
        label = pictures.clean_name(shape.label, item.path)
        first_use.setdefault(label, item.path)
        shapes.append((type(shape) if difficult else geometry.Shape)(label, shape.corners))
    return item.labelled.annotation._replace(shapes=tuple(shapes))


def _class_ids(
    first_use: Mapping[str, str],
    format_name: str,
    used: Annotations,
    label_map: Mapping[str, int] | None,
) -> dict[str, int]:
    """The classes in label order. `first_use` has each label that occurs, and a file with it."""
    if label_map is not None:
        if unknown := [f"{n!r} in {at}" for n, at in first_use.items() if n not in label_map]:
            raise DatasetError(
                f"The label map lacks these labels:\n{listing(unknown)}\nAdd them, or relabel."
            )
        return dict(sorted(label_map.items(), key=lambda item: item[1]))
    names = sorted(first_use)
    if files := used.class_lists.items():  # YOLO's classes keep their order, used or not.
        numbered = ((i, pictures.clean_name(n, p)) for p, c in files for i, n in c.names.items())
        names = list(dict.fromkeys(name for _, name in sorted(numbered)))
    elif format_name == "yolo":
        log.warning("There is no data.yaml or classes.txt, so classes are called by their numbers.")
        names = [str(number) for number in range(max(map(int, names), default=-1) + 1)]

    tables = {item.path: item.labelled.class_ids or {} for item in used.found}
    pairs = {(pictures.clean_name(n, p), str(i)) for p in tables for n, i in tables[p].items()}
    pairs = {(name, id_) for name, id_ in pairs if name in first_use}
    given = {name: int(id_) for name, id_ in pairs if id_.isdecimal() and 0 < int(id_) < 1 << 31}
    if len(pairs) == len(names) == len(set(given.values())):
        return {name: given[name] for name in names}
    if pairs:
        log.warning(
            "A label map needs one id for each class, from 1, and the COCO files' ids are not so. "
            "Exports will number the classes afresh, unless you give --label-map."
        )
    return {name: id_ for id_, name in enumerate(names, 1)}
