"""The images in a split's folder: those that its list names, or else those that are there."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives, text
from imagenet_ilsvrc_tfds.files.blobs import Blob, MissingBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import RESPLIT
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID

_JPEG_SUFFIXES = frozenset({"jpeg", "jpg"})
_TRAIN_NAME = re.compile(r"n\d{8}_\w+\.JPEG", re.ASCII).fullmatch
_NAME_IN_A_RESPLIT = re.compile(r"ILSVRC2012_val_|n\d{16}").match
_END_OF_ROW = r"(?i:\.jpe?g)?(?:\s+\d+)?"
_TRAIN_ROW = r"(?:\S*[/\\])??(n\d{8})[/\\]+((n\d{8})_\w+)" + _END_OF_ROW


def read_train(
    folder: Folder,
    listed: Blob | None,
    known: Container[str],
    wanted: Iterable[str],
    source: Source,
    notes: list[Note],
) -> list[Entry]:
    """The entries of the `wanted` classes. Other classes' folders are not opened."""
    shared = {wnid: wnid for wnid in wanted}  # One string per class, not one per image.
    found: dict[str, Entry] = {}
    for group, files in _groups(folder, listed, known, shared, source):
        for claimed, name, blob in _images(group, files, notes):
            wnid = name[:9]
            if not _TRAIN_NAME(name) or wnid not in known:
                if _NAME_IN_A_RESPLIT(name):
                    _refuse_resplit(blob, listed)
                problem = "expected <wnid>_<number>.JPEG, with a WNID from the class table"
                _stray(blob, name, problem, listed, notes)
            elif claimed not in (None, wnid):
                problem = f"its name says class {wnid} but it lies in {claimed}"
                _stray(blob, name, problem, listed, notes)
            elif wnid in shared:
                _add(found, Entry(name, shared[wnid], blob))
    if listed is None:
        return list(found.values())

    def rows(listed: Blob) -> Iterator[tuple[int, str, str | None]]:
        for number, row in text.rows(listed, _TRAIN_ROW, "`n01440764/n01440764_10026 1`"):
            wnid, stem, prefix = row.groups()
            if wnid not in known:
                raise text.line_error(listed, number, f"{wnid} is not in the class table")
            if prefix != wnid:
                raise text.line_error(listed, number, f"expected {stem} to start with {wnid}")
            if wnid in shared:
                yield number, f"{stem}.JPEG", wnid

    return _as_listed(found, rows(listed), listed, folder, notes)


def read_numbered(
    kind: str,
    folder: Folder,
    listed: Blob | None,
    known: Container[str],
    source: Source,
    notes: list[Note],
) -> list[Entry]:
    """The entries of `val` or `test`. One has a label only if its folder or name gives one."""
    stem = rf"ILSVRC2012_{kind}_\d{{8}}"
    is_named = re.compile(rf"{stem}\.JPEG", re.ASCII).fullmatch
    found: dict[str, Entry] = {}
    for group, files in _groups(folder, listed, known, known, source):
        for claimed, name, blob in _images(group, files, notes):
            if is_named(name) and (claimed is None or (kind == "val" and claimed in known)):
                _add(found, Entry(name, claimed, blob))
            else:
                if WNID.match(name):
                    _refuse_resplit(blob, listed)
                places = "val/ or in val/<wnid>/" if kind == "val" else "test/"
                problem = f"expected ILSVRC2012_{kind}_<8 digits>.JPEG, in {places}"
                _stray(blob, name, problem, listed, notes)
    if listed is None:
        return list(found.values())
    pattern, example = rf"(?:\S*[/\\])?({stem}){_END_OF_ROW}", f"`ILSVRC2012_{kind}_00000001 1`"
    rows = ((number, f"{row[1]}.JPEG", None) for number, row in text.rows(listed, pattern, example))
    return _as_listed(found, rows, listed, folder, notes)


