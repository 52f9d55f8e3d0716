"""The catalog of an ILSVRC download: train and validation, with their labels."""

import logging
import shlex

from imagenet_ilsvrc_tfds.builders.ilsvrc import box_files, devkit, kaggle, labels, layouts, splits
from imagenet_ilsvrc_tfds.builders.ilsvrc.config import IlsvrcConfig
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.folders import Source

log = logging.getLogger(__name__)


def read(source: Source, config: IlsvrcConfig) -> Catalog:
    label_order, blacklist = config.label_order, config.blacklist
    bboxes, classes = config.bboxes, config.classes
    download = layouts.locate(source)
    kit = devkit.read(download.places)
    _require_devkit(
        source,
        lacks_order=label_order == "devkit" and kit.classes is None,
        lacks_blacklist=blacklist and download.validation is not None and kit.blacklist is None,
    )
    table = kit.classes or _table_without_devkit(download)
    if unknown := sorted(set(classes or ()) - set(table)):
        raise DatasetError(f"`classes` has WNIDs that the class table lacks:\n{listing(unknown)}")
    order = list(table) if label_order == "devkit" else sorted(table)
    chosen = set(classes or table)
    catalog = Catalog(
        download.layout,
        {wnid: table[wnid] for wnid in order if wnid in chosen},
        splits={},
        archives=download.archives,
        unpack_bytes=download.unpack_bytes,
    )

    lists = download.lists.files() if download.lists else {}
    if download.train:
        catalog.splits["train"] = splits.read_train(
            download.train, lists.get("train_cls.txt"), table, chosen, source.threads, catalog.notes
        )
    if download.validation:
        entries = splits.read_validation(
            download.validation, lists.get("val.txt"), table, source.threads, catalog.notes
        )
        _label_validation(entries, kit, download, table)
        catalog.splits["validation"] = [entry for entry in entries if entry.label in chosen]
    catalog.found = {split: len(entries) for split, entries in catalog.splits.items()}
    if blacklist and kit.blacklist and "validation" in catalog.splits:
        catalog.splits["validation"] = [
            entry
            for entry in catalog.splits["validation"]
            if splits.number_of(entry.name) not in kit.blacklist
        ]
    _check_splits(
        catalog, source, whole=not classes and tuple(sorted(table)) == labels.official_wnids()
    )
    if classes and "train" in catalog.splits:
        untrained = chosen - {entry.label for entry in catalog.splits["train"]}
        if untrained:
            log.warning("These classes have no training image:\n%s", listing(sorted(untrained)))
    if bboxes or source.only_looking:
        box_files.attach(download, catalog.splits, source.threads)
    if bboxes:
        box_files.require_some(download, catalog.splits)
    return catalog


def _require_devkit(source: Source, *, lacks_order: bool, lacks_blacklist: bool) -> None:
    lacking = [
        row
        for lacks, row in [
            (lacks_order, ("the devkit's label order", "--label-order wnid", 'label_order="wnid"')),
            (lacks_blacklist, ("the validation blacklist", "--no-blacklist", "blacklist=False")),
        ]
        if lacks
    ]
    if not lacking:
        return
    what, flags, fields = zip(*lacking, strict=True)
    command = f"imagenet-ilsvrc build {shlex.quote(source.path)}"
    raise DatasetError(
        f"{source.path} lacks {' and '.join(what)}, which the options ask for.\n"
        "Do one of these, keeping any other flags that you gave:\n"
        "  1. Add the devkit of 2015 or later, unpacked or as its .tar.gz, beside the images.\n"
        '  2. Use the preset that fits pretrained models, "imagenet_ilsvrc/standard":\n'
        f"       {command} --config standard\n"
        f'  3. Do without, by IlsvrcConfig(name="mine", {", ".join(fields)}) or:\n'
        f"       {command} {' '.join(flags)}"
    )


def _table_without_devkit(download: layouts.Download) -> dict[str, str]:
    """All 1,000 classes, even if Kaggle's table was shortened, so that no label shifts."""
    readable = kaggle.readable_names(download.places)
    official = labels.official_wnids()
    wnids = official if set(readable) <= set(official) else sorted(readable)
    return {wnid: readable.get(wnid, wnid) for wnid in wnids}


def _label_validation(
    entries: list[Entry], kit: devkit.Devkit, download: layouts.Download, table: dict[str, str]
) -> None:
    """Joins by the number in the name. An image's folder must agree with the labels."""
    truth: dict[int, str] = {}
    if kit.validation is not None:
        truth = dict(enumerate(kit.validation, 1))
    else:
        if tuple(sorted(table)) == labels.official_wnids():
            truth = dict(enumerate(labels.official_validation_wnids(), 1))
        truth |= kaggle.validation_classes(download.places, table, truth)

    problems = []
    for entry in entries:
        number = splits.number_of(entry.name)
        wnid = truth.get(number, entry.label)
        if wnid is None:
            problems.append(f"{entry.image.where}: the ground truth has no line {number}")
        elif entry.label not in (None, wnid):
            problems.append(f"{entry.image.where}: in {entry.label}, but its class is {wnid}")
        entry.label = wnid
    if problems:
        raise DatasetError(
            f"Validation images without a certain label:\n{listing(sorted(problems))}\n"
            "Restore the devkit's ground truth, or move the images to the right folders."
        )


def _check_splits(catalog: Catalog, source: Source, *, whole: bool) -> None:
    for split, official in labels.OFFICIAL_COUNTS.items():
        if split not in catalog.splits:
            log.warning("%s has no %s images, so there is no such split.", source.path, split)
        elif not catalog.splits[split]:
            raise DatasetError(
                f"{source.path}: none of its {split} images is left by its list and the options "
                "(`classes`, `blacklist`). Add images, or change those."
            )
        elif whole and catalog.found[split] != official:
            found = catalog.found[split]
            log.warning("Found %s %s images; ILSVRC has %s.", f"{found:,}", split, f"{official:,}")
