"""How a user's image becomes an example: with its class and variants, or with its boxes."""

import dataclasses
import threading

import numpy as np

from imagenet_ilsvrc_tfds.boxes import geometry
from imagenet_ilsvrc_tfds.engine.catalog import NEGATIVE, Note
from imagenet_ilsvrc_tfds.engine.entries import Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe, place_boxes
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.images.augment import Augmentation
from imagenet_ilsvrc_tfds.images.prepare import Prepared
from imagenet_ilsvrc_tfds.records.example import Example

# The engine brings an original's variants one after another, so it is shrunk once for them all.
_latest = threading.local()


@dataclasses.dataclass(frozen=True)
class FoldersRecipe(Recipe):
    augmentation: Augmentation | None
    seed: int

    def image(self, entry: Entry) -> Prepared:
        if not self.augmentation:
            return super().image(entry)
        if getattr(_latest, "blob", None) is not entry.image:
            _latest.prepared, _latest.blob = super().image(entry), entry.image
        original: Prepared = _latest.prepared
        if not entry.copy:
            return original
        with codec.decoded(original.data) as pixels:
            variant = self.augmentation.apply(pixels, f"{self.seed}:{entry.name}")
            return Prepared(self.treatment.encode(variant), original.source_size)


@dataclasses.dataclass(frozen=True)
class BoxesRecipe(Recipe):
    difficult: bool = False

    def example(self, entry: Entry, image: Prepared, notes: list[Note]) -> Example:
        annotation = entry.boxes
        assert isinstance(annotation, geometry.Annotation)
        size, source_size = annotation.size, image.source_size
        if annotation.shapes and not geometry.fits(size, source_size, image.orientation):
            cause = (
                " and has no EXIF to turn it by; turn it"
                if geometry.fits(size[::-1], source_size)
                else ", so the boxes are of another picture; restore that one"
            )
            raise BadFile(
                f"its annotation is of {size[0]:g}x{size[1]:g}, but it is "
                f"{source_size[0]}x{source_size[1]}{cause}, or correct the annotation"
            )
        names, corners = place_boxes(entry, annotation, image, notes)
        if annotation.shapes and not names:
            raise BadFile("all its boxes lie outside it; correct the annotation")
        objects = {"bbox": corners, "label": np.array([self.labels[n] for n in names], np.int64)}
        if self.difficult:
            flags = geometry.normalise_boxes(annotation, source_size, image.orientation).difficult
            objects["is_difficult"] = np.array(flags, np.bool_)
        return {"image": image.data, "name": entry.name, "objects": objects}

    def counted_labels(self, example: Example) -> list[int]:
        return list(map(int, example["objects"]["label"])) or [NEGATIVE]
