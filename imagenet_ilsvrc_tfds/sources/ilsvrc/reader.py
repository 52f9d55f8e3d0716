"""The catalog of an ILSVRC download: its splits, with their labels."""

import logging
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources.ilsvrc import (
    box_files,
    devkit,
    facts,
    image_folders,
    kaggle,
    layouts,
    rows,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Request

if TYPE_CHECKING:
    from imagenet_ilsvrc_tfds.builders.ilsvrc import IlsvrcConfig

log = logging.getLogger(__name__)


def read(source: Source, config: "IlsvrcConfig") -> Catalog:
    request = Request(source, config)
    download = layouts.locate(request)
    kit = _devkit(download)
    _require_devkit(request, kit, has_validation=download.has("validation"))
    table = kit.classes or _table_without_devkit(download)
    chosen = set(cast(Sequence[str], config.classes or table))  # The config has read its file.
    if unknown := sorted(chosen - set(table)):
        raise DatasetError(f"`classes` has WNIDs that the class table lacks:\n{listing(unknown)}")
    order = list(table) if config.label_order == "devkit" else sorted(table)
    catalog = Catalog(
        download.layout,
        {wnid: table[wnid] for wnid in order if wnid in chosen},
        splits={},
        notes=download.earlier.notes if download.earlier else [],
        archives=download.archives,
    )
    (_read_parts if download.parts else _read_folders)(catalog, download, table, request)

    if entries := catalog.splits.get("validation"):
        _require_devkit(request, kit, has_validation=True)
        _label_validation(entries, kit, download, table)
        catalog.splits["validation"] = [entry for entry in entries if entry.label in chosen]
    catalog.found = {split: len(entries) for split, entries in catalog.splits.items()}
    if config.blacklist and kit.blacklist and entries:
        catalog.splits["validation"] = _less(kit.blacklist, catalog.splits["validation"], source)
    whole = not (config.classes or download.earlier) and _is_official(table)
    _check_splits(catalog, request, whole=whole)
    _warn_of_untrained(catalog, named=bool(config.classes))
    if request.wants_boxes:
        box_files.attach(download, catalog.splits, source)
    if config.bboxes:
        box_files.require_some(download, catalog.splits)
    return catalog


def _read_folders(
    catalog: Catalog, download: Download, table: dict[str, str], request: Request
) -> None:
    lists, source = download.lists.files() if download.lists else {}, request.source
    if train := download.folders.get("train"):
        catalog.splits["train"] = image_folders.read_train(
            train, lists.get("train_cls.txt"), table, catalog.classes, source, catalog.notes
        )
    for split, kind in ("validation", "val"), ("unlabelled", "test"):
        if folder := download.folders.get(split):
            catalog.splits[split] = image_folders.read_numbered(
                kind, folder, lists.get(f"{kind}.txt"), table, source, catalog.notes
            )


def _read_parts(
    catalog: Catalog, download: Download, table: dict[str, str], request: Request
) -> None:
    source = request.source
    found, made_up = rows.read(download.parts, sorted(table), set(catalog.classes), source)
    catalog.splits = {
        split: found[split] for split in SPLITS if split in found and request.wants(split)
    }
    if made_up:
        catalog.metadata["made_up_names"] = True
        log.warning(
            "%s has lost ILSVRC's file names, so the images are named by file and row. Their "
            "labels cannot be checked, and a test split or subset differs from other sources'.",
            source.path,
        )


def _devkit(download: Download) -> devkit.Devkit:
    """A dataset of ours stands in for the devkit that it was built with."""
    kit = devkit.read(download.places)
    if earlier := download.earlier:
        kit.classes = earlier.classes if earlier.in_devkit_order else kit.classes
        kit.blacklist = frozenset() if earlier.blacklisted else kit.blacklist
        kit.validation = []  # Its labels were held against the ground truth then.
    return kit


def _require_devkit(request: Request, kit: devkit.Devkit, *, has_validation: bool) -> None:
    source, config = request
    lacks_order = config.label_order == "devkit" and kit.classes is None
    lacks_blacklist = config.blacklist and has_validation and kit.blacklist is None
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


def _table_without_devkit(download: Download) -> dict[str, str]:
    """All 1,000 classes, even if Kaggle's table was shortened, so that no label shifts."""
    if download.earlier:
        return download.earlier.classes
    readable = kaggle.readable_names(download.places)
    official = facts.official_wnids()
    wnids = official if set(readable) <= set(official) else sorted(readable)
    return {wnid: readable.get(wnid, wnid) for wnid in wnids}


def _label_validation(
    entries: list[Entry], kit: devkit.Devkit, download: Download, table: dict[str, str]
) -> None:
    """Joins by the number in the name. The class that an image came with must agree."""
    truth: dict[int, str] = {}
    if kit.validation is not None:
        truth = dict(enumerate(kit.validation, 1))
    else:
        if _is_official(table):
            truth = dict(enumerate(facts.official_validation_wnids(), 1))
        truth |= kaggle.validation_classes(download.places, table, truth)

    problems = []
    for entry in entries:
        if rows.is_made_up(entry.name):
            continue
        number = image_folders.number_of(entry.name)
        wnid = truth.get(number, entry.label)
        if wnid is None:
            problems.append(f"{entry.image.where}: the ground truth has no line {number}")
        elif entry.label not in (None, wnid):
            said = "labelled" if download.parts else "in"
            problems.append(f"{entry.image.where}: {said} {entry.label}, but its class is {wnid}")
        entry.label = wnid
    if problems:
        remedy = "download them again" if download.parts else "move the images to the right folders"
        raise DatasetError(
            f"Validation images without a certain label:\n{listing(sorted(problems))}\n"
            f"Restore the devkit's ground truth, or {remedy}."
        )


def _less(blacklist: frozenset[int], entries: list[Entry], source: Source) -> list[Entry]:
    if any(rows.is_made_up(entry.name) for entry in entries):
        raise DatasetError(
            f"The blacklist goes by the images' names, and {source.path} has lost them. "
            "Give --no-blacklist (blacklist=False), or build from a download that has the names."
        )
    return [entry for entry in entries if image_folders.number_of(entry.name) not in blacklist]


def _is_official(table: dict[str, str]) -> bool:
    return tuple(sorted(table)) == facts.official_wnids()


def _warn_of_untrained(catalog: Catalog, *, named: bool) -> None:
    """Classes that the user named, or else those that validation would test."""
    if "train" not in catalog.splits:
        return
    expected = catalog.classes if named else {e.label for e in catalog.splits.get("validation", [])}
    untrained = sorted(map(str, set(expected) - {e.label for e in catalog.splits["train"]}))
    if untrained and named:
        log.warning("These classes have no training image:\n%s", listing(untrained))
    elif untrained:
        log.warning(
            "Validation has %s classes that are never trained, as train has no image of them:\n%s\n"
            "For a subset, name its classes with --classes (`classes`).",
            *(f"{len(untrained):,}", listing(untrained, 5)),
        )


def _check_splits(catalog: Catalog, request: Request, *, whole: bool) -> None:
    source, config = request
    if config.unlabelled_test:
        if not (count := len(catalog.splits.get("unlabelled", []))):
            raise DatasetError(
                f"{source.path} ({catalog.layout}) lacks ILSVRC's test images, which "
                "`unlabelled_test` asks for. They are in Data/CLS-LOC/test, "
                "ILSVRC2012_img_test.tar, and the test files of Hugging Face and imagenet2012. "
                "Add them, or leave the option out."
            )
        if whole and count != facts.OFFICIAL_UNLABELLED:
            log.warning("Found %s test images; ILSVRC has 100,000.", f"{count:,}")
    for split, official in facts.OFFICIAL_COUNTS.items():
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
