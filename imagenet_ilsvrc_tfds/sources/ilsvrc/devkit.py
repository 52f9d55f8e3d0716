"""The tables that come with a download: a devkit's, and the two that Kaggle has in their place."""

import dataclasses
import io
import re
from collections.abc import Iterator
from typing import TypeVar

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import tars, text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

T = TypeVar("T")

TABLES = (".txt", ".csv", ".mat")
# Task 3 of 2012 and the years before it have other classes, in files of the same names.
_DEVKIT = re.compile(r"(?!.*(_t3|2010|2011|devkit-[12]\.0|voc)).*devkit", re.IGNORECASE)
_GROUND_TRUTH = re.compile(r"ILSVRC201[2-7]_(clsloc_)?validation_ground_truth\.txt")
_BLACKLIST = re.compile(r"ILSVRC201[2-7]_clsloc_validation_blacklist\.txt")


@dataclasses.dataclass
class Devkit:
    """Each part is None where no devkit has it."""

    classes: dict[str, str] | None  # WNID to readable name, in the order of the ids.
    validation: list[str] | None  # The WNID of each validation image, from image 1.
    blacklist: frozenset[int] | None

    @property
    def corrected(self) -> int:
        """How many validation labels are not ILSVRC's, where the classes are."""
        if tuple(sorted(self.classes or ())) != facts.official_wnids():
            return 0
        pairs = zip(self.validation or (), facts.official_validation_wnids(), strict=False)
        return sum(own != official for own, official in pairs)


def read(places: list[Folder]) -> Devkit:
    """Reads every devkit in `places`. They may add to each other, but not disagree."""
    tables, truths, blacklists = {}, {}, {}
    for files in _data_folders(places):
        table = files.get("map_clsloc.txt") or files.get("meta_clsloc.mat") or files.get("meta.mat")
        if table:
            tables[table.where] = (
                _mat_table(table) if table.name.endswith(".mat") else _table(table)
            )
        for name, blob in files.items():
            if _GROUND_TRUTH.fullmatch(name):
                truths[blob.where] = blob
            elif _BLACKLIST.fullmatch(name):
                blacklists[blob.where] = _blacklist(blob)

    wnids = _agreed({where: list(table) for where, table in tables.items()})
    validation = None
    if wnids:
        validation = _agreed({where: _ground_truth(b, wnids) for where, b in truths.items()})
    return Devkit(next(iter(tables.values()), None), validation, _agreed(blacklists))


def _data_folders(places: list[Folder]) -> Iterator[dict[str, Blob]]:
    def within(folder: Folder) -> Iterator[dict[str, Blob]]:
        yield (folder.find("data") or folder).files()
        for name, inner in folder.folders().items():
            if _DEVKIT.match(name) or (name.startswith("ILSVRC") and inner.find("devkit")):
                yield from within(inner)

    for place in places:
        for name, folder in place.folders().items():
            if _DEVKIT.match(name):
                yield from within(folder)
            elif name == "ILSVRC" and folder not in places and (inner := folder.find("devkit")):
                yield from within(inner)  # The later devkits unpack to ILSVRC/devkit.
        for name, blob in sorted(place.files().items()):
            if _DEVKIT.match(name) and name.endswith((".tar", ".tar.gz", ".tgz")):
                yield from within(tars.open_tar(blob, TABLES))


def _agreed(values: dict[str, T]) -> T | None:
    first = next(iter(values), None)
    for where, value in values.items():
        if first and value != values[first]:
            raise DatasetError(f"{first} and {where} disagree. Remove the one that was edited.")
    return values[first] if first else None


def _table(blob: Blob) -> dict[str, str]:
    by_id: dict[int, str] = {}
    readable: dict[str, str] = {}
    rows = list(text.rows(blob, r"(n\d{8})\s+(\d{1,9})(?:\s+(.*))?", "`n02119789 1 kit_fox`"))
    for number, row in rows:
        wnid, class_id = row[1], int(row[2])
        if wnid in readable or class_id in by_id:
            repeated = wnid if wnid in readable else f"id {class_id}"
            raise text.line_error(blob, number, f"{repeated} occurs twice, expected each once")
        if not 1 <= class_id <= len(rows):
            problem = (
                f"id {class_id} is out of range, expected 1 to {len(rows)}, one per line "
                "(for a subset, keep the whole table and use the `classes` option)"
            )
            raise text.line_error(blob, number, problem)
        by_id[class_id], readable[wnid] = wnid, (row[3] or wnid).replace("_", " ")
    if not rows:
        raise DatasetError(f"{blob.where}: empty. Restore it from the devkit.")
    return {wnid: readable[wnid] for _, wnid in sorted(by_id.items())}


