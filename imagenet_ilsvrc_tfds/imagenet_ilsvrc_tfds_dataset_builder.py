"""The `imagenet_ilsvrc` builder. `tfds build` looks for this file's name."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, reader
from imagenet_ilsvrc_tfds.sources.ilsvrc.options import IlsvrcOptions


@dataclasses.dataclass(eq=False, kw_only=True)
class IlsvrcConfig(IlsvrcOptions, Config):
    """Options of `ImagenetIlsvrc`. See docs/options.md."""


_DEFAULT = IlsvrcConfig(
    name="default",
    description="Devkit labels, validation less the blacklist, test taken from train.",
)
_BBOXES = IlsvrcConfig(name="bboxes", description="As default, with bounding boxes.", bboxes=True)
_STANDARD = IlsvrcConfig(
    name="standard",
    description="Record for record the train and validation splits of imagenet2012.",
    label_order="wnid",
    blacklist=False,
    test_size=0,
    file_name=True,
)


class ImagenetIlsvrc(Builder):
    """ImageNet (ILSVRC 2012 to 2017), from the download in `manual_dir`."""

    READER = reader.READER
    PRESETS: ClassVar = {config.name: config for config in (_DEFAULT, _BBOXES, _STANDARD)}
    HOMEPAGE = "https://image-net.org/"
    # `tfds build` builds every entry of this list, at 140 GB each, so it has one.
    BUILDER_CONFIGS: ClassVar = [_DEFAULT]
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
