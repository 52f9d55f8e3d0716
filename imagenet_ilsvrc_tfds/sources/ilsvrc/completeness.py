"""Refuses a real copy of ImageNet that lacks a part, as when it is half unpacked.

A copy is real if some class has all its training images. A split is real too if over a quarter of
it is there. Anything less is a sample, and builds as it is.
"""

import collections
from collections.abc import Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.errors import DatasetError, counted, listing
from imagenet_ilsvrc_tfds.files.blobs import MissingBlob
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Request

_SHOWN = 5
# Up to this share of a split may be named by its list and be missing. Those are unusable images,
# which the build names one by one, or skips if it is asked to.
_FEW_MISSING = 0.01


def require_whole(catalog: Catalog, download: Download, request: Request) -> None:
    options, earlier = request.options, download.earlier
    if options.allow_incomplete or not facts.are_official(catalog.classes):
        return
    if earlier and earlier.is_thinned:  # Its own counts tell nothing.
        if earlier.options.get("allow_incomplete"):
            raise DatasetError(
                f"{request.source.path} was built from an incomplete copy. Build from a whole one, "
                "or give --allow-incomplete."
            )
        return
    found = _found(catalog)
    found = {split: found[split] for split in _real_splits(found)}
    if not found:
        return
    if options.images and options.test_size == 0:  # Each image that it names is looked for.
        found.pop("train", None)

    expected = _expected(catalog, download)
    absent = {split: expected[split] - found[split] for split in found}
    # A corrected label moves a validation image to another class, so the total decides.
    if "validation" in found and found["validation"].total() >= expected["validation"].total():
        del absent["validation"]
    excused = facts.FACE_BLURRED_LACKS if download.is_face_blurred else 0
    if earlier:
        excused += sum(note.kind == "skipped" for note in earlier.notes)
    parts = []
    if sum(some.total() for some in absent.values()) > excused:
        parts += [_describe(split, some, expected[split]) for split, some in absent.items() if some]
    unlabelled = len(catalog.splits.get("unlabelled", ()))
    if 0 < unlabelled < facts.OFFICIAL_UNLABELLED:
        parts.append(f"It has {unlabelled:,} of the {facts.OFFICIAL_UNLABELLED:,} test images.\n")
    if not parts:
        return
    raise DatasetError(
        f"{request.source.path} is an incomplete copy of ImageNet.\n{''.join(parts)}"
        "Finish downloading or unpacking it. For a subset, name its whole classes with --classes "
        "(`classes`). To store it as it is, under a name of its own, give --allow-incomplete "
        "(`allow_incomplete`)."
    )


def _class_sizes(entries: Entries) -> collections.Counter[str]:
    is_missing = entries.are_held_by(MissingBlob)
    if is_missing.sum() > _FEW_MISSING * len(entries):
        entries = entries[~is_missing]
    return collections.Counter(entries.class_sizes())


def is_real(catalog: Catalog) -> bool:
    return facts.are_official(catalog.classes) and bool(_real_splits(_found(catalog)))


def _found(catalog: Catalog) -> dict[str, collections.Counter[str]]:
    splits = filter(catalog.splits.__contains__, facts.OFFICIAL_COUNTS)
    return {split: _class_sizes(catalog.splits[split]) for split in splits}


def _real_splits(found: Mapping[str, collections.Counter[str]]) -> list[str]:
    """A real train makes the whole copy real. A sample of it may lie beside all of validation."""
    large = []
    for split, sizes in found.items():
        if sizes.total() > facts.LARGEST_SAMPLE * facts.OFFICIAL_COUNTS[split]:
            large.append(split)
    has_real_train = "train" in large or facts.has_a_whole_class(found.get("train", {}))
    return list(found) if has_real_train else large


def _expected(catalog: Catalog, download: Download) -> dict[str, collections.Counter[str]]:
    earlier = download.earlier
    left_out = facts.blacklist() if earlier and earlier.options["blacklist"] else ()
    train = {wnid: facts.classes()[wnid].train_images for wnid in catalog.classes}
    validation = facts.validation_images(catalog.classes, left_out).values()
    return {"train": collections.Counter(train), "validation": collections.Counter(validation)}


def _describe(split: str, absent: collections.Counter[str], expected: Mapping[str, int]) -> str:
    names, lines = facts.readable_names(), []
    for wnid, count in sorted(absent.items()):
        has = f"{expected[wnid] - count:,} of {expected[wnid]:,}"
        lines.append(f"{wnid} ({names[wnid].partition(',')[0]}): {has}")
    return (
        f"{split} lacks {absent.total():,} of {sum(expected.values()):,} images, in "
        f"{counted(len(absent), 'class')}:\n{listing(lines, _SHOWN)}\n"
    )
