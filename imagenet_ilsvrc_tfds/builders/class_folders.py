"""The `class_folders` builder and its options: a user's own images, with one class each."""

import dataclasses
import logging
import math
import os
from collections.abc import Sequence
from typing import ClassVar

from imagenet_ilsvrc_tfds.builders.config import option
from imagenet_ilsvrc_tfds.builders.like import Splits
from imagenet_ilsvrc_tfds.builders.own import OwnBuilder, OwnConfig, path_list
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.augment import FILL_MODES, Augmentation
from imagenet_ilsvrc_tfds.sources import sampling
from imagenet_ilsvrc_tfds.sources.own import class_folders
from imagenet_ilsvrc_tfds.sources.own.recipes import FoldersRecipe

log = logging.getLogger(__name__)

_RESIZE_WITH_COPIES = 256


@dataclasses.dataclass(eq=False, kw_only=True)
class FoldersConfig(OwnConfig):
    """Options of `ClassFolders`. See docs/own-images.md."""

    test_fraction: float = option(
        0.2, "share of each class for test, unless there is a val/ or test/", within=(0, 0.99)
    )
    validation_fraction: float = option(
        0.0, "share of each class for validation, unless there is a val/", within=(0, 0.99)
    )
    labels: str | os.PathLike[str] | Sequence[str] | None = option(
        None, "a CSV or TSV file of each image's name and class", object
    )
    label_column: str | None = option(None, "the title or number of its column of classes", object)
    copies: int = option(
        1, "records per training image: itself and random variants", within=(1, 100_000)
    )
    rotation_range: float = option(0.0, "degrees, either way", within=(0, 360))
    width_shift_range: float = option(0.0, "a fraction of the width if below 1, else pixels")
    height_shift_range: float = option(0.0, "a fraction of the height if below 1, else pixels")
    shear_range: float = option(0.0, "degrees, either way", within=(0, 89))
    zoom_range: float | Sequence[float] = option(
        0.0, "Z for 1-Z to 1+Z, or LOW HIGH; above 1 zooms out", nargs="+"
    )
    channel_shift_range: float = option(0.0, "levels added to all channels", within=(0, 255))
    horizontal_flip: bool = option(False, "mirror half of the variants left to right")
    vertical_flip: bool = option(False, "mirror half of the variants top to bottom")
    fill_mode: str = option("nearest", "what shows beyond the edges", choices=FILL_MODES)
    cval: float = option(0.0, "the level for fill mode constant", within=(0, 255))

    def __post_init__(self) -> None:
        super().__post_init__()
        files = self.label_files()
        self.labels = files[0] if len(files) == 1 else files or None
        self.label_column = None if self.label_column is None else str(self.label_column)
        if self.test_fraction + self.validation_fraction >= 1:
            raise OptionError("test_fraction and validation_fraction leave nothing for train.")
        self.zoom_range = _zoom_limits(self.zoom_range)
        still = Augmentation(fill_mode=self.fill_mode, cval=self.cval)
        if self.copies == 1 and self.augmentation() != Augmentation():
            raise OptionError("Augmentation needs copies (--copies) of 2 or more.")
        if self.copies > 1 and self.augmentation() == still:
            raise OptionError("The copies would all be alike. Add, say, --rotation-range 20.")
        if self.copies > 1 and self.resize is None:
            self.resize = _RESIZE_WITH_COPIES

    def label_files(self) -> list[str]:
        return path_list("labels", self.labels)

    def augmentation(self) -> Augmentation:
        return Augmentation(
            **{f.name: getattr(self, f.name) for f in dataclasses.fields(Augmentation)}
        )


def _zoom_limits(given: float | Sequence[float]) -> tuple[float, float]:
    values = list(given) if isinstance(given, Sequence) else [given]
    if all(isinstance(value, int | float) for value in values):
        limits = [1 - values[0], 1 + values[0]] if len(values) == 1 else values
        if len(limits) == 2 and 0 < limits[0] <= limits[1] < math.inf:
            return float(limits[0]), float(limits[1])
    raise OptionError(
        f"zoom_range is {given!r}; expected one number from 0 to below 1, or low and high above 0."
    )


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
        carved = {split: sampling.class_sizes(known.get(split, [])) for split in wanted}
        left = sampling.class_sizes(new["train"] + known.get("train", []))
        sizes = sum(carved.values(), left)
        for split, fraction in wanted.items():
            counts = {
                name: max(0, min(left[name] - 1, int(size * fraction + 0.5) - carved[split][name]))
                for name, size in sizes.items()
            }
            new[split], new["train"] = sampling.take(new["train"], counts, config.seed)
            left -= sampling.class_sizes(new[split])
            if fraction and not new[split] and not carved[split]:
                log.warning(
                    "No class has enough images to give one to %s, so there is none.", split
                )
        return new

    def _add_copies(self, catalog: Catalog) -> None:
        if train := catalog.splits.get("train"):
            catalog.splits["train"] = [
                Entry(f"{e.name}#{copy}", e.label, e.image, copy=copy) if copy else e
                for e in train
                for copy in range(self.builder_config.copies)
            ]

    def recipe(self, catalog: Catalog) -> Recipe:
        config = self.builder_config
        augmentation = config.augmentation() if config.copies > 1 else None
        return FoldersRecipe(catalog.labels, config.treatment(), augmentation, config.seed)