def _as_listed(
    found: dict[str, Entry],
    rows: Iterable[tuple[int, str, str | None]],
    listed: Blob,
    folder: Folder,
    notes: list[Note],
) -> list[Entry]:
    """Each row is a line number, a name, and its class if known. This uses `found` up."""
    entries: list[Entry] = []
    taken = Entry("", None, listed)
    for number, name, label in rows:
        entry, found[name] = found.get(name), taken
        if entry is taken:
            raise text.line_error(listed, number, f"{name} occurs twice, expected each image once")
        if entry is None:
            place = f"{folder.where}/{label}" if label else folder.where
            entry = Entry(name, label, MissingBlob(name, 0, place))
        entries.append(entry)
    if unlisted := len(found) - len(entries):
        notes.append(Note("left_out", folder.name, f"{unlisted:,} images not in {listed.name}"))
    return entries


def _add(found: dict[str, Entry], entry: Entry) -> None:
    if (first := found.setdefault(entry.name, entry)) is not entry:
        raise DatasetError(
            f"{first.image.where} and {entry.image.where} are both {entry.name}. Remove one."
        )


def _refuse_resplit(blob: Blob, listed: Blob | None) -> None:
    if listed is None:
        raise DatasetError(f"{blob.where}: not in the split that ILSVRC has it in. {RESPLIT}.")


def _stray(blob: Blob, name: str, problem: str, listed: Blob | None, notes: list[Note]) -> None:
    if listed is None:
        raise DatasetError(f"{blob.where}: {problem}. Rename, move or remove it.")
    notes.append(Note("left_out", name, problem))


def _groups(
    folder: Folder,
    listed: Blob | None,
    known: Container[str],
    wanted: Container[str],
    source: Source,
) -> Iterator[tuple[str | None, Mapping[str, Blob]]]:
    """The files of each folder or inner tar with its name, and the loose ones with none."""
    loose, inner = dict(folder.files()), folder.folders()
    if len(inner) == 1 and not loose and not WNID.fullmatch(only := next(iter(inner))):
        yield from _groups(inner[only], listed, known, wanted, source)  # Packed with its folder.
        return
    groups: dict[str, Folder | Blob] = {}
    for name in sorted(loose):
        if name.endswith(".tar") and WNID.fullmatch(name[:-4]):
            groups[name[:-4]] = loose.pop(name)
        elif name in wanted and not listed and isinstance(blob := loose[name], MissingBlob):
            raise DatasetError(
                f"{blob.where}: {blob.reason}. Correct this link to a class's folder."
            )
    # A class's tar comes before its folder, since a tar shows whether it is whole.
    groups |= {name: folder for name, folder in inner.items() if name not in groups}
    names = [name for name in groups if name in wanted or name not in known]
    pending: list[tuple[str | None, Mapping[str, Blob]]] = [
        *zip(names, archives.list_all([groups[name] for name in names], source), strict=True),
        (None, loose),
    ]
    paths = (path for _, files in pending for path in files)
    if len(names) == len(groups) and not any(p.lower().endswith((".jpeg", ".jpg")) for p in paths):
        raise DatasetError(
            f"{folder.where} holds no images. Fill it, or remove it to build the rest."
        )
    while pending:
        yield pending.pop()


def _images(
    group: str | None, files: Mapping[str, Blob], notes: list[Note]
) -> Iterator[tuple[str | None, str, Blob]]:
    """Each image, named as ILSVRC does, with the class that its group or its name's end gives."""
    for path, blob in files.items():
        name = path.rpartition("/")[2]
        stem, _, suffix = name.rpartition(".")
        if suffix.lower() not in _JPEG_SUFFIXES:
            if suffix != "xml":
                notes.append(Note("left_out", name, "not named .JPEG, .jpeg or .jpg"))
        elif stem.count("_") > 1 and stem[-10:-8] == "_n" and WNID.fullmatch(wnid := stem[-9:]):
            if group and WNID.fullmatch(group) and group != wnid:
                raise DatasetError(
                    f"{blob.where}: its name says class {wnid} but it lies in {group}. Move it."
                )
            yield wnid, f"{stem[:-10]}.JPEG", blob
        else:
            yield group, name if suffix == "JPEG" else f"{stem}.JPEG", blob
