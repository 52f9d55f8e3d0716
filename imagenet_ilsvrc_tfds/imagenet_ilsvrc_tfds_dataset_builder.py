"""The `imagenet_ilsvrc` builder and its options. `tfds build` looks for this file's name."""

import dataclasses
import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config, list_option, option
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import Source, open_file
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, reader
from imagenet_ilsvrc_tfds.sources.ilsvrc import real_labels as real
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import IlsvrcCatalog, Request
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe

# Hugging Face appends the WNID to a name.
_STEM = re.compile(r"\b(n\d{8}_\d+|ILSVRC2012_(?:val|test)_\d{8})(?:_n\d{8})?\b")


@dataclasses.dataclass(eq=False, kw_only=True)
class IlsvrcConfig(Config):
    """Options of `ImagenetIlsvrc`. See docs/options.md."""

    label_order: str = option(
        "devkit",
        "devkit: kit fox is 0. wnid: tench is 0, as pretrained models expect",
        choices=("devkit", "wnid"),
    )
    blacklist: bool = option(True, "leave out the validation images that the devkit blacklists")
    test_size: int | None = option(
        None, "images moved from train to test (default: 50 per class, at most a fifth)", int
    )
    bboxes: bool = option(False, "add the bboxes feature")
    file_name: bool = option(False, "repeat name as file_name, which imagenet2012 has")
    classes: Sequence[str] | str | os.PathLike[str] | None = option(
        None, "keep only these WNIDs, or those in this file", str, nargs="+"
    )
    max_per_class: int | None = option(
        None, "keep at most this many training images per class", int, within=(1, math.inf)
    )
    unlabelled_test: bool = option(
        False, "add ILSVRC's own test images as the split unlabelled, with label -1"
    )
    images: name_lists.Names | None = list_option("train on only the images named in this file")
    real_labels: real.Rows | str | os.PathLike[str] | None = list_option(
        "ReaL's real.json: add the feature real_label"
    )
    fraction: float | None = option(
        None, "keep this share of each class of train", float, within=(1e-6, 1)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classes is not None:
            self.classes = _wnids(self.classes)
        if name_lists.is_to_read(self.exclude):
            self.exclude = _as_stored(name_lists.read("exclude", self.exclude))
        if name_lists.is_to_read(self.images):
            self.images = _as_stored(name_lists.read("images", self.images))
            if not self.images:
                raise OptionError("images is empty. Name some, or leave it out for all images.")
        if name_lists.is_to_read(self.real_labels):
            self.real_labels = real.read(self.real_labels)


def _as_stored(names: Iterable[str]) -> tuple[str, ...]:
    """ILSVRC's names are unique, so folders, suffixes and further columns say nothing."""
    stems = ((name, _STEM.findall(name)) for name in names)
    return tuple(sorted({f"{found[0]}.JPEG" if len(found) == 1 else name for name, found in stems}))


def _wnids(given: Iterable[str] | os.PathLike[str]) -> tuple[str, ...]:
    """Sorted, as a file's place and a list's order change nothing in the dataset."""
    wnids: set[str] = set()
    for item in [given] if isinstance(given, str | os.PathLike) else given:
        item = os.fspath(item) if isinstance(item, os.PathLike) else str(item)
        words = item.replace(",", " ").split()
        if all(map(WNID.fullmatch, words)):
            wnids.update(words)
            continue
        if not os.path.isfile(os.path.expanduser(item)):
            raise OptionError(
                f"classes: {item!r} is neither a WNID, such as n01440764, nor a file."
            )
        file = open_file(item)
        for number, line in text.lines(file):
            if line.startswith("#"):
                continue
            if not (found := WNID.findall(line)):
                raise text.line_error(file, number, f"found {line[:80]!r}, expected a WNID")
            wnids.update(found)
    if not wnids:
        raise OptionError("classes is empty. Name some WNIDs, or leave it out for all classes.")
    return tuple(sorted(wnids))


PRESETS = {
    config.name: config
    for config in [
        IlsvrcConfig(
            name="default",
            description="Devkit labels, validation less the blacklist, test taken from train.",
        ),
        IlsvrcConfig(name="bboxes", description="As default, with bounding boxes.", bboxes=True),
        IlsvrcConfig(
            name="standard",
            description="Record for record the train and validation splits of imagenet2012.",
            label_order="wnid",
            blacklist=False,
            test_size=0,
            file_name=True,
        ),
    ]
}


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
