"""The `class_folders` builder: a user's own images, one folder per class."""

import logging
from typing import ClassVar

from imagenet_ilsvrc_tfds.builders.class_folders import source as class_folders
from imagenet_ilsvrc_tfds.builders.class_folders.config import FoldersConfig
from imagenet_ilsvrc_tfds.builders.class_folders.recipe import FoldersRecipe
from imagenet_ilsvrc_tfds.builders.like import Splits
from imagenet_ilsvrc_tfds.builders.own import OwnBuilder
from imagenet_ilsvrc_tfds.engine import selection
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.files.folders import Source

log = logging.getLogger(__name__)


class ClassFolders(OwnBuilder):
    """Images from one folder per class, upright, with optional augmented training copies."""

    PRESETS: ClassVar = {"default": FoldersConfig(name="default")}
    BUILDER_CONFIGS: ClassVar = list(PRESETS.values())
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds one folder of images per class."

    def _read(self, source: Source) -> Catalog:
        return class_folders.read(source, self.builder_config)

    def _divide(self, new: Splits, known: Splits) -> Splits:
        config = self.builder_config
        wanted = {"test": config.test_fraction, "validation": config.validation_fraction}
        if len(new) > 1:
            log.info("The source has its own splits, so test_fraction is not used.")
            wanted = {} if "validation" in new else {"validation": config.validation_fraction}
        carved = {split: selection.class_sizes(known.get(split, [])) for split in wanted}
        left = selection.class_sizes(new["train"] + known.get("train", []))
        sizes = sum(carved.values(), left)
        for split, fraction in wanted.items():
            counts = {
                name: max(0, min(left[name] - 1, int(size * fraction + 0.5) - carved[split][name]))
                for name, size in sizes.items()
            }
            new[split], new["train"] = selection.take(new["train"], counts, config.seed)
            left -= selection.class_sizes(new[split])
            if fraction and not new[split] and not carved[split]:
                log.warning(
                    "No class has enough images to give one to %s, so there is none.", split
                )
        return new

    def _catalog(self, source: Source) -> Catalog:
        catalog = super()._catalog(source)
        # Only now, so that no variant of a test image reaches training.
        if train := catalog.splits.get("train"):
            catalog.splits["train"] = [
                Entry(f"{e.name}#{copy}", e.label, e.image, copy=copy) if copy else e
                for e in train
                for copy in range(self.builder_config.copies)
            ]
        return catalog

    def _recipe(self, labels: dict[str, int]) -> Recipe:
        config = self.builder_config
        augmentation = config.augmentation() if config.copies > 1 else None
        return FoldersRecipe(labels, self._treatment(), augmentation, config.seed)
