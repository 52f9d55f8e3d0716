"""The TFRecords of TensorFlow's old converters: `train-00000-of-01024`, with their boxes."""

import functools
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.records import listing as records
from imagenet_ilsvrc_tfds.sources.ilsvrc import rows
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Part, Row, SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered

_NAME = rf"(.*[-_])?{numbered.SPLIT}(\.tfrecords?)?-{numbered.INDEX_OF_COUNT}(\.tfrecords?)?"
# image/class/label is of no use: it starts at 0 or at 1, by converter.
_TEXTS = ["image/filename", "image/class/synset"]
_SIDES = [f"image/object/bbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax")]


def find(folder: Folder, query: SourceQuery) -> Download | None:
    found = numbered.by_split(numbered.files_in(folder), _NAME, query.wants)
    list_rows = functools.partial(_rows, keys=_TEXTS + _SIDES if query.wants_boxes else _TEXTS)
    parts = [
        # A split called test is ILSVRC's, or was taken out of train.
        Part(file, None if split == "test" else split, list_rows)
        for split, files in found.items()
        for file in files
    ]
    return Download("classic TFRecords", [folder], parts=parts, stated_names={}) if parts else None


def _rows(file: FileBlob, listings: Listings, *, keys: list[str]) -> Iterator[Row]:
    for features, image in records.records(file, "image/encoded", keys, listings):
        name, wnid = (records.text(features, key) for key in _TEXTS)
        sides = [features.get(key, []) for key in _SIDES]
        if len(set(map(len, sides))) > 1:
            raise DatasetError(
                f"{file.where}, {name}: its lists of box coordinates differ in length. "
                "Convert it again, or turn `bboxes` off."
            )
        yield Row(name, wnid, image, rows.annotation(zip(*sides, strict=True)))
