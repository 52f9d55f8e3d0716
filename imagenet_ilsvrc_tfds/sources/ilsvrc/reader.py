"""The catalog of an ILSVRC download: its splits with their labels, and the verdict on it."""

import logging

from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.ilsvrc import (
    box_files,
    devkit,
    facts,
    image_folders,
    layouts,
    real_labels,
    rows,
    selection,
    verdict,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, IlsvrcCatalog, Request

log = logging.getLogger(__name__)


def read(request: Request) -> IlsvrcCatalog:
    download = layouts.locate(request)
    kit = devkit.read(download.metadata_folders)
    table = _class_table(download, kit)
    chosen = set(request.classes or table)
    if unknown := sorted(chosen - set(table)):
        raise DatasetError(f"`classes` has WNIDs that the class table lacks:\n{listing(unknown)}")
    order = list(table) if request.config.label_order == "devkit" else sorted(table)
    classes = {wnid: table[wnid] for wnid in order if wnid in chosen}
    catalog = IlsvrcCatalog(download.layout, classes, splits={}, archives=download.archives)

    (_read_parts if download.parts else _read_folders)(catalog, download, table, request)
    if entries := catalog.splits.get("validation"):
        _label_validation(entries, kit, download, table)
        catalog.splits["validation"] = [entry for entry in entries if entry.label in chosen]
    catalog.found = {split: len(entries) for split, entries in catalog.splits.items()}
    _judge(catalog, download)
    try:
        _apply_options(catalog, download, kit, request)
    except DatasetError as error:  # The source is sound, so `check` still shows what it holds.
        error.found = catalog.overview(facts.OFFICIAL_COUNTS)
        raise
    return catalog


def _class_table(download: Download, kit: devkit.Devkit) -> dict[str, str]:
    """Readable names by WNID, in the devkit's order. The source's own word comes before ours."""
    ours, earlier = facts.readable_names(), download.earlier
    own = earlier.classes if earlier else devkit.kaggle_names(download.metadata_folders)
    if earlier and earlier.options["label_order"] == "devkit":
        table = own
    elif kit.classes or not facts.are_official(own):
        table = kit.classes or own
    else:  # All 1,000, even if Kaggle's table was shortened, so that no label shifts.
        table = {wnid: own.get(wnid, wnid) for wnid in ours if wnid in own or not earlier}
    return {wnid: ours.get(wnid, name) if name == wnid else name for wnid, name in table.items()}


def _read_folders(
    catalog: IlsvrcCatalog, download: Download, table: dict[str, str], request: Request
) -> None:
    lists, source = download.lists.files() if download.lists else {}, request.source
    for split, kind in ("train", "train_cls"), ("validation", "val"), ("unlabelled", "test"):
        if folder := download.folders.get(split):
            listed = lists.get(f"{kind}.txt")
            images = image_folders.SplitFolder(folder, listed, table, source, catalog.notes)
            entries = images.train(catalog.classes) if split == "train" else images.numbered(kind)
            catalog.splits[split] = entries


def _read_parts(
    catalog: IlsvrcCatalog, download: Download, table: dict[str, str], request: Request
) -> None:
    listed = rows.read(download, sorted(table), set(catalog.classes), request.source)
    catalog.splits = {
        s: listed.splits[s] for s in SPLITS if s in listed.splits and request.wants(s)
    }
    catalog.real_labels = listed.real_labels
    if listed.has_made_up_names:
        catalog.metadata["made_up_names"] = True
        log.warning(
            "%s has lost ILSVRC's file names, so the images are named by file and row. Their "
            "labels cannot be checked, and a test split or subset differs from other sources'.",
            request.source.path,
        )


def _label_validation(
    entries: list[Entry], kit: devkit.Devkit, download: Download, table: dict[str, str]
) -> None:
    """Joins by the number in the name. The class that an image came with must agree."""
    truth: dict[int, str] = {}
    if kit.validation is not None and not download.earlier:
        truth = dict(enumerate(kit.validation, 1))
    elif not download.earlier:  # A dataset of ours was held against the ground truth when built.
        if tuple(sorted(table)) == facts.official_wnids():
            truth = dict(enumerate(facts.official_validation_wnids(), 1))
        truth |= devkit.kaggle_validation_classes(download.metadata_folders, table, truth)

    problems = []
    for entry in entries:
        if rows.is_made_up(entry.name):
            continue
        number = facts.validation_number(entry.name)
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


def _judge(catalog: Catalog, download: Download) -> None:
    """A dataset of ours passes on the verdict on its own source."""
    earlier = download.earlier
    if earlier and (stored := earlier.verdict):
        catalog.verdict = lambda sample: stored
    elif facts.are_official(catalog.classes) and not (earlier and earlier.is_thinned):
        left_out = facts.blacklist() if earlier and earlier.options["blacklist"] else ()
        has_names = not catalog.metadata.get("made_up_names")
        judged = verdict.judge(
            catalog.splits, catalog.classes, has_names=has_names, left_out=left_out
        )
        if "face-blurred" in download.layout:
            judged.warnings.append("This is the face-blurred release, whose images were altered.")
        catalog.verdict = judged


def _apply_options(
    catalog: IlsvrcCatalog, download: Download, kit: devkit.Devkit, request: Request
) -> None:
    config, earlier = request.config, download.earlier
    had = earlier.options if earlier else {}
    is_official = facts.are_official(catalog.classes)
    reorders = config.label_order == "devkit" and had.get("label_order") != "devkit"
    if reorders and not (kit.classes or is_official):
        raise _needs_devkit(
            request, "the devkit's label order", "--label-order wnid --no-blacklist"
        )
    if config.blacklist and catalog.splits.get("validation") and not had.get("blacklist"):
        if not (kit.blacklist or is_official):
            raise _needs_devkit(request, "the validation blacklist", "--no-blacklist")
        selection.apply_blacklist(catalog, kit.blacklist or facts.blacklist())
    _check_splits(catalog, request)
    if request.wants_boxes:
        box_files.attach(download, catalog.splits, request.source)
    if config.bboxes:
        box_files.require_some(download, catalog.splits)

    # An option that the source was built with has had its effect.
    applied = {name for name, value in config.options().items() if value and had.get(name) == value}
    if config.real_labels and "real_labels" not in applied:
        lists = name_lists.given("real_labels", config.real_labels)
        real_labels.attach(catalog, lists, is_subset=bool(config.classes))
    selection.select(catalog, config, applied)
    if earlier:
        catalog.notes += earlier.notes_for(catalog, with_boxes=config.bboxes)


def _needs_devkit(request: Request, what: str, flag: str) -> DatasetError:
    return DatasetError(
        f"{request.source.path} has other classes than ILSVRC's, and lacks {what} for them. "
        f"Add their devkit, or give {flag} or --config standard."
    )


def _check_splits(catalog: Catalog, request: Request) -> None:
    source, config = request
    if config.unlabelled_test:
        if not (count := len(catalog.splits.get("unlabelled", []))):
            raise DatasetError(
                f"{source.path} ({catalog.layout}) lacks ILSVRC's test images, which "
                "`unlabelled_test` asks for. They are in Data/CLS-LOC/test, "
                "ILSVRC2012_img_test.tar, and the test files of Hugging Face and imagenet2012. "
                "Add them, or leave the option out."
            )
        if catalog.verdict and count != facts.OFFICIAL_UNLABELLED:
            log.warning("Found %s test images; ILSVRC has 100,000.", f"{count:,}")
    for split in facts.OFFICIAL_COUNTS:
        if split not in catalog.splits:
            log.warning("%s has no %s images, so there is no such split.", source.path, split)
        elif not catalog.splits[split]:
            raise DatasetError(
                f"{source.path}: none of its {split} images is left by its list and the options "
                "(`classes`, `blacklist`). Add images, or change those."
            )
    if train := catalog.splits.get("train"):
        tested = {str(entry.label) for entry in catalog.splits.get("validation", [])}
        untrained = sorted(set(request.classes or tested) - {entry.label for entry in train})
        if untrained and config.classes:
            log.warning("These classes have no training image:\n%s", listing(untrained))
        elif untrained:
            log.warning(
                "Validation has %s classes that are never trained, as train has no image of them:"
                "\n%s\nFor a subset, name its classes with --classes (`classes`).",
                *(f"{len(untrained):,}", listing(untrained, 5)),
            )
