"""What the two builders of a user's own images share."""

import abc
import collections
import dataclasses
import logging
import os
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from imagenet_ilsvrc_tfds.builders import like
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config, option
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog
from imagenet_ilsvrc_tfds.errors import OptionError, in_short
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.own import evidence, identical, splits

log = logging.getLogger(__name__)


@dataclasses.dataclass(eq=False, kw_only=True)
class OwnConfig(Config):
    like: str | os.PathLike[str] | None = option(
        None, "keep this dataset's labels, and the split of each image that it has", object
    )
    ignore: str | Sequence[str] | None = option(
        None, "files or folders of the source not to read; * matches anything", str, nargs="+"
    )
    split: str | Sequence[str] | Mapping[str, Any] | None = option(
        None, "a split's folder, list, table or annotation file; repeat it for each", object
    )
    splits: str = option("auto", "which of the source's own splits count", choices=evidence.WAYS)
    white_level: float | None = option(
        None, "the sample that means white, in images of more than 8 bits", float
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.like = path_text("like", self.like)
        self.ignore = path_list("ignore", self.ignore) or None
        if isinstance(given := self.split, Mapping):
            given = [f"{name}={path}" for name in given for path in path_list("split", given[name])]
        self.split = path_list("split", given) or None
        self.stated_splits()
        if self.white_level == 0:
            raise OptionError("white_level is 0; expected a number above 0, such as 4095.")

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


def path_text(name: str, value: Any) -> str | None:
    if value is not None and not isinstance(value, str | os.PathLike):
        raise OptionError(f"{name} is {value!r}; expected a name or a path.")
    return None if value is None else str(os.fspath(value))


def path_list(name: str, value: Any) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [path_text(name, each) or "" for each in values if each is not None]


class OwnBuilder(Builder, skip_registration=True):  # type: ignore[call-arg]
    OWN_IMAGES = True

    @abc.abstractmethod
    def _read(self, source: Source) -> Catalog:
        """The source's own splits or, where it has none, every image in `train`."""

    @abc.abstractmethod
    def _divide(self, new: like.Splits, known: like.Splits) -> like.Splits:
        """Splits `new["train"]`, so that new and known images together meet the fractions."""

    def catalog(self, source: Source) -> Catalog:
        catalog = self._read(source)
        spellings = collections.defaultdict(list)
        for name in catalog.classes:
            spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(name)
        if alike := [" and ".join(map(repr, some)) for some in spellings.values() if some[1:]]:
            log.warning("These are taken for different classes: %s.", in_short(alike, 5))
        known: like.Splits = {}
        if earlier := self._like_dataset():
            like.keep_labels(catalog, earlier)
            known = like.take_known(catalog, earlier)
        own = list(catalog.splits)
        new = self._divide(catalog.splits, known)
        origins = catalog.metadata["origins"]
        if drawn := [split for split in new if new[split] and split not in own]:
            log.info("Picked at random: %s. --split NAME=PATH gives a split.", " and ".join(drawn))
            origins |= dict.fromkeys(drawn if own[1:] else new, "a random division")
        origins |= {split: f"--like and {origins.get(split, 'no new images')}" for split in known}
        merged = {split: known.get(split, []) + new.get(split, []) for split in known | new}
        catalog.splits = {split: entries for split, entries in merged.items() if entries}
        excluded = set(self.builder_config.exclude or ())
        catalog.notes += identical.find(catalog.splits, excluded, source.threads)
        self._add_copies(catalog)
        name_lists.exclude(catalog, self.builder_config.exclude)
        return catalog

    def _add_copies(self, catalog: Catalog) -> None:
        """Comes after the division, so that no variant of a test image reaches training."""

    def _like_dataset(self) -> Dataset | None:
        """The dataset that --like names, unless it is this one and is not yet built."""
        given = self.builder_config.like
        if given is None or (
            given == f"{self.name}/{self.builder_config.name}" and not self.is_prepared()
        ):
            return None
        return Dataset(given, self.data_dir_root)
