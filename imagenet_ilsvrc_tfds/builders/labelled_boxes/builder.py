"""The `labelled_boxes` builder: a user's own images with bounding boxes."""

import logging
from typing import ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.labelled_boxes import source as labelled_boxes
from imagenet_ilsvrc_tfds.builders.labelled_boxes.config import BoxesConfig
from imagenet_ilsvrc_tfds.builders.labelled_boxes.recipe import BoxesRecipe
from imagenet_ilsvrc_tfds.builders.like import Splits
from imagenet_ilsvrc_tfds.builders.own import OwnBuilder
from imagenet_ilsvrc_tfds.engine import selection
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import Source

log = logging.getLogger(__name__)


class LabelledBoxes(OwnBuilder):
    """Upright images with labelled bounding boxes, from a labelling tool's annotations."""

    PRESETS: ClassVar = {"default": BoxesConfig(name="default")}
    BUILDER_CONFIGS: ClassVar = list(PRESETS.values())
    MANUAL_DOWNLOAD_INSTRUCTIONS = (
        "manual_dir holds images and their Pascal VOC, RectLabel, LabelMe, COCO or YOLO files."
    )

    def _info(self) -> tfds.core.DatasetInfo:
        objects = {"bbox": tfds.features.BBoxFeature(), "label": self._class_label()}
        if self.builder_config.difficult:
            objects["is_difficult"] = np.bool_
        features = {
            "image": tfds.features.Image(encoding_format="jpeg"),
            "name": tfds.features.Text(),
            "objects": tfds.features.Sequence(objects),
        }
        return self.dataset_info_from_configs(
            description=LabelledBoxes.__doc__,
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
        )

    def _read(self, source: Source) -> Catalog:
        return labelled_boxes.read(source, self.builder_config)

    def _divide(self, new: Splits, known: Splits) -> Splits:
        config = self.builder_config
        if len(new) > 1:
            log.info("The source has its own splits, so train_fraction is not used.")
            return new
        entries = selection.ranked(new["train"], config.seed)
        total, trained = len(entries) + sum(map(len, known.values())), len(known.get("train", []))
        cut = max(0, int(config.train_fraction * total) - trained)
        if not cut + trained:
            log.warning("train_fraction leaves no image for train, so there is no such split.")
        return {"train": entries[:cut], "validation": entries[cut:]}

    def _catalog(self, source: Source) -> Catalog:
        catalog = super()._catalog(source)
        ids = dict(zip(catalog.classes, catalog.class_ids or (), strict=True))
        for name, id_ in (self.builder_config.label_map or {}).items():
            if ids[name] != id_:
                raise DatasetError(
                    f"The label map gives {name!r} the id {id_}, but with --like it is "
                    f"{ids[name]}. Mend the map, or leave it out."
                )
        return catalog

    def _recipe(self, labels: dict[str, int]) -> Recipe:
        return BoxesRecipe(labels, self._treatment(), self.builder_config.difficult)
