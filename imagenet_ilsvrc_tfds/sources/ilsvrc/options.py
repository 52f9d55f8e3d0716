"""The options for reading ImageNet. See docs/options.md."""

import dataclasses
import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.options import Option
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.ilsvrc import real_labels as real
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID
from imagenet_ilsvrc_tfds.sources.ilsvrc.source_orders import ORDERS
from imagenet_ilsvrc_tfds.sources.options import (
    AllowIncomplete,
    LabelOrder,
    ListOption,
    SourceOptions,
)

# Hugging Face appends the WNID to a name.
_STEM = re.compile(r"\b(n\d{8}_\d+|ILSVRC2012_(?:val|test)_\d{8})(?:_n\d{8})?\b")


@dataclasses.dataclass(eq=False, kw_only=True)
class IlsvrcOptions(SourceOptions):
    label_order: LabelOrder = "devkit"
    blacklist: Annotated[
        bool, Option("leave out the validation images that the devkit blacklists")
    ] = True
    test_size: Annotated[
        int | None,
        Option("images moved from train to test (default: 50 per class, at most a fifth)"),
    ] = None
    bboxes: Annotated[bool, Option("add the bboxes feature")] = False
    file_name: Annotated[bool, Option("repeat name as file_name, which imagenet2012 has")] = False
    classes: Annotated[
        Sequence[str] | str | os.PathLike[str] | None,
        Option("keep only these WNIDs, or those in this file", metavar="NAME", several=True),
    ] = None
    max_per_class: Annotated[
        int | None,
        Option("keep at most this many training images per class", within=(1, math.inf)),
    ] = None
    unlabelled_test: Annotated[
        bool, Option("add ILSVRC's own test images as the split unlabelled, with label -1")
    ] = False
    images: Annotated[
        name_lists.Names | None, ListOption("train on only the images named in this file")
    ] = dataclasses.field(default=None, repr=False)
    real_labels: Annotated[
        real.Rows | str | os.PathLike[str] | None,
        ListOption("ReaL's real.json: add the feature real_label"),
    ] = dataclasses.field(default=None, repr=False)
    fraction: Annotated[
        float | None, Option("keep this share of each class of train", within=(1e-6, 1))
    ] = None
    allow_incomplete: AllowIncomplete = False
    edited_devkit: Annotated[
        bool, Option("use a devkit's validation labels or blacklist that differ from ILSVRC's")
    ] = False
    source_labels: Annotated[
        str | None,
        Option(
            "the order of the source's own label numbers (default: as it says, or wnid)", ORDERS
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bboxes:
            self.refuse_crop()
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
    stored = set()
    for name in names:
        stems = _STEM.findall(name)
        stored.add(f"{stems[0]}.JPEG" if len(stems) == 1 else name)
    return tuple(sorted(stored))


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
