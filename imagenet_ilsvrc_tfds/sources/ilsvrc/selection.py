"""Which of a download's images go into which split. docs/papers.md gives the order of the steps."""

import math
from collections.abc import Collection, Container
from typing import TYPE_CHECKING

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import name_lists, sampling
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

if TYPE_CHECKING:
    from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import IlsvrcConfig

_TEST_IMAGES_PER_CLASS = 50


def apply_blacklist(catalog: Catalog, blacklist: Container[int]) -> None:
    if catalog.metadata.get("made_up_names"):
        raise DatasetError(
            "The blacklist goes by the images' names, and this source has lost them. Give "
            "--config standard or --no-blacklist, or build from a download that has the names."
        )
    entries = catalog.splits["validation"]
    kept = [entry for entry in entries if facts.validation_number(entry.name) not in blacklist]
    catalog.splits["validation"] = kept


def select(catalog: Catalog, config: "IlsvrcConfig", applied: Collection[str]) -> None:
    """The options named in `applied` have had their effect on the source already."""
    splits = catalog.splits
    # The test split comes out of the images that are not listed, so that the list stays whole.
    listed, spare = [], splits.get("train", [])
    if "images" in applied:
        listed, spare = spare, []
    elif config.images:
        listed, spare = _listed(catalog, name_lists.given("images", config.images), config)
    sizes = sampling.class_sizes(spare)
    # A dataset of ours that serves as the source may bring its test split along.
    if "test" not in splits and (test_size := _test_size(config, len(sizes), len(spare))):
        splits["test"], spare = sampling.take(spare, sampling.quotas(sizes, test_size), config.seed)
    fraction = None if "fraction" in applied else config.fraction
    if train := listed or spare:
        if fraction or config.max_per_class:
            most = {
                wnid: min(
                    max(1, math.floor(size * (fraction or 1) + 0.5)), config.max_per_class or size
                )
                for wnid, size in sampling.class_sizes(train).items()
            }
            train, _ = sampling.take(train, most, config.seed)
        splits["train"] = train
    if "exclude" not in applied:
        name_lists.exclude(catalog, config.exclude)


def _listed(
    catalog: Catalog, names: Collection[str], config: "IlsvrcConfig"
) -> tuple[list[Entry], list[Entry]]:
    """The training images that `images` names, and the others."""
    name_lists.require_real_names(catalog, "images")
    wanted = set(names)
    if config.classes:
        wanted = {n for n in wanted if n[:9] in catalog.classes or not facts.WNID.match(n)}
    train = catalog.splits.get("train", [])
    listed = [entry for entry in train if entry.name in wanted]
    if absent := sorted(wanted - {entry.name for entry in listed}):
        raise DatasetError(
            f"`images` has {len(absent):,} names that the source's train lacks:\n"
            f"{listing(absent)}\nComplete the source, or take them off the list."
        )
    if not listed:
        raise DatasetError("None of `images` is of one of `classes`. Change either.")
    return listed, [entry for entry in train if entry.name not in wanted]


def _test_size(config: "IlsvrcConfig", classes: int, images: int) -> int:
    if config.test_size is None:
        return min(_TEST_IMAGES_PER_CLASS * classes, images // 5)
    if config.test_size and config.test_size >= images:
        which = " outside `images`" if config.images else ""
        raise DatasetError(
            f"test_size is {config.test_size:,}, but there are only {images:,} training "
            f"images{which}. Lower it."
        )
    return config.test_size
