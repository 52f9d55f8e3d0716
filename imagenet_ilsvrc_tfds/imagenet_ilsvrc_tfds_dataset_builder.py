"""The `imagenet_ilsvrc` builder. `tfds build imagenet_ilsvrc_tfds` looks for this file's name."""

from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.ilsvrc import labels, reader
from imagenet_ilsvrc_tfds.builders.ilsvrc.config import PRESETS
from imagenet_ilsvrc_tfds.builders.ilsvrc.recipe import IlsvrcRecipe
from imagenet_ilsvrc_tfds.engine import selection
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment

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
        wnids = list(config.classes or labels.official_wnids())
        features: dict[str, Any] = {
            "image": tfds.features.Image(encoding_format="jpeg"),
            "label": self._class_label(len(wnids), wnids if config.label_order == "wnid" else None),
            "name": tfds.features.Text(),
        }
        if config.file_name:
            features["file_name"] = tfds.features.Text()
        if config.bboxes:
            features["bboxes"] = tfds.features.Sequence(tfds.features.BBoxFeature())
        return self.dataset_info_from_configs(
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label"),
            homepage="https://image-net.org/",
            metadata=tfds.core.MetadataDict(),
        )

    def _catalog(self, source: Source) -> Catalog:
        config = self.builder_config
        catalog = reader.read(source, config)
        splits = catalog.splits
        sizes = selection.class_sizes(splits.get("train", []))
        if test_size := self._test_size(len(sizes), sum(sizes.values())):
            quotas = selection.quotas(sizes, test_size)
            splits["test"], splits["train"] = selection.take(splits["train"], quotas, config.seed)
        if config.max_per_class and sizes:
            most = dict.fromkeys(sizes, config.max_per_class)
            splits["train"], _ = selection.take(splits["train"], most, config.seed)
        return catalog

    def _test_size(self, classes: int, images: int) -> int:
        size: int | None = self.builder_config.test_size
        if size is None:
            return min(_TEST_IMAGES_PER_CLASS * classes, images // 5)
        if size and size >= images:
            raise DatasetError(
                f"test_size is {size:,}, but there are only {images:,} training images. Lower it."
            )
        return size

    def _recipe(self, labels: dict[str, int], scratch: Path | None) -> Recipe:
        config = self.builder_config
        treatment = Treatment(config.resize, config.quality)
        return IlsvrcRecipe(labels, treatment, config.bboxes, config.file_name)
