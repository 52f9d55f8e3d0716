"""The options for a user's own images. See docs/own-images.md."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.boxes import label_map
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.images.augment import FILL_MODES, Augmentation
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.options import Option
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.options import SourceOptions, path_list, path_text
from imagenet_ilsvrc_tfds.sources.own import doubts, evidence, splits
from imagenet_ilsvrc_tfds.sources.own.annotations import FORMATS

_RESIZE_WITH_COPIES = 256


@dataclasses.dataclass(eq=False, kw_only=True)
class OwnOptions(SourceOptions):
    like: Annotated[
        str | os.PathLike[str] | None,
        Option(
            "keep this dataset's labels, and the split of each image that it has", metavar="DATASET"
        ),
    ] = None
    ignore: Annotated[
        str | Sequence[str] | None,
        Option(
            "files or folders of the source not to read; * matches anything",
            metavar="NAME",
            several=True,
            repeatable=True,
        ),
    ] = None
    split: Annotated[
        str | Sequence[str] | Mapping[str, Any] | None,
        Option(
            "a split's folder, list, table or annotation file; repeat it for each",
            metavar="NAME=PATH",
            repeatable=True,
        ),
    ] = None
    splits: Annotated[str, Option("which of the source's own splits count", evidence.WAYS)] = "auto"
    accept: Annotated[
        str | Sequence[str] | None,
        Option(
            "a doubt about the source that is groundless; a stop names it",
            doubts.ACCEPTABLE,
            repeatable=True,
        ),
    ] = None
    white_level: Annotated[
        float | None, Option("the sample that means white, in images of more than 8 bits")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.like = path_text("like", self.like)
        self.ignore = path_list("ignore", self.ignore) or None
        self.split = _split_list(self.split) or None
        self.stated_splits()
        self.accept = sorted(set(path_list("accept", self.accept))) or None
        for doubt in self.accept or ():
            if doubt not in doubts.ACCEPTABLE:
                expected = ", ".join(doubts.ACCEPTABLE)
                raise OptionError(f"accept has {doubt!r}; expected some of {expected}.")
        if self.white_level == 0:
            raise OptionError("white_level is 0; expected a number above 0, such as 4095.")

    def paths(self) -> dict[str, Any]:
        paths = super().paths()
        if self.like:
            paths["like"] = _absolute_if_on_disk(str(self.like))
        if self.split:
            stated = self.stated_splits().items()
            paths["split"] = [f"{split}={_absolute_if_on_disk(path)}" for path, split in stated]
        return paths

    def list_files(self) -> list[str]:
        """The files that options have read already, such as that of `exclude`."""
        return list(self._list_files.values())

    def accepts(self, doubt: str) -> bool:
        return doubt in (self.accept or ())

    def stated_splits(self) -> dict[str, str]:
        """The split of each path in `split`."""
        stated: dict[str, str] = {}
        for given in self.split or ():
            name, _, path = given.partition("=")
            split = splits.named(name) if splits.is_plain(name) else None
            if not path or split not in SPLITS or stated.setdefault(path, split) != split:
                raise OptionError(
                    f"split is {given!r}; expected train=, val= or test=, and a path of its own."
                )
        return stated

    def treatment(self) -> Treatment:
        return dataclasses.replace(super().treatment(), upright=True, white_level=self.white_level)


def _split_list(given: Any) -> list[str]:
    """`{"train": ["a", "b"]}` gives `["train=a", "train=b"]`."""
    if not isinstance(given, Mapping):
        return path_list("split", given)
    found = []
    for name, paths in given.items():
        for path in path_list("split", paths):
            found.append(f"{name}={path}")
    return found


@dataclasses.dataclass(eq=False, kw_only=True)
class FoldersOptions(OwnOptions):
    test_fraction: Annotated[
        float,
        Option("share of each class for test, unless there is a val/ or test/", within=(0, 0.99)),
    ] = 0.2
    validation_fraction: Annotated[
        float,
        Option("share of each class for validation, unless there is a val/", within=(0, 0.99)),
    ] = 0.0
    labels: Annotated[
        str | os.PathLike[str] | Sequence[str] | None,
        Option("a CSV or TSV file of each image's name and class", repeatable=True),
    ] = None
    label_column: Annotated[
        str | int | None, Option("the title or number of its column of classes", metavar="COLUMN")
    ] = None
    class_folders: Annotated[
        str | None,
        Option("which folders are the classes, where they lie in each other", ("outer", "inner")),
    ] = None
    copies: Annotated[
        int, Option("records per training image: itself and random variants", within=(1, 100_000))
    ] = 1
    rotation_range: Annotated[float, Option("degrees, either way", within=(0, 360))] = 0.0
    width_shift_range: Annotated[
        float, Option("a fraction of the width if below 1, else pixels")
    ] = 0.0
    height_shift_range: Annotated[
        float, Option("a fraction of the height if below 1, else pixels")
    ] = 0.0
    shear_range: Annotated[float, Option("degrees, either way", within=(0, 89))] = 0.0
    zoom_range: Annotated[
        float | Sequence[float],
        Option(
            "Z for 1-Z to 1+Z, or LOW HIGH; above 1 zooms out",
            metavar="X",
            parse=float,
            several=True,
        ),
    ] = 0.0
    channel_shift_range: Annotated[
        float, Option("levels added to all channels", within=(0, 255))
    ] = 0.0
    horizontal_flip: Annotated[bool, Option("mirror half of the variants left to right")] = False
    vertical_flip: Annotated[bool, Option("mirror half of the variants top to bottom")] = False
    fill_mode: Annotated[str, Option("what shows beyond the edges", FILL_MODES)] = "nearest"
    cval: Annotated[float, Option("the level for fill mode constant", within=(0, 255))] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        files = self.label_files()
        self.labels = files[0] if len(files) == 1 else files or None
        self.label_column = self.column
        if self.test_fraction + self.validation_fraction >= 1:
            raise OptionError("test_fraction and validation_fraction leave nothing for train.")
        self.zoom_range = _zoom_limits(self.zoom_range)
        still = Augmentation(fill_mode=self.fill_mode, cval=self.cval)
        if self.copies == 1 and self.augmentation() != Augmentation():
            raise OptionError("Augmentation needs copies (--copies) of 2 or more.")
        if self.copies > 1 and self.augmentation() == still:
            raise OptionError("The copies would all be alike. Add, say, --rotation-range 20.")
        if self.copies > 1 and self.resize is None:
            self.resize = _RESIZE_WITH_COPIES

    @property
    def column(self) -> str | None:
        return None if self.label_column is None else str(self.label_column)

    def paths(self) -> dict[str, Any]:
        paths = super().paths()
        if self.labels:
            paths["labels"] = list(map(_absolute_if_on_disk, self.label_files()))
        return paths

    def label_files(self) -> list[str]:
        return path_list("labels", self.labels)

    def augmentation(self) -> Augmentation:
        return Augmentation(
            **{f.name: getattr(self, f.name) for f in dataclasses.fields(Augmentation)}
        )


def _zoom_limits(given: float | Sequence[float]) -> tuple[float, float]:
    values = list(given) if isinstance(given, Sequence) else [given]
    if all(isinstance(value, int | float) for value in values):
        limits = [1 - values[0], 1 + values[0]] if len(values) == 1 else values
        if len(limits) == 2 and 0 < limits[0] <= limits[1] < math.inf:
            return float(limits[0]), float(limits[1])
    raise OptionError(
        f"zoom_range is {given!r}; expected one number from 0 to below 1, or low and high above 0."
    )


@dataclasses.dataclass(eq=False, kw_only=True)
class BoxesOptions(OwnOptions):
    train_fraction: Annotated[
        float, Option("share of the images for train, unless the source has splits", within=(0, 1))
    ] = 0.7
    annotations: Annotated[
        str | None, Option("the format to read, where there are several", FORMATS)
    ] = None
    label_map: Annotated[
        Mapping[str, int] | str | os.PathLike[str] | None,
        Option("a label_map.pbtxt that fixes the classes and their ids"),
    ] = None
    pair_by: Annotated[
        Literal["path", "name"], Option("what an image and its annotation have in common")
    ] = "path"
    crowds: Annotated[
        str | None,
        Option("what becomes of COCO's objects with `iscrowd` or `ignore`", ("keep", "drop")),
    ] = None
    yolo_rows: Annotated[
        str | None,
        Option("what YOLO's long rows are, if the numbers do not show it", ("polygons", "poses")),
    ] = None
    difficult: Annotated[bool, Option("keep VOC's flag, as the feature objects/is_difficult")] = (
        False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_crop()
        if isinstance(self.label_map, str | os.PathLike):
            self._list_files["label_map"] = storage.absolute(self.label_map)
        if self.label_map is not None:
            self.label_map = _class_ids(self.label_map)


def _class_ids(given: Mapping[str, int] | str | os.PathLike[str]) -> dict[str, int]:
    if isinstance(given, Mapping):
        where = "label_map"
    else:
        file = open_file(given)
        where, given = file.where, label_map.parse(text.read(file), file.where)
    ids = {pictures.clean_name(name, where).strip(): id_ for name, id_ in given.items()}
    numbered = all(isinstance(id_, int) and id_ >= 1 for id_ in ids.values())
    if not ids or "" in ids or not numbered or len(set(ids.values())) != len(given):
        raise DatasetError(f"{where}: each class needs a name and an id of its own, from 1.")
    return ids


def _absolute_if_on_disk(path: str) -> str:
    """Any other is a path within the source, or a dataset's name."""
    return os.path.abspath(path) if os.path.exists(path) else path
