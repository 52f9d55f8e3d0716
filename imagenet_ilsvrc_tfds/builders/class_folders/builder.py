"""The `class_folders` builder: a user's own images, one folder per class."""

import logging
from pathlib import Path
from typing import ClassVar

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.class_folders import source as class_folders
from imagenet_ilsvrc_tfds.builders.class_folders.config import FoldersConfig
from imagenet_ilsvrc_tfds.builders.class_folders.recipe import FoldersRecipe
from imagenet_ilsvrc_tfds.engine import selection
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment

log = logging.getLogger(__name__)


class ClassFolders(Builder):
    """Images from one folder per class, upright, with optional augmented training copies."""

    PRESETS: ClassVar = {"default": FoldersConfig(name="default")}
    BUILDER_CONFIGS: ClassVar = list(PRESETS.values())
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds one folder of images per class."
    OWN_IMAGES = True

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "image": tfds.features.Image(encoding_format="jpeg"),
            "label": self._class_label(),
            "name": tfds.features.Text(),
        }
        return self.dataset_info_from_configs(
            description=ClassFolders.__doc__,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label"),
            metadata=tfds.core.MetadataDict(),
        )

    def _catalog(self, source: Source) -> Catalog:
        config = self.builder_config
        catalog = class_folders.read(source)
        splits = catalog.splits
        if len(splits) > 1:
            log.info("The source has its own splits, so test_fraction is not used.")
        elif config.test_fraction:
            counts = {
                name: min(size - 1, int(size * config.test_fraction + 0.5))
                for name, size in selection.class_sizes(splits["train"]).items()
            }
            test, splits["train"] = selection.take(splits["train"], counts, config.seed)
            if test:
                splits["test"] = test
            else:
                log.warning("No class has enough images to give one to test, so there is none.")
        # Only now, so that no variant of a test image reaches training.
        splits["train"] = [
            Entry(f"{entry.name}#{copy}", entry.label, entry.image, copy=copy) if copy else entry
            for entry in splits["train"]
            for copy in range(config.copies)
        ]
        return catalog

    def _recipe(self, labels: dict[str, int], scratch: Path | None) -> Recipe:
        config = self.builder_config
        treatment = Treatment(config.resize, config.quality, upright=True)
        augmentation = config.augmentation() if config.copies > 1 else None
        return FoldersRecipe(labels, treatment, augmentation, config.seed, scratch)
