"""The `labelled_boxes` builder: a user's own images with bounding boxes."""

import logging
from pathlib import Path
from typing import ClassVar

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.labelled_boxes import source as labelled_boxes
from imagenet_ilsvrc_tfds.builders.labelled_boxes.config import BoxesConfig
from imagenet_ilsvrc_tfds.builders.labelled_boxes.recipe import BoxesRecipe
from imagenet_ilsvrc_tfds.engine import selection
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment

log = logging.getLogger(__name__)


class LabelledBoxes(Builder):
    """Upright images with labelled bounding boxes, from a labelling tool's annotations."""

    PRESETS: ClassVar = {"default": BoxesConfig(name="default")}
    BUILDER_CONFIGS: ClassVar = list(PRESETS.values())
    MANUAL_DOWNLOAD_INSTRUCTIONS = (
        "manual_dir holds images and their Pascal VOC, RectLabel, LabelMe or COCO annotations."
    )
    OWN_IMAGES = True

    def _info(self) -> tfds.core.DatasetInfo:
        objects = {"bbox": tfds.features.BBoxFeature(), "label": self._class_label()}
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

    def _catalog(self, source: Source) -> Catalog:
        config = self.builder_config
        catalog = labelled_boxes.read(
            source, annotations=config.annotations, label_map=config.label_map
        )
        if len(catalog.splits) > 1:
            log.info("The source has its own splits, so train_fraction is not used.")
            return catalog
        entries = selection.ranked(catalog.splits["train"], config.seed)
        cut = int(config.train_fraction * len(entries))
        splits = {"train": entries[:cut], "validation": entries[cut:]}
        catalog.splits = {split: part for split, part in splits.items() if part}
        if not cut:
            log.warning("train_fraction leaves no image for train, so there is no such split.")
        return catalog

    def _recipe(self, labels: dict[str, int], scratch: Path | None) -> Recipe:
        config = self.builder_config
        return BoxesRecipe(labels, Treatment(config.resize, config.quality, upright=True))
