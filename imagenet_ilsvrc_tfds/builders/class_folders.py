"""The `class_folders` builder: a user's own images, with one class each."""

import dataclasses
from typing import ClassVar

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.sources.own import readers
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions


@dataclasses.dataclass(eq=False, kw_only=True)
class FoldersConfig(FoldersOptions, Config):
    """Options of `ClassFolders`. See docs/own-images.md."""


class ClassFolders(Builder):
    """Images from one folder per class, upright, with optional augmented training copies."""

    READER = readers.FOLDERS
    BUILDER_CONFIGS: ClassVar = [FoldersConfig(name="default")]
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds one folder of images per class."
