"""The options that every builder has. Whatever changes the stored data is a field of a config."""

import dataclasses
import hashlib
import json
import math
import numbers
import re
from collections.abc import Collection
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.images.prepare import CROPS, Treatment
from imagenet_ilsvrc_tfds.sources import name_lists


def option(
    default: Any,
    about: str,
    kind: type | None = None,
    *,
    choices: Collection[str] | None = None,
    within: tuple[float, float] = (0, math.inf),
    nargs: str | None = None,
) -> Any:
    """A field of a config: this one description gives its check, its flag and its help.

    A field with `nargs`, or of kind `object`, takes several forms, and its config checks it.
    """
    details = {"about": about, "kind": kind or type(default), "choices": choices}
    return dataclasses.field(default=default, metadata=details | {"within": within, "nargs": nargs})


def list_option(about: str) -> Any:
    """A field that is given a file and holds its rows. The metadata has only their digest."""
    details = option(None, about, object).metadata | {"digested": True}
    return dataclasses.field(default=None, repr=False, metadata=details)


@dataclasses.dataclass(eq=False, kw_only=True)
class Config(tfds.core.BuilderConfig):
    name: str
    description: str | None = None
    seed: int = option(42, "picks the images of each split", within=(-math.inf, math.inf))
    stats: bool = option(True, "compute the RGB statistics of the training images")
    on_bad_image: str = option(
        "error", "what an unusable image does to the build", choices=("error", "skip")
    )
    resize: int | None = option(
        None, "shrink images so that the shorter side is at most this", int, within=(1, 65_500)
    )
    quality: int = option(90, "JPEG quality of shrunk and augmented images", within=(1, 100))
    crop: str | None = option(
        None,
        "make every image a square with the side of `resize`, by this recipe",
        str,
        choices=CROPS,
    )
    encoding: str = option("jpeg", "how a changed image is stored", choices=("jpeg", "png"))
    exclude: name_lists.Names | None = list_option("leave out the images named in this file")

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"\w[\w.-]*", self.name):
            raise OptionError(
                f"TFDS cannot load the name {self.name!r}. Use letters, digits, _, - and dots."
            )
        if self.version is not None:
            raise OptionError("A version names the stored format. Give a new name instead.")
        for field in self.option_fields():
            setattr(self, field.name, _checked(field, getattr(self, field.name)))
        if self.crop and not self.resize:
            raise OptionError("crop needs resize for the side of the square, such as --resize 256.")
        if self.crop and (getattr(self, "bboxes", False) or hasattr(self, "annotations")):
            raise OptionError("A crop would cut boxes off. Leave crop out, or do without boxes.")
        if name_lists.is_to_read(self.exclude):
            self.exclude = name_lists.read("exclude", self.exclude) or None

    @classmethod
    def option_fields(cls) -> list[dataclasses.Field[Any]]:
        return [field for field in dataclasses.fields(cls) if "about" in field.metadata]

    def treatment(self) -> Treatment:
        return Treatment(self.resize, self.quality, crop=self.crop, encoding=self.encoding)

    def idle_options(self) -> list[str]:
        """A sentence for each option that is set and would do nothing."""
        has_quality, is_png = self.quality != Config.quality, self.encoding == "png"
        idle = {
            "quality does nothing with encoding png, which loses nothing.": has_quality and is_png,
            "quality does nothing without resize.": has_quality and not self.resize,
            "Without resize, encoding png applies only to repaired images.": is_png
            and not self.resize,
        }
        return [sentence for sentence, holds in idle.items() if holds]

    def options(self) -> dict[str, Any]:
        """The options as the metadata stores them."""
        return {f.name: _stored(f, getattr(self, f.name)) for f in self.option_fields()}


def _stored(field: dataclasses.Field[Any], value: Any) -> Any:
    text = json.dumps(value)
    if "digested" not in field.metadata or not name_lists.is_to_read(value):
        return json.loads(text)
    return {"rows": len(value), "sha256": hashlib.sha256(text.encode()).hexdigest()}


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, choices = field.metadata["kind"], field.metadata["choices"]
    low, high = field.metadata["within"]
    if (value is None and field.default is None) or field.metadata["nargs"] or kind is object:
        return value
    if choices:
        valid, expected = value in tuple(choices), f"one of {', '.join(choices)}"
    elif kind is bool:
        valid, expected = isinstance(value, bool), "True or False"
    else:
        numeric = isinstance(value, numbers.Integral if kind is int else numbers.Real)
        valid = (
            numeric and not isinstance(value, bool) and low <= value <= high and value != math.inf
        )
        span = (
            "" if low == -math.inf else f" from {low}" + ("" if high == math.inf else f" to {high}")
        )
        expected = f"a {'whole ' if kind is int else ''}number{span}"
    if not valid:
        raise OptionError(f"{field.name} is {value!r}; expected {expected}.")
    return kind(value)
