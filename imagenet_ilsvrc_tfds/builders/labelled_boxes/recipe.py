"""How a picture and its annotation become an example."""

import dataclasses

import numpy as np

from imagenet_ilsvrc_tfds.boxes import geometry
from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe, place
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records.example import Example


@dataclasses.dataclass(frozen=True)
class BoxesRecipe(Recipe):
    difficult: bool = False

    def example(self, entry: Entry, notes: list[Note]) -> Example:
        annotation = entry.boxes
        assert isinstance(annotation, geometry.Annotation)
        image = self._image(entry, notes)
        size, stored = annotation.size, image.source_size
        if annotation.shapes and not geometry.fits(size, stored, image.orientation):
            cause = (
                " and has no EXIF to turn it by; turn it"
                if geometry.fits(size[::-1], stored)
                else ", so the boxes are of another picture; restore that one"
            )
            raise BadFile(
                f"its annotation is of {size[0]:g}x{size[1]:g}, but it is "
                f"{stored[0]}x{stored[1]}{cause}, or mend the annotation"
            )
        names, corners = place(entry, annotation, image, notes)
        objects = {"bbox": corners, "label": np.array([self.labels[n] for n in names], np.int64)}
        if self.difficult:
            flags = geometry.place(annotation, stored, image.orientation).difficult
            objects["is_difficult"] = np.array(flags, np.bool_)
        return {"image": image.jpeg, "name": entry.name, "objects": objects}

    def counted(self, example: Example) -> list[int]:
        return list(map(int, example["objects"]["label"]))
