"""The `labelled_boxes` builder: a user's own images with bounding boxes."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.sources.own import readers
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions


@dataclasses.dataclass(eq=False, kw_only=True)
class BoxesConfig(BoxesOptions, Config):
    """Options of `LabelledBoxes`. See docs/own-images.md."""


class LabelledBoxes(Builder):
    """Upright images with labelled bounding boxes, from a labelling tool's annotations."""

    READER = readers.BOXES
    BUILDER_CONFIGS: ClassVar = [BoxesConfig(name="default")]
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds images and their annotation files."

    def _features(self) -> dict[str, Any]:
        objects = {"bbox": tfds.features.BBoxFeature(), "label": self._class_label()}
        if self.builder_config.difficult:
            objects["is_difficult"] = np.bool_
        return {"name": tfds.features.Text(), "objects": tfds.features.Sequence(objects)}
