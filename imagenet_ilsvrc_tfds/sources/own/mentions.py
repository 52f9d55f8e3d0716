"""Whether a file that we cannot use is about the images: told by its content, in any format."""

import contextlib
import io
import posixpath
import re
import zipfile
from collections.abc import Collection

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile, counted
from imagenet_ilsvrc_tfds.files.blobs import Blob, refuse_lfs_pointer
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import lists, splits
from imagenet_ilsvrc_tfds.sources.own.draft import Draft

_SPREADSHEETS = (".xlsx", ".xlsm", ".ods")  # Each is a zip of XML files.
_SEARCHED = (
    *(*pictures.TEXTS, *_SPREADSHEETS, ".jsonl", ".ndjson", ".manifest", ".lst", ".list", ".idl"),
    *(".dat", ".data", ".tab", ".arff", ".toml", ".odgt", ".pkl", ".pickle", ".npy", ".cls"),
)
_OPAQUE = (".xls", ".parquet", ".arrow", ".feather", ".mat")  # Tables whose names may be packed.
_LABELS_OR_SPLITS = re.compile(r"(?i)label|split|anno|truth|fold|partition|^(train|val|test)\w*\.")
_CELL = re.compile(r"""[^"'<>,;|=\[\]{}\x00-\x1f\ufffd]+""")


def many(images: int) -> float:
    """Of so many images, how many a file must name to be about them."""
    return min(20, max(1, images / 20))


def suspects(draft: Draft) -> dict[str, str]:
    """The unused files that could hold labels or splits, each with the reason to think so.

    Tables are not among them, as those can be compared with our reading row by row.
    """
    contents, known = draft.contents, {table.path for table in draft.tables}
    found, to_search, sidecars = {}, {}, {}
    for path, blob in contents.files.items():
        suffix = posixpath.splitext(path)[1].lower()
        if path in known or lists.README.fullmatch(path):
            continue
        if suffix in _OPAQUE:
            found[path] = "it is a table of a kind that is not read; a CSV file would be"
        elif suffix in _SEARCHED and contents.is_sidecar(path):
            sidecars[path] = blob
        elif suffix in _SEARCHED or not suffix:
            to_search[path] = blob
    if _are_alike_by_chance(sidecars, draft):
        to_search |= sidecars
    else:
        found |= dict.fromkeys(sidecars, "it is named like an image")
    for path, blob in contents.listing.fetched(to_search):
        try:
            reason = _reason(path, _text(blob), draft)
        except BadFile as error:
            reason = f"what it says is unknown ({error.reason})"
        if reason:
            found[path] = reason
    return found


def _are_alike_by_chance(sidecars: Collection[str], draft: Draft) -> bool:
    """As a training run's `results.csv` and `results.png`: one name, apart from the dataset."""
    stems = {pictures.folded(posixpath.splitext(path)[0]) for path in sidecars}
    if len(stems) != 1 or not stems <= draft.contents.stems:
        return False
    for path in draft.contents.images:
        if pictures.stem(path) in stems and draft.images_within[posixpath.dirname(path)]:
            return False
    return all(not draft.images_within[posixpath.dirname(path)] for path in sidecars)


def _text(blob: Blob) -> str:
    """Enough of the file to see names in it, whatever its encoding. The start of a large one."""
    with blob.opened() as file:
        data = file.read(limits.ANNOTATION_BYTES)
    refuse_lfs_pointer(data)
    if blob.name.lower().endswith(_SPREADSHEETS):
        with contextlib.suppress(zipfile.BadZipFile):
            data = _unpacked(data)
    return data.replace(b"\0", b"").decode(errors="replace")


def _unpacked(data: bytes) -> bytes:
    parts = []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.endswith(("sharedStrings.xml", "sheet1.xml", "content.xml")):
                with archive.open(name) as member:
                    parts.append(member.read(limits.ANNOTATION_BYTES))
    return b"\n".join(parts)


def _named(content: str, stems: Collection[str]) -> tuple[set[str], set[str]]:
    """The stems in a text: first those that are surely names, and then the short numbers."""
    named: set[str] = set()
    numbers: set[str] = set()
    for match in _CELL.finditer(content):
        cell = match[0].strip().replace("\\", "/")
        with_suffix = [word for word in cell.split() if word.lower().endswith(pictures.SUFFIXES)]
        for name in (cell, *with_suffix):
            stem = pictures.stem(name)
            if stem in stems:
                (numbers if name.isdecimal() and len(name) < 6 else named).add(stem)
    return named, numbers


def _reason(path: str, content: str, draft: Draft) -> str:
    name = posixpath.basename(path)
    images, classes = len(draft.contents.images), len(draft.classes)
    named, numbers = _named(content, draft.contents.stems)
    if len(named) >= many(images):
        # Food-101 has `test.json` beside `test.txt`, with the same images.
        split = splits.named(name) if splits.is_plain(name) and len(draft.splits) > 1 else None
        is_a_copy = named == set(map(pictures.stem, draft.splits.get(split or "", ())))
        return "" if is_a_copy else f"it names images, such as {min(named)}"

    if not _LABELS_OR_SPLITS.search(name):  # Any log or table has short numbers, and rows.
        return ""
    if 2 * len(numbers) >= images and len(numbers) > classes:
        return f"it has the numbers of {counted(len(numbers), 'image')}"
    rows = len(content.strip().splitlines())
    if rows - images in (0, 1) and images > classes + 1:
        return "it has a row for each image"
    return ""
