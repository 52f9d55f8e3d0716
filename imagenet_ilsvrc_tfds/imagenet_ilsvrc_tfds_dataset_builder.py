"""The `imagenet_ilsvrc` builder. `tfds build imagenet_ilsvrc_tfds` looks for this file's name."""

from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.ilsvrc import PRESETS
from imagenet_ilsvrc_tfds.engine import selection
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, reader, real_labels
from imagenet_ilsvrc_tfds.sources.ilsvrc.image_folders import WNID
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe

_TEST_IMAGES_PER_CLASS = 50


class ImagenetIlsvrc(Builder):
    """ImageNet (ILSVRC 2012 to 2017), from the download in `manual_dir`."""

    PRESETS = PRESETS
    # `tfds build` builds every entry of this list, at 140 GB each, so it has one.
    BUILDER_CONFIGS: ClassVar = [PRESETS["default"]]
    MANUAL_DOWNLOAD_INSTRUCTIONS = """\
    Register at https://image-net.org, or accept the rules of Kaggle's ImageNet Object
    Localization Challenge, and put the download into manual_dir as it is: the ILSVRC/ tree or
    its archive, Kaggle's zip, or ILSVRC2012_img_train.tar and ILSVRC2012_img_val.tar. Every
    preset but `standard` also needs the devkit of 2015 or later.
    """

    def _info(self) -> tfds.core.DatasetInfo:
        config = self.builder_config
        wnids = list(config.classes or facts.official_wnids())
        features: dict[str, Any] = {
            "image": tfds.features.Image(encoding_format="jpeg"),
            "label": self._class_label(len(wnids), wnids if config.label_order == "wnid" else None),
            "name": tfds.features.Text(),
        }
        if config.file_name:
            features["file_name"] = tfds.features.Text()
        if config.real_labels:
            features["real_label"] = tfds.features.Sequence(np.int64)
        if config.bboxes:
            features["bboxes"] = tfds.features.Sequence(tfds.features.BBoxFeature())
        return self.dataset_info_from_configs(
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label"),
            homepage="https://image-net.org/",
            metadata=tfds.core.MetadataDict(),
        )

    def catalog(self, source: Source) -> Catalog:
        config = self.builder_config
        catalog = reader.read(source, config)
        if config.real_labels:
            real_labels.check(config.real_labels, catalog, subset=bool(config.classes))
        splits = catalog.splits
        # The test split comes out of the images that are not listed, so that the list stays whole.
        listed, spare = self._listed(catalog) if config.images else ([], splits.get("train", []))
        sizes = selection.class_sizes(spare)
        # A dataset of ours that serves as the source may bring its test split along.
        if "test" not in splits and (test_size := self._test_size(len(sizes), len(spare))):
            quotas = selection.quotas(sizes, test_size)
            splits["test"], spare = selection.take(spare, quotas, config.seed)
        if train := listed or spare:
            if config.max_per_class:
                most = dict.fromkeys(catalog.classes, config.max_per_class)
                train, _ = selection.take(train, most, config.seed)
            splits["train"] = train
        return catalog

    def _listed(self, catalog: Catalog) -> tuple[list[Entry], list[Entry]]:
        """The training images that `images` names, and the others."""
        config = self.builder_config
        name_lists.require_real_names(catalog, "images")
        wanted = set(config.images)
        if config.classes:
            wanted = {n for n in wanted if n[:9] in catalog.classes or not WNID.match(n)}
        train = catalog.splits.get("train", [])
        listed = [entry for entry in train if entry.name in wanted]
        if absent := sorted(wanted - {entry.name for entry in listed}):
            raise DatasetError(
                f"`images` has {len(absent):,} names that the source's train lacks:\n"
                f"{listing(absent)}\nComplete the source, or take them off the list."
            )
        if not listed:
            raise DatasetError("None of `images` is of one of `classes`. Change either.")
        return listed, [entry for entry in train if entry.name not in wanted]

    def _test_size(self, classes: int, images: int) -> int:
        size: int | None = self.builder_config.test_size
        if size is None:
            return min(_TEST_IMAGES_PER_CLASS * classes, images // 5)
        if size and size >= images:
            which = " outside `images`" if self.builder_config.images else ""
            raise DatasetError(
                f"test_size is {size:,}, but there are only {images:,} training images{which}. "
                "Lower it."
            )
        return size

    def recipe(self, labels: dict[str, int]) -> Recipe:
        config = self.builder_config
        treatment = Treatment(config.resize, config.quality)
        real = real_labels.relabelled(config.real_labels, labels) if config.real_labels else None
        return IlsvrcRecipe(labels, treatment, config.bboxes, config.file_name, real)
