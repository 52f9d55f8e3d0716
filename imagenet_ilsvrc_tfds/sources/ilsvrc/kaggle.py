"""The two tables that Kaggle's download has in place of a devkit."""

import re

from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder

_IMAGE = re.compile(r"ILSVRC2012_val_(\d{8})(?!\d)")
_WNID = re.compile(r"n\d{8}(?!\d)")


def readable_names(places: list[Folder]) -> dict[str, str]:
    blob = _find(places, "LOC_synset_mapping.txt")
    rows = text.rows(blob, r"(n\d{8})(?:\s+(.*))?", "`n01440764 tench`") if blob else ()
    return {row[1]: row[2] or row[1] for _, row in rows}


def validation_classes(
    places: list[Folder], known: dict[str, str], official: dict[int, str]
) -> dict[int, str]:
    """WNIDs by image number, which must agree with the `official` ones.

    The image and its WNID are recognised by their form, so no separator, quoting or order of
    columns that a spreadsheet chooses can change the result.
    """
    classes: dict[int, str] = {}
    blob = _find(places, "LOC_val_solution.csv")
    if blob is None:
        return classes
    for number, line in text.lines(blob):
        images, wnids = _IMAGE.findall(line), set(_WNID.findall(line))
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


def _find(places: list[Folder], name: str) -> Blob | None:
    return next(filter(None, (place.files().get(name) for place in places)), None)
