"""Pictures with annotations, beside them or in a folder of their own."""

import base64
import collections
import logging
import posixpath
from collections.abc import Collection
from typing import TYPE_CHECKING

from imagenet_ilsvrc_tfds.boxes import formats, geometry
from imagenet_ilsvrc_tfds.boxes.labelled import Labelled
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.blobs import Blob, MemoryBlob
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import annotations, classes, pairing, splits
from imagenet_ilsvrc_tfds.sources.own.annotations import Found

if TYPE_CHECKING:
    from imagenet_ilsvrc_tfds.builders.labelled_boxes import BoxesConfig

log = logging.getLogger(__name__)


def read(source: Source, config: "BoxesConfig") -> Catalog:
    notes: list[Note] = []
    root = archives.open_source(source, keep=annotations.SUFFIXES)
    images, files = pictures.listed(root, config.ignore, annotations.SUFFIXES)
    stems = set(map(pairing.stem, images))
    read = annotations.read(source.path, files, stems, config.annotations, notes)
    by_name = config.pair_by == "name"
    paired = _pair(read.found, images, by_name, notes)
    if not paired:
        raise DatasetError(
            f"{source.path}: no annotation has an image. They are paired by file name without "
            "suffix; give the folder that holds both. If they lie in folders whose names have "
            "nothing in common, add --pair-by name."
        )

    others = files.keys() - {item.path for item in read.found} - read.legends.keys()
    lists = splits.find_lists(sorted(others), read.legends)
    in_lists = {}
    if config.splits in ("auto", "lists"):
        in_lists = splits.listed(lists, files, images, by_name, notes)
    if read.format == "yolo":
        paired |= _negatives(images, read.found, paired)
    notes += [
        Note("left_out", path, "neither an image nor an annotation")
        for path in others - lists.keys()
        if not path.lower().endswith((*formats.SUFFIXES, ".pbtxt"))
    ]
    without = (path for path in images if path not in paired)
    notes += [Note("left_out", path, "an image without an annotation") for path in without]

    paired = dict(sorted(paired.items()))
    by_split = splits.assign(paired, in_lists, read.legends, config.splits, notes)
    if not by_split:
        raise DatasetError(f"{source.path}: its lists name no annotated image. Try --splits none.")
    uses = collections.Counter(map(posixpath.basename, paired))
    first_use: dict[str, str] = {}

    def entry(path: str) -> Entry:
        item, short = paired[path], posixpath.basename(path)
        name = pictures.clean_name(short if uses[short] == 1 else path, images[path].where)
        notes.extend(Note("boxes_dropped", name, why) for why in item.labelled.dropped)
        return Entry(name, None, images[path], _cleaned(item, config.difficult, first_use))

    entries = {split: list(map(entry, paths)) for split, paths in by_split.items()}
    assert config.label_map is None or isinstance(config.label_map, dict)
    ids = classes.ids(first_use, read, config.label_map)
    if not ids:
        raise DatasetError(
            f"{source.path}: no annotation has a box. Draw some, or give a label map."
        )
    names = {name: name for name in ids}
    return Catalog(f"{read.format} annotations", names, entries, notes, class_ids=[*ids.values()])


def _pair(
    found: list[Found], images: dict[str, Blob], by_name: bool, notes: list[Note]
) -> dict[str, Found]:
    """Annotations by their picture's path. Embedded pictures are added to `images`."""
    paths = pairing.pair(images, [item.mention for item in found], by_name=by_name)
    paired: dict[str, Found] = {}
    for item, path in zip(found, paths, strict=True):
        if path is None and item.labelled.embedded:
            path = item.path
            images[path] = _embedded(item.labelled.embedded, item.where)
        if path is None:
            name = item.labelled.file_name if item.labelled.one_of_many else item.path
            notes.append(Note("left_out", name, "an annotation without its image"))
        elif (first := paired.setdefault(path, item)) is not item:
            raise DatasetError(
                f"{path} is annotated twice, in {first.where} and {item.where}. "
                "Keep one, or leave one out with --ignore."
            )
    return paired


def _embedded(text: str, where: str) -> Blob:
    try:
        data = base64.b64decode(text)
    except (ValueError, TypeError):
        raise BadFile("its imageData is damaged; put the image beside it", where) from None
    return MemoryBlob("imageData", len(data), where, data)


def _negatives(
    images: Collection[str], found: list[Found], paired: dict[str, Found]
) -> dict[str, Found]:
    """YOLO needs no file for an empty picture. A folder with no file at all is just unlabelled."""
    neighbours = {posixpath.dirname(path): item for path, item in paired.items()}
    used = {item.path for item in paired.values()}
    in_doubt = {item.mention.stem for item in found if item.path not in used}
    empty = Labelled(geometry.Annotation(geometry.FRACTIONS, ()))
    negatives = {
        path: neighbour._replace(labelled=empty)
        for path in images
        if path not in paired
        and pairing.stem(path) not in in_doubt
        and (neighbour := neighbours.get(posixpath.dirname(path)))
    }
    if negatives:
        log.warning(
            "Images without a label file are negative examples, as in YOLO (%d, such as %s).",
            len(negatives),
            next(iter(negatives)),
        )
    return negatives


def _cleaned(item: Found, difficult: bool, first_use: dict[str, str]) -> geometry.Annotation:
    shapes = []
    for shape in item.labelled.annotation.shapes:
        label = pictures.clean_name(shape.label, item.where)
        first_use.setdefault(label, item.where)
        shapes.append((type(shape) if difficult else geometry.Shape)(label, shape.corners))
    return item.labelled.annotation._replace(shapes=tuple(shapes))
