"""What the two builders of a user's own images share."""

import abc
import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from imagenet_ilsvrc_tfds.builders import like
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config, option
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.own import twins


@dataclasses.dataclass(eq=False, kw_only=True)
class OwnConfig(Config):
    like: str | os.PathLike[str] | None = option(
        None, "keep this dataset's labels, and the split of each image that it has", object
    )
    ignore: str | Sequence[str] | None = option(
        None, "files or folders of the source not to read; * matches anything", str, nargs="+"
    )
    white_level: float | None = option(
        None, "the sample that means white, in images of more than 8 bits", float
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.like = path_text("like", self.like)
        patterns = [self.ignore] if isinstance(self.ignore, str) else self.ignore or ()
        self.ignore = [path_text("ignore", pattern) or "" for pattern in patterns] or None
        if self.white_level == 0:
            raise OptionError("white_level is 0; expected a number above 0, such as 4095.")

    def treatment(self) -> Treatment:
        return dataclasses.replace(super().treatment(), upright=True, white_level=self.white_level)


def path_text(name: str, value: Any) -> str | None:
    if value is not None and not isinstance(value, str | os.PathLike):
        raise OptionError(f"{name} is {value!r}; expected a name or a path.")
    return None if value is None else str(os.fspath(value))


class OwnBuilder(Builder, skip_registration=True):  # type: ignore[call-arg]
    OWN_IMAGES = True

    @abc.abstractmethod
    def _read(self, source: Source) -> Catalog:
        """The source's own splits or, where it has none, every image in `train`."""

    @abc.abstractmethod
    def _divide(self, new: like.Splits, known: like.Splits) -> like.Splits:
        """Shares out `new["train"]`, so as to give the fractions along with the known images."""

    def catalog(self, source: Source) -> Catalog:
        catalog = self._read(source)
        known: like.Splits = {}
        if earlier := self._earlier():
            like.keep_labels(catalog, earlier)
            known = like.take_known(catalog, earlier)
        new = self._divide(catalog.splits, known)
        splits = {split: known.get(split, []) + new.get(split, []) for split in known | new}
        catalog.splits = {split: entries for split, entries in splits.items() if entries}
        excluded = set(self.builder_config.exclude or ())
        catalog.notes += twins.find(catalog.splits, excluded, source.threads)
        self._add_copies(catalog)
        name_lists.exclude(catalog, self.builder_config.exclude)
        return catalog

    def _add_copies(self, catalog: Catalog) -> None:
        """Comes after the division, so that no variant of a test image reaches training."""

    def _earlier(self) -> Dataset | None:
        """A dataset that is to be like itself has nothing to keep the first time."""
        given = self.builder_config.like
        if given is None or (
            given == f"{self.name}/{self.builder_config.name}" and not self.is_prepared()
        ):
            return None
        return Dataset(given, self.data_dir_root)
