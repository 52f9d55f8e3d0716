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
    def example(self, entry: Entry, notes: list[Note]) -> Example:
        assert isinstance(entry.boxes, geometry.Annotation)
        image, size = self._image(entry, notes), entry.boxes.size
        if entry.boxes.shapes and geometry.lies_across(size, image.source_size, image.orientation):
            raise BadFile(
                "its annotation is of {:g}x{:g}, but it is {}x{} and has no EXIF to turn it by; "
                "turn it, or mend the annotation".format(*size, *image.source_size)
            )
        names, corners = place(entry, entry.boxes, image, notes)
        labels = np.array([self.labels[name] for name in names], np.int64)
        return {
            "image": image.jpeg,
            "name": entry.name,
            "objects": {"bbox": corners, "label": labels},
        }

    def counted(self, example: Example) -> list[int]:
        return list(map(int, example["objects"]["label"]))
