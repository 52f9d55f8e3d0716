"""The options of `imagenet_eval`."""

import dataclasses
import os

from imagenet_ilsvrc_tfds.builders.config import Config, option
from imagenet_ilsvrc_tfds.builders.own import path_text
from imagenet_ilsvrc_tfds.errors import OptionError


@dataclasses.dataclass(eq=False, kw_only=True)
class EvalConfig(Config):
    """Options of `ImagenetEval`. See docs/papers.md."""

    label_order: str = option(
        "wnid",
        "wnid: tench is 0, as pretrained models expect. devkit: that of a devkit beside the source",
        choices=("devkit", "wnid"),
    )
    like: str | os.PathLike[str] | None = option(
        None, "take the classes and their labels from this built dataset", object
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.like = path_text("like", self.like)
        if self.like and self.label_order != "wnid":
            raise OptionError("Give label_order or like, not both.")
