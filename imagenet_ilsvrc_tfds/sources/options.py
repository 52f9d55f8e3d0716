"""Whatever changes the stored data is a field of a source's options."""

import dataclasses
import hashlib
import json
import math
import os
from typing import Annotated, Any, Literal

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.images.prepare import CROPS, Treatment
from imagenet_ilsvrc_tfds.options import Option, declared
from imagenet_ilsvrc_tfds.sources import name_lists


@dataclasses.dataclass(frozen=True)
class ListOption(Option):
    """It is given a file, and holds its rows. The metadata has only their number and digest."""


_ANY_NUMBER = -math.inf, math.inf
AllowIncomplete = Annotated[bool, Option("build from a real copy that lacks a part")]
LabelOrder = Annotated[
    Literal["devkit", "wnid"],
    Option("devkit: kit fox is 0. wnid: tench is 0, as pretrained models expect"),
]


@dataclasses.dataclass(eq=False, kw_only=True)
class Options:
    """What a build needs of any kind of options."""

    def __post_init__(self) -> None:
        self._list_files: dict[str, str] = {}
        for each in declared(type(self)):
            value = each.checked(getattr(self, each.name))
            setattr(self, each.name, value)
            if isinstance(each.option, ListOption) and isinstance(value, str | os.PathLike):
                self._list_files[each.name] = storage.absolute(value)

    @property
    def skips_bad_images(self) -> bool:
        return False

    @property
    def wants_rgb_means(self) -> bool:
        return False

    def idle_options(self) -> list[str]:
        """A sentence for each option that is set and would do nothing."""
        return []

    def paths(self) -> dict[str, Any]:
        """The options that name files, as a command that is run in any folder must give them."""
        return dict(self._list_files)

    def options(self) -> dict[str, Any]:
        """The options as the metadata stores them."""
        stored = {}
        for each in declared(type(self)):
            value = getattr(self, each.name)
            text = json.dumps(value)
            if isinstance(each.option, ListOption) and name_lists.is_to_read(value):
                digest = hashlib.sha256(text.encode()).hexdigest()
                stored[each.name] = {"rows": len(value), "sha256": digest}
            else:
                stored[each.name] = json.loads(text)
        return stored


@dataclasses.dataclass(eq=False, kw_only=True)
class SourceOptions(Options):
    """Those of every dataset of images."""

    seed: Annotated[int, Option("picks the images of each split", within=_ANY_NUMBER)] = 42
    stats: Annotated[bool, Option("compute the RGB statistics of the training images")] = True
    on_bad_image: Annotated[
        Literal["error", "skip"], Option("what an unusable image does to the build")
    ] = "error"
    resize: Annotated[
        int | None,
        Option("shrink images so that the shorter side is at most this", within=(1, 65_500)),
    ] = None
    quality: Annotated[
        int, Option("JPEG quality of shrunk and augmented images", within=(1, 100))
    ] = 90
    crop: Annotated[
        str | None,
        Option("make every image a square with the side of `resize`, by this recipe", CROPS),
    ] = None
    encoding: Annotated[Literal["jpeg", "png"], Option("how a changed image is stored")] = "jpeg"
    exclude: Annotated[
        name_lists.Names | None, ListOption("leave out the images named in this file")
    ] = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop and not self.resize:
            raise OptionError("crop needs resize for the side of the square, such as --resize 256.")
        if name_lists.is_to_read(self.exclude):
            self.exclude = name_lists.read("exclude", self.exclude) or None

    def refuse_crop(self) -> None:
        """For a dataset with boxes."""
        if self.crop:
            raise OptionError("A crop would cut boxes off. Leave crop out, or do without boxes.")

    def treatment(self) -> Treatment:
        return Treatment(self.resize, self.quality, crop=self.crop, encoding=self.encoding)

    def idle_options(self) -> list[str]:
        sentences = []
        if self.quality != SourceOptions.quality and self.encoding == "png":
            sentences.append("quality does nothing with encoding png, which loses nothing.")
        if self.quality != SourceOptions.quality and not self.resize:
            sentences.append("quality does nothing without resize.")
        if self.encoding == "png" and not self.resize:
            sentences.append("Without resize, encoding png applies only to repaired images.")
        return sentences

    @property
    def skips_bad_images(self) -> bool:
        return self.on_bad_image == "skip"

    @property
    def wants_rgb_means(self) -> bool:
        return self.stats


def path_text(name: str, value: Any) -> str | None:
    if value is not None and not isinstance(value, str | os.PathLike):
        raise OptionError(f"{name} is {value!r}; expected a name or a path.")
    return None if value is None else str(os.fspath(value))


def path_list(name: str, value: Any) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [path_text(name, each) or "" for each in values if each is not None]
