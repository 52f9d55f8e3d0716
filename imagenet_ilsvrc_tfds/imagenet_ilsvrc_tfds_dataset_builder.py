"""The `imagenet_ilsvrc` builder. `tfds build imagenet_ilsvrc_tfds` looks for this file's name."""

from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.ilsvrc import PRESETS
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, reader
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import IlsvrcCatalog, Request
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe


class ImagenetIlsvrc(Builder):
    """ImageNet (ILSVRC 2012 to 2017), from the download in `manual_dir`."""

    PRESETS = PRESETS
    HOMEPAGE = "https://image-net.org/"
    # `tfds build` builds every entry of this list, at 140 GB each, so it has one.
    BUILDER_CONFIGS: ClassVar = [PRESETS["default"]]
    MANUAL_DOWNLOAD_INSTRUCTIONS = """\
    Register at https://image-net.org, or accept the rules of Kaggle's ImageNet Object
    Localization Challenge or of Hugging Face's ILSVRC/imagenet-1k, and put the download into
    manual_dir as it is: the ILSVRC/ tree or its archive, Kaggle's zip, the two tars of 2012, or
    Hugging Face's files.
    """

    def _features(self) -> dict[str, Any]:
        config = self.builder_config
        wnids = list(config.classes or facts.official_wnids())
        features: dict[str, Any] = {
            "label": self._class_label(len(wnids), wnids if config.label_order == "wnid" else None),
            "name": tfds.features.Text(),
        }
        if config.file_name:
            features["file_name"] = tfds.features.Text()
        if config.real_labels:
            features["real_label"] = tfds.features.Sequence(np.int64)
        if config.bboxes:
            features["bboxes"] = tfds.features.Sequence(tfds.features.BBoxFeature())
        return features

    def catalog(self, source: Source) -> IlsvrcCatalog:
        return reader.read(Request(source, self.builder_config))

    def recipe(self, catalog: Any) -> Recipe:
        config, labels = self.builder_config, catalog.labels
        real_labels = catalog.real_labels_as_json() if config.real_labels else None
        return IlsvrcRecipe(
            labels, config.treatment(), config.bboxes, config.file_name, real_labels
        )
