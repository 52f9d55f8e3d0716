"""How an entry becomes an example. Recipes are plain data, so that any worker can follow one."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.boxes import geometry
from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.images.prepare import Prepared, Treatment, prepare
from imagenet_ilsvrc_tfds.records.example import Example

# What a record takes beyond its image and name.
_RECORD_OVERHEAD = 61
# JPEG qualities, and the size of real photographs shrunk at each, over that which `estimate` gives.
_GROWTH = (90, 95, 98, 100), (1, 1.15, 1.55, 2.05)


@dataclasses.dataclass(frozen=True)
class Recipe(abc.ABC):
    """Its `repr` is part of a shard's fingerprint, so it shows all that changes a record."""

    labels: dict[str, int]
    treatment: Treatment

    @abc.abstractmethod
    def example(self, entry: Entry, notes: list[Note]) -> Example:
        """Raises `BadFile` for an entry that cannot be stored."""

    def counted(self, example: Example) -> list[int]:
        """The labels that an example adds to the class balance."""
        return [example["label"]]

    def estimate(self, entry: Entry) -> int:
        """About how many bytes the record will have."""
        size = entry.image.size if entry.image.size <= limits.IMAGE_BYTES else 0
        if side := self.treatment.resize:
            size = min(size, side * side * 2 // 3 + 1000)  # A 4:3 photograph at 4 bits a pixel.
        return size + len(entry.name) + _RECORD_OVERHEAD

    @property
    def growth(self) -> float:
        """Records' real size over their estimates, which shard counts rest on and so must stay."""
        return float(np.interp(self.treatment.quality, *_GROWTH)) if self.treatment.resize else 1

    def seconds(self, entries: Sequence[Entry]) -> npt.NDArray[np.float64]:
        """Roughly how long one core takes over each, to share work out by."""
        sizes = np.array([entry.image.size for entry in entries], np.float64)
        per_byte = 2e-9 + 20e-9 * self.decodes + 50e-9 * bool(self.treatment.resize)
        return 100e-6 + per_byte * np.minimum(sizes, limits.IMAGE_BYTES)

    @property
    def decodes(self) -> bool:
        return self.treatment.decoded_later

    def decoding(self) -> Self:
        """The same records, each decoded once it is made: that is its check, and gives its sums."""
        treatment = dataclasses.replace(self.treatment, decoded_later=True)
        return dataclasses.replace(self, treatment=treatment)

    def _prepared(self, blob: Blob) -> Prepared:
        return prepare(blob.read(limits.IMAGE_BYTES), self.treatment)

    def _image(self, entry: Entry, notes: list[Note]) -> Prepared:
        image = self._prepared(entry.image)
        for repair in image.repairs:
            notes.append(Note("repaired", entry.name, repair))
        for warning in image.warnings:
            notes.append(Note("suspect", entry.name, warning))
        return image


def place(
    entry: Entry, annotation: geometry.Annotation | None, image: Prepared, notes: list[Note]
) -> tuple[list[str], npt.NDArray[np.float32]]:
    if annotation is None or not annotation.shapes:
        return [], np.empty((0, 4), np.float32)
    placed = geometry.place(annotation, image.source_size, image.orientation)
    notes += [Note("boxes_mended", entry.name, reason) for reason in placed.mended]
    notes += [Note("boxes_dropped", entry.name, reason) for reason in placed.dropped]
    return placed.labels, np.array(placed.boxes, np.float32).reshape(-1, 4)
