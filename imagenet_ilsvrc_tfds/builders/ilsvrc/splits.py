"""The images of train and validation: those that the lists name, or else those that are there."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import tars, text
from imagenet_ilsvrc_tfds.files.blobs import Blob, MissingBlob
from imagenet_ilsvrc_tfds.files.folders import Folder

WNID = re.compile(r"n\d{8}")
_JPEG_SUFFIXES = frozenset({"jpeg", "jpg"})
_TRAIN_NAME = re.compile(r"n\d{8}_\w+\.JPEG", re.ASCII).fullmatch
_VALIDATION_NAME = re.compile(r"ILSVRC2012_val_\d{8}\.JPEG", re.ASCII).fullmatch
_END_OF_ROW = r"(?i:\.jpe?g)?(?:\s+\d+)?"
_TRAIN_ROW = r"(?:\S*[/\\])?(n\d{8})[/\\]+((n\d{8})_\w+)" + _END_OF_ROW
_VALIDATION_ROW = r"(?:\S*[/\\])?(ILSVRC2012_val_\d{8})" + _END_OF_ROW


def number_of(validation_name: str) -> int:
    return int(validation_name[-13:-5])


def read_train(
    folder: Folder,
    listed: Blob | None,
    known: Container[str],
    wanted: Iterable[str],
    threads: int,
    notes: list[Note],
) -> list[Entry]:
    """The entries of the `wanted` classes. Other classes' folders are not opened."""
    shared = {wnid: wnid for wnid in wanted}  # One string per class, not one per image.
    found: dict[str, Entry] = {}
    for group, name, blob in _images(folder, known, shared, threads, notes):
        wnid = name[:9]
        if not _TRAIN_NAME(name) or wnid not in known:
            problem = "expected <wnid>_<number>.JPEG, with a WNID from the class table"
        elif group not in (None, wnid):
            problem = f"its name says class {wnid} but it lies in {group}"
        else:
            if wnid in shared:
                _add(found, Entry(name, shared[wnid], blob))
            continue
        if listed is None:
            raise DatasetError(f"{blob.where}: {problem}. Rename, move or remove it.")
        notes.append(Note("left_out", name, problem))
    if listed is None:
        return list(found.values())

    def rows(listed: Blob) -> Iterator[tuple[int, str, str | None, str]]:
        for number, row in text.rows(listed, _TRAIN_ROW, "`n01440764/n01440764_10026 1`"):
            wnid, stem, prefix = row.groups()
            if wnid not in known:
                raise text.line_error(listed, number, f"{wnid} is not in the class table")
            if prefix != wnid:
                raise text.line_error(listed, number, f"expected {stem} to start with {wnid}")
            if wnid in shared:
                yield number, f"{stem}.JPEG", shared[wnid], wnid

    return _as_listed(found, rows(listed), listed, folder, notes)


def read_validation(
    folder: Folder, listed: Blob | None, known: Container[str], threads: int, notes: list[Note]
) -> list[Entry]:
    """The entries. One has a label only if it lies in a class's folder."""
    found: dict[str, Entry] = {}
    for group, name, blob in _images(folder, known, known, threads, notes):
        if _VALIDATION_NAME(name) and (group is None or group in known):
            _add(found, Entry(name, group, blob))
            continue
        problem = "expected ILSVRC2012_val_<8 digits>.JPEG, in val/ or in val/<wnid>/"
        if listed is None:
            raise DatasetError(f"{blob.where}: {problem}. Rename, move or remove it.")
        notes.append(Note("left_out", name, problem))
    if listed is None:
        return list(found.values())
    rows = text.rows(listed, _VALIDATION_ROW, "`ILSVRC2012_val_00000001 1`")
    named = ((number, f"{row[1]}.JPEG", None, "") for number, row in rows)
    return _as_listed(found, named, listed, folder, notes)


def _as_listed(
    found: dict[str, Entry],
    rows: Iterable[tuple[int, str, str | None, str]],
    listed: Blob,
    folder: Folder,
    notes: list[Note],
) -> list[Entry]:
    """Each row is a line number, a name, its class if known, and the subfolder it belongs in."""
    entries: dict[str, Entry] = {}
    for number, name, label, subfolder in rows:
        if name in entries:
            raise text.line_error(listed, number, f"{name} occurs twice, expected each image once")
        entry = found.get(name)
        if entry is None:
            entry = Entry(
                name, label, MissingBlob(name, 0, f"{folder.where}/{subfolder}".rstrip("/"))
            )
        entries[entry.name] = entry
    if unlisted := sum(name not in entries for name in found):
        notes.append(Note("left_out", folder.name, f"{unlisted:,} images not in {listed.name}"))
    return list(entries.values())


def _add(found: dict[str, Entry], entry: Entry) -> None:
    if (first := found.setdefault(entry.name, entry)) is not entry:
        raise DatasetError(
            f"{first.image.where} and {entry.image.where} are both {entry.name}. Remove one."
        )


def _images(
    folder: Folder, known: Container[str], wanted: Container[str], threads: int, notes: list[Note]
) -> Iterator[tuple[str | None, str, Blob]]:
    """Each image with the folder or inner tar that holds it, if any, and its name as ILSVRC's."""
    loose, inner = dict(folder.files()), folder.folders()
    if len(inner) == 1 and not loose and not WNID.fullmatch(only := next(iter(inner))):
        yield from _images(inner[only], known, wanted, threads, notes)  # Packed with its folder.
        return
    groups: dict[str, Folder | Blob] = {}
    for name in sorted(loose):
        if name.endswith(".tar") and WNID.fullmatch(name[:-4]):
            groups[name[:-4]] = loose.pop(name)
    # A class's tar comes before its folder, since a tar shows whether it is whole.
    groups |= {name: folder for name, folder in inner.items() if name not in groups}
    names = [name for name in groups if name in wanted or name not in known]

    def list_group(name: str, tick: parallel.Tick) -> Mapping[str, Blob]:
        tick(1)
        group = groups[name]
        inside = tars.open_tar(group) if isinstance(group, Blob) else group
        return inside.files() if not inside.folders() else dict(inside.walk())

    listings = parallel.run(
        list_group, names, threads=threads, title="Listing", total=len(names), unit=" classes"
    )
    pending: list[tuple[str | None, Mapping[str, Blob]]] = [*zip(names, listings, strict=True)]
    pending.append((None, loose))
    del listings
    empty = True
    while pending:
        group, files = pending.pop()
        for path, blob in files.items():
            name = path.rpartition("/")[2]
            stem, _, suffix = name.rpartition(".")
            if suffix.lower() in _JPEG_SUFFIXES:
                empty = False
                yield group, name if suffix == "JPEG" else f"{stem}.JPEG", blob
            elif suffix != "xml":
                notes.append(Note("left_out", name, "not named .JPEG, .jpeg or .jpg"))
    if empty and len(names) == len(groups):
        raise DatasetError(
            f"{folder.where} holds no images. Fill it, or remove it to build the rest."
        )
