"""Refuses a real copy of ImageNet that lacks a part, as when it is half unpacked.

A copy is real if some class has all its training images. A split is real too if over a quarter of
it is there. Anything less is a sample, and builds as it is. All classes of the source count in
that, but only the chosen ones must be whole.
"""

import collections
from collections.abc import Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.errors import DatasetError, counted, in_short, listing
from imagenet_ilsvrc_tfds.files.blobs import MissingBlob
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.sources.ilsvrc.catalog import IlsvrcCatalog
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, SourceQuery

_SHOWN = 5
# Up to this share of a split may be named by its list and be missing. Those are unusable images,
# which the build names one by one, or skips if it is asked to.
_FEW_MISSING = 0.01
# Converters drop the boxes that have no area, so up to this share of the images may lose theirs.
_FEW_WITHOUT_BOXES = 0.01
_AS_IT_IS = (
    "To store it as it is, under a name of its own, give --allow-incomplete (`allow_incomplete`)."
)


def real_splits(splits: Mapping[str, Entries]) -> list[str]:
    """A real train makes the whole copy real. A sample of it may lie beside all of validation."""
    sizes, large = {}, []
    for split, official in facts.OFFICIAL_COUNTS.items():
        if split in splits:
            sizes[split] = _class_sizes(splits[split])
            if sizes[split].total() > facts.LARGEST_SAMPLE * official:
                large.append(split)
    has_real_train = "train" in large or facts.has_a_whole_class(sizes.get("train", {}))
    return list(sizes) if has_real_train else large


def require_whole(catalog: IlsvrcCatalog, download: Download, query: SourceQuery) -> None:
    options, earlier = query.options, download.earlier
    if options.allow_incomplete:
        return
    # What is left of a real copy may look like a sample.
    if earlier and earlier.options.get("allow_incomplete") and not catalog.real_splits:
        raise DatasetError(
            f"{query.source.path} was built from an incomplete copy. Build from a whole one, "
            "or give --allow-incomplete."
        )
    if catalog.real_splits and (lacks := _absent_images(catalog, download, query)):
        raise DatasetError(
            f"{query.source.path} is an incomplete copy of ImageNet.\n{''.join(lacks)}"
            "Finish downloading or unpacking it. For a subset, name its whole classes with "
            f"--classes (`classes`). {_AS_IT_IS}"
        )
    if not (earlier and earlier.is_thinned):
        _require_chosen_classes(catalog, query)


def _absent_images(catalog: IlsvrcCatalog, download: Download, query: SourceQuery) -> list[str]:
    """A paragraph for each real split that lacks images."""
    found = {split: _class_sizes(catalog.splits[split]) for split in catalog.real_splits}
    if query.options.images and query.options.test_size == 0:
        found.pop("train", None)  # Each image that the list names is looked for.

    expected = _expected(catalog, download)
    absent = {split: expected[split] - found[split] for split in found}
    # A corrected label moves a validation image to another class, so the total decides.
    if "validation" in found and found["validation"].total() >= expected["validation"].total():
        del absent["validation"]
    excused = facts.FACE_BLURRED_LACKS if download.is_face_blurred else 0
    if download.earlier:
        excused += sum(note.kind == "skipped" for note in download.earlier.notes)
    lacks = []
    if sum(some.total() for some in absent.values()) > excused:
        lacks += [_describe(split, some, expected[split]) for split, some in absent.items() if some]
    unlabelled = len(catalog.splits.get("unlabelled", ()))
    if 0 < unlabelled < facts.OFFICIAL_UNLABELLED:
        lacks.append(f"It has {unlabelled:,} of the {facts.OFFICIAL_UNLABELLED:,} test images.\n")
    return lacks


def _require_chosen_classes(catalog: Catalog, query: SourceQuery) -> None:
    """Even a sample must have some image of each class that is asked for by name."""
    split = "train" if "train" in catalog.splits else "validation"
    if empty := sorted(set(query.classes) - catalog.splits[split].class_sizes().keys()):
        raise DatasetError(
            f"{query.source.path} has no {split} image of {in_short(empty)}. Add their images, or "
            f"take them out of --classes (`classes`). {_AS_IT_IS}"
        )


def require_whole_boxes(catalog: IlsvrcCatalog, download: Download, query: SourceQuery) -> None:
    """ILSVRC has boxes for every validation image, and for some images of every class of train."""
    if query.options.allow_incomplete:
        return
    lacks = []
    for split in catalog.real_splits:
        entries = catalog.splits[split]
        with_boxes = entries[entries.have_boxes()]
        expected = len(entries)
        if split == "train":
            if bare := sorted(entries.class_sizes().keys() - with_boxes.class_sizes().keys()):
                lacks.append(
                    f"train has no boxes in {counted(len(bare), 'class')}: {in_short(bare)}"
                )
                continue
            if len(entries) < (1 - _FEW_MISSING) * facts.OFFICIAL_COUNTS["train"]:
                continue  # Only the total of all classes is known.
            expected = facts.TRAIN_BOX_FILES
        is_exact = split == "validation" and not download.parts
        if len(with_boxes) < (expected if is_exact else (1 - _FEW_WITHOUT_BOXES) * expected):
            lacks.append(f"{split} has boxes for {len(with_boxes):,} images, not {expected:,}")
    if lacks:
        raise DatasetError(
            f"{query.source.path} has only a part of ImageNet's boxes:\n{listing(lacks)}\n"
            f"Finish unpacking the annotations, or turn `bboxes` off. {_AS_IT_IS}"
        )


def _class_sizes(entries: Entries) -> collections.Counter[str]:
    is_missing = entries.are_held_by(MissingBlob)
    if is_missing.sum() > _FEW_MISSING * len(entries):
        entries = entries[~is_missing]
    return collections.Counter(entries.class_sizes())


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