def _mat_table(blob: Blob) -> dict[str, str]:
    import scipy.io  # Slow to import, and only the older devkits need it.

    data = blob.read(limits.LIST_BYTES)
    try:
        synsets = scipy.io.loadmat(io.BytesIO(data), squeeze_me=True)["synsets"]
        # Each row starts with id, WNID and name. The 2012 table goes on to the classes' ancestors.
        leaves = sorted(
            (int(row[0]), str(row[1]), str(row[2]))
            for row in synsets
            if "num_children" not in synsets.dtype.names or row["num_children"] == 0
        )
        if [row[0] for row in leaves] != list(range(1, len(leaves) + 1)):
            raise ValueError("the ids do not count up from 1")
    except Exception as error:  # SciPy raises many types on a damaged file.
        raise DatasetError(
            f"{blob.where}: not a devkit's class table ({error}). Restore it from the devkit."
        ) from None
    return {wnid: name for _, wnid, name in leaves}


def _ground_truth(blob: Blob, wnids: list[str]) -> list[str]:
    """Only its position ties a line to an image, so anything that could shift lines is checked."""
    classes, blank = [], None
    for number, row in text.rows(blob, r"\d{1,9}", "one class id"):
        if not 1 <= int(row[0]) <= len(wnids):
            problem = f"id {row[0]} is out of range, expected 1 to {len(wnids)}"
            raise text.line_error(blob, number, problem)
        classes.append(wnids[int(row[0]) - 1])
        if blank is None and number != len(classes):
            blank = len(classes)

    differing = None
    if tuple(sorted(wnids)) == facts.official_wnids():
        official = facts.official_validation_wnids()
        differing = [n for n, wnid in enumerate(classes, 1) if official[n - 1 : n] != (wnid,)]
        if not differing:
            return classes
    if blank:
        problem = "blank, expected one class id per image; the labels below it could be shifted"
        raise text.line_error(blob, blank, problem)
    if differing:
        # A few labels may have been corrected. A run of wrong ones is a shift, and a
        # whole class of them is a changed id.
        kept = {wnid for wnid, right in zip(classes, official, strict=False) if wnid == right}
        in_a_row = [a for a, b in zip(differing, differing[7:], strict=False) if b - a == 7]
        if in_a_row or len(classes) != len(official) or len(kept) != len(wnids):
            problem = (
                "not ILSVRC's label for the image of that number: lines were added, removed or "
                "moved, or the class table's ids were changed"
            )
            raise text.line_error(blob, (in_a_row or differing)[0], problem)
    return classes


def _blacklist(blob: Blob) -> frozenset[int]:
    numbers = set()
    for number, row in text.rows(blob, r"\d{1,9}", "one image number"):
        if not 1 <= int(row[0]) <= facts.OFFICIAL_COUNTS["validation"]:
            raise text.line_error(blob, number, f"{row[0]} is out of range, expected 1 to 50000")
        numbers.add(int(row[0]))
    if not numbers:
        raise DatasetError(f"{blob.where}: empty. Restore it, or turn `blacklist` off.")
    return frozenset(numbers)


_KAGGLE_IMAGE = re.compile(r"ILSVRC2012_val_(\d{8})(?!\d)")
_KAGGLE_WNID = re.compile(r"n\d{8}(?!\d)")


def kaggle_names(places: list[Folder]) -> dict[str, str]:
    blob = _kaggle_file(places, "LOC_synset_mapping.txt")
    rows = text.rows(blob, r"(n\d{8})(?:\s+(.*))?", "`n01440764 tench`") if blob else ()
    return {row[1]: row[2] or row[1] for _, row in rows}


def kaggle_validation_classes(
    places: list[Folder], known: dict[str, str], official: dict[int, str]
) -> dict[int, str]:
    """WNIDs by image number, which must agree with the `official` ones.

    The image and its WNID are recognised by their form, so no separator, quoting or order of
    columns that a spreadsheet chooses can change the result.
    """
    classes: dict[int, str] = {}
    blob = _kaggle_file(places, "LOC_val_solution.csv")
    if blob is None:
        return classes
    for number, line in text.lines(blob):
        images, wnids = _KAGGLE_IMAGE.findall(line), set(_KAGGLE_WNID.findall(line))
        if not images and not wnids:  # A header, or an empty row.
            continue
        if len(images) != 1 or len(wnids) != 1:
            problem = "expected one image and one class, `ILSVRC2012_val_00000001,n01751748 ...`"
            raise text.line_error(blob, number, problem)
        (wnid,) = wnids
        if wnid not in known:
            raise text.line_error(blob, number, f"{wnid} is not in the class table")
        if (expected := official.get(int(images[0]), wnid)) != wnid:
            problem = f"ILSVRC's class for this image is {expected}; was one column sorted alone?"
            raise text.line_error(blob, number, problem)
        if classes.setdefault(int(images[0]), wnid) != wnid:
            raise text.line_error(blob, number, f"image {images[0]} has another class above")
    return classes


def _kaggle_file(places: list[Folder], name: str) -> Blob | None:
    return next(filter(None, (place.files().get(name) for place in places)), None)
