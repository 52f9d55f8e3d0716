"""How an ILSVRC image and its box file become an example."""

import dataclasses
import functools
import json
from typing import Any

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.boxes import formats, geometry
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe, place_boxes
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.images.prepare import Prepared
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID

_FEATURE_OVERHEAD = 19  # What a further text feature adds to a record.
_parsed = functools.lru_cache(maxsize=1)(json.loads)


@dataclasses.dataclass(frozen=True)
class IlsvrcRecipe(Recipe):
    bboxes: bool = False
    file_name: bool = False
    real_labels: str | None = None  # Labels by image name. As JSON, it travels to a worker quickly.

    def example(self, entry: Entry, image: Prepared, notes: list[Note]) -> Example:
        label = -1 if entry.label is None else self.labels[entry.label]
        example: dict[str, Any] = {"image": image.data, "label": label, "name": entry.name}
        if self.file_name:
            example["file_name"] = entry.name
        if self.real_labels:
            real = _parsed(self.real_labels).get(entry.name, [])
            example["real_label"] = np.array(real, np.int64)
        if self.bboxes:
            if isinstance(entry.boxes, geometry.Annotation):  # From records, and in fractions.
                image = image._replace(source_size=(1, 1))
            _, example["bboxes"] = place_boxes(entry, self._annotation(entry, notes), image, notes)
        return example

    def estimated_bytes(self, entries: Entries) -> npt.NDArray[np.int64]:
        again = entries.name_lengths() + _FEATURE_OVERHEAD if self.file_name else 0
        return super().estimated_bytes(entries) + again

    def _annotation(self, entry: Entry, notes: list[Note]) -> geometry.Annotation | None:
        if not isinstance(entry.boxes, Blob):
            return entry.boxes
        format_name, document = formats.identify(entry.boxes)
        if format_name is None:
            raise BadFile("has no <annotation>", entry.boxes.where)
        annotation = formats.read(format_name, document, entry.boxes.where)[0].annotation
        own = []
        for shape in annotation.shapes:
            if shape.label != entry.label and WNID.fullmatch(shape.label):
                notes.append(Note("boxes_dropped", entry.name, f"{shape.label}: of another class"))
                continue
            if shape.label != entry.label:  # The dogs' files give a breed's name.
                notes.append(Note("boxes_mended", entry.name, f"{shape.label}: taken for its WNID"))
            own.append(shape)
        return annotation._replace(shapes=tuple(own))
