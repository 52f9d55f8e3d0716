"""The `imagenet_eval` builder."""

import dataclasses
from typing import ClassVar

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.sources.ilsvrc import eval_set


@dataclasses.dataclass(eq=False, kw_only=True)
class EvalConfig(eval_set.EvalOptions, Config):
    """Options of `ImagenetEval`. See docs/papers.md."""


class ImagenetEval(Builder):
    """A test set in ImageNet's classes, such as ImageNet-V2, -A, -R or -Sketch."""

    READER = eval_set.READER
    BUILDER_CONFIGS: ClassVar = [EvalConfig(name="default")]
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds a folder per class, named by WNID or number."
