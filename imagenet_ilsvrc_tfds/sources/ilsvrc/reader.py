"""The catalog of an ILSVRC download: its splits with their labels, and the verdict on it."""

import logging

from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources import name_lists, reading
from imagenet_ilsvrc_tfds.sources.ilsvrc import (
    box_files,
    completeness,
    devkit,
    facts,
    image_folders,
    label_check,
    layouts,
    real_labels,
    rows,
    selection,
    unread,
    verdict,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.catalog import IlsvrcCatalog
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Losses, NoDownload, SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.options import IlsvrcOptions
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe

log = logging.getLogger(__name__)

_KINDS_AND_LISTS = {
    "train": ("train", "train_cls.txt"),
    "validation": ("val", "val.txt"),
    "unlabelled": ("test", "test.txt"),
}


def read(source: Source, options: IlsvrcOptions, like: object = None) -> IlsvrcCatalog:
    query = SourceQuery(source, options)
    catalog, download, kit = _labelled_and_judged(query)
    try:
        _require_whole_and_unedited(catalog, download, kit, query)
        _apply_options(catalog, download, kit, query)
    except DatasetError as error:  # The source is sound, so `check` still shows what it holds.
        error.found = catalog.overview()
        raise
    return catalog


def read_as_it_is(source: Source, options: IlsvrcOptions) -> tuple[IlsvrcCatalog, Losses]:
    """Every image of the chosen classes, with the same checks. No split is carved or thinned."""
    query = SourceQuery(source, options, as_it_is=True)
    catalog, download, kit = _labelled_and_judged(query)
    if not download.losses.lacking:  # Those say more than the counts would.
        _require_whole_and_unedited(catalog, download, kit, query)
    return catalog, download.losses


def _labelled_and_judged(query: SourceQuery) -> tuple[IlsvrcCatalog, Download, devkit.Devkit]:
    download = layouts.locate(query)
    kit = devkit.read(download.metadata_folders)
    table = _class_table(download, kit)
    chosen = set(query.classes or table)
    if unknown := sorted(chosen - set(table)):
        raise DatasetError(f"`classes` has WNIDs that the class table lacks:\n{listing(unknown)}")
    order = list(table) if query.options.label_order == "devkit" else sorted(table)
    classes = {wnid: table[wnid] for wnid in order if wnid in chosen}
    catalog = IlsvrcCatalog(download.layout, classes, splits={}, archives=download.archives)
    catalog.official_counts = facts.OFFICIAL_COUNTS

    _read_splits(catalog, download, table, query)
    catalog.real_splits = _real_splits(catalog, download, table, query)
    _require_all_of_a_sample(catalog, download, query)
    if catalog.splits.get("validation"):
        _label_validation(catalog, kit, download, table)
    catalog.found = {split: len(entries) for split, entries in catalog.splits.items()}
    _judge(catalog, download)
    label_check.add_to_verdict(catalog)
    return catalog, download, kit


def _real_splits(
    catalog: IlsvrcCatalog, download: Download, table: dict[str, str], query: SourceQuery
) -> list[str]:
    """The classes that were not chosen are listed only if the chosen ones look like a sample."""
    is_thinned = download.earlier and download.earlier.is_thinned
    if is_thinned or not facts.are_official(catalog.classes):
        return []
    real = completeness.real_splits(catalog.splits)
    is_train_cut_down = query.classes and "train" in catalog.splits
    if "train" in real or not is_train_cut_down or query.options.allow_incomplete:
        return real
    whole = IlsvrcCatalog(download.layout, table, splits={})
    _read_folders(whole, download, table, query)
    if download.parts:
        order = label_check.asked_order(download, query)
        listed = rows.read(download, sorted(table), table, query.source, order)
        whole.splits = listed.splits | whole.splits
    return completeness.real_splits(whole.splits)


def _require_all_of_a_sample(
    catalog: IlsvrcCatalog, download: Download, query: SourceQuery
) -> None:
    """A real split is held against ILSVRC's counts instead, and a listed one against its list."""
    if query.options.allow_incomplete or download.lists:
        return
    for split in facts.OFFICIAL_COUNTS:
        if split in download.folders and split not in catalog.real_splits:
            unread.require_no_more(split, catalog.splits[split], download, query)


def _require_whole_and_unedited(
    catalog: IlsvrcCatalog, download: Download, kit: devkit.Devkit, query: SourceQuery
) -> None:
    completeness.require_whole(catalog, download, query)
    if not query.options.edited_devkit and not download.earlier:
        _require_unedited(catalog, kit, query.options)


def recipe(catalog: Catalog, options: IlsvrcOptions) -> IlsvrcRecipe:
    assert isinstance(catalog, IlsvrcCatalog)
    real = catalog.real_labels_as_json() if options.real_labels else None
    return IlsvrcRecipe(
        catalog.labels, options.treatment(), options.bboxes, options.file_name, real
    )


READER = reading.Reader(read, recipe, changes_often=False)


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


def _read_splits(
    catalog: IlsvrcCatalog, download: Download, table: dict[str, str], query: SourceQuery
) -> None:
    _read_folders(catalog, download, table, query)
    if download.parts:
        _read_parts(catalog, download, table, query.without(catalog.splits))
    catalog.splits = {split: catalog.splits[split] for split in SPLITS if split in catalog.splits}
    absent = [split for split in facts.OFFICIAL_COUNTS if split not in catalog.splits]
    if len(absent) == len(facts.OFFICIAL_COUNTS):
        raise NoDownload(
            f"{query.source.path} ({download.layout}) has neither training nor validation "
            "images. Finish the download, or give another source."
        )
    for split in absent:
        unread.account_for_absence(split, download, query)


def _read_folders(
    catalog: IlsvrcCatalog, download: Download, table: dict[str, str], query: SourceQuery
) -> None:
    lists = download.lists.files() if download.lists else {}
    for split, (kind, list_name) in _KINDS_AND_LISTS.items():
        if folders := download.folders.get(split):
            wanted = set(catalog.classes if split == "train" else table)
            reader = image_folders.SplitReader(kind, set(table), wanted, lists.get(list_name))
            catalog.splits[split] = reader.read(folders, query.source, catalog.notes)


def _read_parts(
    catalog: IlsvrcCatalog, download: Download, table: dict[str, str], query: SourceQuery
) -> None:
    order = label_check.asked_order(download, query)
    listed = rows.read(download, sorted(table), set(catalog.classes), query.source, order)
    for split, entries in listed.splits.items():
        if query.wants(split):
            catalog.splits[split] = entries
    catalog.real_labels, catalog.order_is_assumed = listed.real_labels, bool(listed.assumed)
    if listed.has_made_up_names:
        catalog.metadata["made_up_names"] = True
        label_check.add_search(catalog, download, query, listed)


def _label_validation(
    catalog: Catalog, kit: devkit.Devkit, download: Download, table: dict[str, str]
) -> None:
    """Joins by the number in the name. The class that an image came with must agree.

    Only the images of the catalog's classes stay.
    """
    truth: dict[int, str] = {}
    if kit.validation is not None and not download.earlier:
        truth = dict(enumerate(kit.validation, 1))
    elif not download.earlier:  # A dataset of ours was held against the ground truth when built.
        if tuple(sorted(table)) == facts.official_wnids():
            truth = dict(enumerate(facts.official_validation_wnids(), 1))
        truth |= devkit.kaggle_validation_classes(download.metadata_folders, table, truth)

    is_in_folders = "validation" in download.folders
    entries, problems = list(catalog.splits["validation"]), []
    for entry in entries:
        if rows.is_made_up(entry.name):
            continue
        number = facts.validation_number(entry.name)
        wnid = truth.get(number, entry.label)
        if wnid is None:
            problems.append(f"{entry.image.where}: the ground truth has no line {number}")
        elif entry.label not in (None, wnid):
            said = "in" if is_in_folders else "labelled"
            problems.append(f"{entry.image.where}: {said} {entry.label}, but its class is {wnid}")
        entry.label = wnid
    if problems:
        remedy = "move the images to the right folders" if is_in_folders else "download them again"
        raise DatasetError(
            f"Validation images without a certain label:\n{listing(sorted(problems))}\n"
            f"Restore the devkit's ground truth, or {remedy}."
        )
    catalog.splits["validation"] = Entries.of(e for e in entries if e.label in catalog.classes)


def _require_unedited(catalog: IlsvrcCatalog, kit: devkit.Devkit, options: IlsvrcOptions) -> None:
    """ILSVRC's own tables are known, so a devkit that differs from them gives another dataset."""
    differences = [f"{kit.corrected:,} validation labels"] if kit.corrected else []
    validation = catalog.splits.get("validation")
    has_names = not catalog.metadata.get("made_up_names")
    # A sample may well have a blacklist of its own.
    if options.blacklist and kit.blacklist and validation and has_names and catalog.real_splits:
        numbers = set(map(facts.validation_number, validation.names()))
        if changed := numbers & (kit.blacklist ^ facts.blacklist()):
            differences.append(f"{len(changed):,} numbers of the blacklist")
    if differences:
        raise DatasetError(
            f"The source's devkit differs from ILSVRC's in {' and '.join(differences)}. Restore "
            "or remove it. If that is meant, give --edited-devkit (`edited_devkit`)."
        )


def _judge(catalog: Catalog, download: Download) -> None:
    """A dataset of ours passes on the verdict on its own source."""
    earlier = download.earlier
    if earlier and (stored := earlier.verdict):
        catalog.verdict = verdict.Inherited(stored)
    elif facts.are_official(catalog.classes) and not (earlier and earlier.is_thinned):
        left_out = facts.blacklist() if earlier and earlier.options["blacklist"] else ()
        has_names = not catalog.metadata.get("made_up_names")
        judged = verdict.judge(
            catalog.splits, catalog.classes, has_names=has_names, left_out=left_out
        )
        if download.is_face_blurred:
            judged.warnings.append(verdict.FACE_BLURRED)
        catalog.verdict = judged


def _apply_options(
    catalog: IlsvrcCatalog, download: Download, kit: devkit.Devkit, query: SourceQuery
) -> None:
    options, earlier = query.options, download.earlier
    had = earlier.options if earlier else {}
    is_official = facts.are_official(catalog.classes)
    reorders = options.label_order == "devkit" and had.get("label_order") != "devkit"
    if reorders and not (kit.classes or is_official):
        raise _needs_devkit(query, "the devkit's label order", "--label-order wnid --no-blacklist")
    if options.blacklist and catalog.splits.get("validation") and not had.get("blacklist"):
        if not (kit.blacklist or is_official):
            raise _needs_devkit(query, "the validation blacklist", "--no-blacklist")
        selection.apply_blacklist(catalog, kit.blacklist or facts.blacklist())
    _check_splits(catalog, query)
    if query.wants_boxes:
        box_files.attach(download, catalog.splits, query.source)
    if options.bboxes:
        box_files.require_some(download, catalog.splits)
        completeness.require_whole_boxes(catalog, download, query)

    # An option that the source was built with has had its effect.
    applied = {
        name for name, value in options.options().items() if value and had.get(name) == value
    }
    if options.real_labels and "real_labels" not in applied:
        lists = name_lists.given("real_labels", options.real_labels)
        real_labels.attach(catalog, lists, is_subset=bool(options.classes))
    selection.select(catalog, options, applied)
    if earlier:
        catalog.notes += earlier.notes_for(catalog, with_boxes=options.bboxes)


def _needs_devkit(query: SourceQuery, what: str, flag: str) -> DatasetError:
    return DatasetError(
        f"{query.source.path} has other classes than ILSVRC's, and lacks {what} for them. "
        f"Add their devkit, or give {flag} or --config standard."
    )


def _check_splits(catalog: Catalog, query: SourceQuery) -> None:
    source, options = query.source, query.options
    if options.unlabelled_test:
        if not (count := len(catalog.splits.get("unlabelled", ()))):
            raise DatasetError(
                f"{source.path} ({catalog.layout}) lacks ILSVRC's test images, which "
                "`unlabelled_test` asks for. They are in Data/CLS-LOC/test, "
                "ILSVRC2012_img_test.tar, and the test files of Hugging Face and imagenet2012. "
                "Add them, or leave the option out."
            )
        if catalog.verdict and count != facts.OFFICIAL_UNLABELLED:
            log.warning("Found %s test images; ILSVRC has 100,000.", f"{count:,}")
    for split in facts.OFFICIAL_COUNTS:
        if split in catalog.splits and not catalog.splits[split]:
            raise DatasetError(
                f"{source.path}: none of its {split} images is left by its list and the options "
                "(`classes`, `blacklist`). Add images, or change those."
            )
    train, validation = catalog.splits.get("train"), catalog.splits.get("validation")
    if not (train and validation):
        return
    if untrained := sorted(validation.class_sizes().keys() - train.class_sizes().keys()):
        log.warning(
            "Validation has %s classes that are never trained, such as %s. For a subset, give "
            "--classes (`classes`).",
            f"{len(untrained):,}",
            untrained[0],
        )
