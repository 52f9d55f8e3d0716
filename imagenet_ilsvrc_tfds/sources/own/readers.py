"""From what a user's source states to the catalog: earlier labels, drawn splits, and copies."""

import collections
import logging
from collections.abc import Callable

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources import name_lists, sampling
from imagenet_ilsvrc_tfds.sources.own import (
    checks,
    class_folders,
    identical,
    labelled_boxes,
    like,
    readings,
)
from imagenet_ilsvrc_tfds.sources.own.contents import Listing
from imagenet_ilsvrc_tfds.sources.own.draft import Draft
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions, FoldersOptions, OwnOptions
from imagenet_ilsvrc_tfds.sources.own.recipes import BoxesRecipe, FoldersRecipe
from imagenet_ilsvrc_tfds.sources.reading import Earlier, Reader

log = logging.getLogger(__name__)

Splits = dict[str, Entries]


def read_folders(source: Source, options: FoldersOptions, earlier: Earlier | None) -> Catalog:
    draft = readings.settled(checks.checked_folders, Listing(source), options)
    _log_warnings(draft)
    catalog = class_folders.catalog(draft)
    del draft
    _divide(catalog, earlier, lambda new, known: carve_by_class(new, known, options))
    _note_identical(catalog, options, source)
    # After the division, so that no variant of a test image reaches training.
    if options.copies > 1 and "train" in catalog.splits:
        catalog.splits["train"] = _with_copies(catalog.splits["train"], options.copies)
    name_lists.exclude(catalog, options.exclude)
    return catalog


def read_boxes(source: Source, options: BoxesOptions, earlier: Earlier | None) -> Catalog:
    draft = readings.settled(checks.checked_boxes, Listing(source), options)
    _log_warnings(draft)
    catalog = labelled_boxes.catalog(draft)
    del draft
    _divide(catalog, earlier, lambda new, known: _cut_in_two(new, known, options))
    _note_identical(catalog, options, source)
    name_lists.exclude(catalog, options.exclude)
    if isinstance(options.label_map, dict):
        _require_ids(catalog, options.label_map)
    return catalog


def _log_warnings(draft: Draft) -> None:
    for warning in draft.contents.warnings:
        log.warning("%s", warning)


def _folders_recipe(catalog: Catalog, options: FoldersOptions) -> FoldersRecipe:
    augmentation = options.augmentation() if options.copies > 1 else None
    return FoldersRecipe(catalog.labels, options.treatment(), augmentation, options.seed)


def _boxes_recipe(catalog: Catalog, options: BoxesOptions) -> BoxesRecipe:
    return BoxesRecipe(catalog.labels, options.treatment(), options.difficult)


FOLDERS = Reader(read_folders, _folders_recipe, keeps_splits=True)
BOXES = Reader(read_boxes, _boxes_recipe, keeps_splits=True)


def _divide(
    catalog: Catalog, earlier: Earlier | None, draw: Callable[[Splits, Splits], Splits]
) -> None:
    """`draw` divides the new images, so that with the known ones they meet the fractions."""
    known: Splits = {}
    if earlier:
        like.keep_labels(catalog, earlier)
        known = like.take_known(catalog, earlier)
    own = list(catalog.splits)
    new = draw(catalog.splits, known)

    origins = catalog.metadata["origins"]
    if drawn := [split for split in new if new[split] and split not in own]:
        log.info("Picked at random: %s. --split NAME=PATH gives a split.", " and ".join(drawn))
        origins |= dict.fromkeys(drawn if len(own) > 1 else new, "a random division")
    for split in known:
        origins[split] = f"--like and {origins.get(split, 'no new images')}"
    catalog.splits = {}
    for split in known | new:
        if entries := Entries.joined(part[split] for part in (known, new) if split in part):
            catalog.splits[split] = entries


def carve_by_class(new: Splits, known: Splits, options: FoldersOptions) -> Splits:
    """Takes a share of each class out of train, and leaves it at least one image."""
    wanted = {"test": options.test_fraction, "validation": options.validation_fraction}
    if len(new) > 1:
        log.info("The source has its own splits, so test_fraction is not used.")
        wanted = {} if "validation" in new else {"validation": options.validation_fraction}
    carved = {split: _class_sizes(known, split) for split in wanted}
    left = _class_sizes(new, "train") + _class_sizes(known, "train")
    sizes = sum(carved.values(), left)
    for split, fraction in wanted.items():
        counts = {}
        for name, size in sizes.items():
            lacking = int(size * fraction + 0.5) - carved[split][name]
            counts[name] = max(0, min(left[name] - 1, lacking))
        new[split], new["train"] = sampling.take(new["train"], counts, options.seed)
        left -= _class_sizes(new, split)
        if fraction and not new[split] and not carved[split]:
            log.warning("No class has enough images to give one to %s, so there is none.", split)
    return new


def _class_sizes(splits: Splits, split: str) -> collections.Counter[str]:
    return collections.Counter(splits[split].class_sizes() if split in splits else {})


def _cut_in_two(new: Splits, known: Splits, options: BoxesOptions) -> Splits:
    if len(new) > 1:
        log.info("The source has its own splits, so train_fraction is not used.")
        return new
    entries = new["train"][sampling.ranked(new["train"].columns.name, options.seed)]
    total, trained = len(entries) + sum(map(len, known.values())), len(known.get("train", ()))
    cut = max(0, int(options.train_fraction * total) - trained)
    if not cut + trained:
        log.warning("train_fraction leaves no image for train, so there is no such split.")
    return {"train": entries[:cut], "validation": entries[cut:]}


def _note_identical(catalog: Catalog, options: OwnOptions, source: Source) -> None:
    excluded = set(map(str, options.exclude)) if isinstance(options.exclude, tuple) else set()
    catalog.notes += identical.find(catalog.splits, excluded, source.threads)


def _with_copies(train: Entries, copies: int) -> Entries:
    entries = []
    for entry in train:
        entries.append(entry)
        for copy in range(1, copies):
            entries.append(Entry(f"{entry.name}#{copy}", entry.label, entry.image, copy=copy))
    return Entries.of(entries)


def _require_ids(catalog: Catalog, label_map: dict[str, int]) -> None:
    ids = dict(zip(catalog.classes, catalog.class_ids or (), strict=True))
    for name, id_ in label_map.items():
        if ids[name] != id_:
            raise DatasetError(
                f"The label map gives {name!r} the id {id_}, but with --like it is "
                f"{ids[name]}. Correct the map, or leave it out."
            )
