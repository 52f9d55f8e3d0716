"""Which of a download's images go into which split. docs/papers.md gives the order of the steps."""

import math
from collections.abc import Collection, Container

import numpy as np

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import name_lists, sampling
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.sources.ilsvrc.options import IlsvrcOptions

_TEST_IMAGES_PER_CLASS = 50


def apply_blacklist(catalog: Catalog, blacklist: Container[int]) -> None:
    if catalog.metadata.get("made_up_names"):
        raise DatasetError(
            "The blacklist goes by the images' names, and this source has lost them. Give "
            "--config standard or --no-blacklist, or build from a download that has the names."
        )
    entries = catalog.splits["validation"]
    is_kept = [facts.validation_number(name) not in blacklist for name in entries.names()]
    catalog.splits["validation"] = entries[np.array(is_kept, bool)]


def select(catalog: Catalog, options: IlsvrcOptions, applied: Collection[str]) -> None:
    """The options named in `applied` have had their effect on the source already."""
    splits = catalog.splits
    # The test split comes out of the images that are not listed, so that the list stays whole.
    listed, spare = Entries.of([]), splits.get("train", Entries.of([]))
    if "images" in applied:
        listed, spare = spare, listed
    elif options.images:
        listed, spare = _listed(catalog, name_lists.given("images", options.images), options)
    sizes = spare.class_sizes()
    # A dataset of ours that serves as the source may bring its test split along.
    if "test" not in splits and (test_size := _test_size(options, len(sizes), len(spare))):
        splits["test"], spare = sampling.take(
            spare, sampling.quotas(sizes, test_size), options.seed
        )
    fraction = None if "fraction" in applied else options.fraction
    if train := listed or spare:
        if fraction or options.max_per_class:
            most = {}
            for wnid, size in train.class_sizes().items():
                share = max(1, math.floor(size * (fraction or 1) + 0.5))
                most[wnid] = min(share, options.max_per_class or size)
            train, _ = sampling.take(train, most, options.seed)
        splits["train"] = train
    if "exclude" not in applied:
        name_lists.exclude(catalog, options.exclude, is_ilsvrc=True)


def _listed(
    catalog: Catalog, names: Collection[str], options: IlsvrcOptions
) -> tuple[Entries, Entries]:
    """The training images that `images` names, and the others."""
    name_lists.require_real_names(catalog, "images")
    wanted = set(names)
    if options.classes:
        wanted = {n for n in wanted if n[:9] in catalog.classes or not facts.WNID.match(n)}
    train = catalog.splits.get("train", Entries.of([]))
    is_listed = train.are_named(wanted)
    listed = train[is_listed]
    if absent := sorted(wanted.difference(listed.names())):
        raise DatasetError(
            f"`images` has {len(absent):,} names that the source's train lacks:\n"
            f"{listing(absent)}\nComplete the source, or take them off the list."
        )
    if not listed:
        raise DatasetError("None of `images` is of one of `classes`. Change either.")
    return listed, train[~is_listed]


def _test_size(options: IlsvrcOptions, classes: int, images: int) -> int:
    if options.test_size is None:
        return min(_TEST_IMAGES_PER_CLASS * classes, images // 5)
    if options.test_size and options.test_size >= images:
        which = " outside `images`" if options.images else ""
        raise DatasetError(
            f"test_size is {options.test_size:,}, but there are only {images:,} training "
            f"images{which}. Lower it."
        )
    return options.test_size
