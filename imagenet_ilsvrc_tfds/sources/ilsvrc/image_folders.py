"""The images in a split's folder: those that its list names, or else those that are there."""

import dataclasses
import re
from collections.abc import Container, Iterable, Iterator, Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives, text
from imagenet_ilsvrc_tfds.files.blobs import Blob, MissingBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import RESPLIT
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID
from imagenet_ilsvrc_tfds.sources.pictures import is_jpeg

_Group = tuple[str | None, Mapping[str, Blob]]

_JPEG_SUFFIXES = frozenset({"jpeg", "jpg"})
_TRAIN_NAME = re.compile(r"n\d{8}_\w+\.JPEG", re.ASCII).fullmatch
_NAME_IN_A_RESPLIT = re.compile(r"ILSVRC2012_val_|n\d{16}").match
_END_OF_ROW = r"(?i:\.jpe?g)?(?:\s+\d+)?"
_TRAIN_ROW = r"(?:\S*[/\\])??(n\d{8})[/\\]+((n\d{8})_\w+)" + _END_OF_ROW


@dataclasses.dataclass
class SplitFolder:
    """Read it once, by `train` or by `numbered`."""

    folder: Folder
    listed: Blob | None
    known: Container[str]
    source: Source
    notes: list[Note]
    _found: dict[str, Entry] = dataclasses.field(default_factory=dict)

    def train(self, wanted: Iterable[str]) -> list[Entry]:
        """The entries of the `wanted` classes. Other classes' folders are not opened."""
        shared = {wnid: wnid for wnid in wanted}  # One string per class, not one per image.
        for group, files in self._groups(self.folder, shared):
            for claimed, name, blob in _images(group, files, self.notes):
                wnid = name[:9]
                if not _TRAIN_NAME(name) or wnid not in self.known:
                    problem = "expected <wnid>_<number>.JPEG, with a WNID from the class table"
                    self._stray(blob, name, problem, is_resplit=_NAME_IN_A_RESPLIT(name))
                elif claimed not in (None, wnid):
                    self._stray(blob, name, f"its name says class {wnid} but it lies in {claimed}")
                elif wnid in shared:
                    self._add(Entry(name, shared[wnid], blob))
        if self.listed is None:
            return list(self._found.values())

        def rows(listed: Blob) -> Iterator[tuple[int, str, str | None]]:
            for number, row in text.rows(listed, _TRAIN_ROW, "`n01440764/n01440764_10026 1`"):
                wnid, stem, prefix = row.groups()
                if wnid not in self.known:
                    raise text.line_error(listed, number, f"{wnid} is not in the class table")
                if prefix != wnid:
                    raise text.line_error(listed, number, f"expected {stem} to start with {wnid}")
                if wnid in shared:
                    yield number, f"{stem}.JPEG", wnid

        return self._as_listed(self.listed, rows(self.listed))

    def numbered(self, kind: str) -> list[Entry]:
        """The entries of `val` or `test`. One has a label only if its folder or name gives one."""
        stem, known = rf"ILSVRC2012_{kind}_\d{{8}}", self.known
        is_named = re.compile(rf"{stem}\.JPEG", re.ASCII).fullmatch
        for group, files in self._groups(self.folder, known):
            for claimed, name, blob in _images(group, files, self.notes):
                if is_named(name) and (claimed is None or (kind == "val" and claimed in known)):
                    self._add(Entry(name, claimed, blob))
                else:
                    places = "val/ or in val/<wnid>/" if kind == "val" else "test/"
                    problem = f"expected ILSVRC2012_{kind}_<8 digits>.JPEG, in {places}"
                    self._stray(blob, name, problem, is_resplit=WNID.match(name))
        if self.listed is None:
            return list(self._found.values())
        pattern = rf"(?:\S*[/\\])?({stem}){_END_OF_ROW}"
        rows = text.rows(self.listed, pattern, f"`ILSVRC2012_{kind}_00000001 1`")
        return self._as_listed(self.listed, ((n, f"{row[1]}.JPEG", None) for n, row in rows))

    def _as_listed(self, listed: Blob, rows: Iterable[tuple[int, str, str | None]]) -> list[Entry]:
        """Each row is a line number, a name, and its class if known. This uses `_found` up."""
        entries: list[Entry] = []
        taken = Entry("", None, listed)
        for number, name, label in rows:
            entry, self._found[name] = self._found.get(name), taken
            if entry is taken:
                problem = f"{name} occurs twice, expected each image once"
                raise text.line_error(listed, number, problem)
            if entry is None:
                place = f"{self.folder.where}/{label}" if label else self.folder.where
                entry = Entry(name, label, MissingBlob(name, 0, place))
            entries.append(entry)
        if unlisted := len(self._found) - len(entries):
            reason = f"{unlisted:,} images not in {listed.name}"
            self.notes.append(Note("left_out", self.folder.name, reason))
        return entries

    def _add(self, entry: Entry) -> None:
        if (first := self._found.setdefault(entry.name, entry)) is not entry:
            raise DatasetError(
                f"{first.image.where} and {entry.image.where} are both {entry.name}. Remove one."
            )

    def _stray(self, blob: Blob, name: str, problem: str, *, is_resplit: object = False) -> None:
        if self.listed is not None:
            self.notes.append(Note("left_out", name, problem))
        elif is_resplit:
            raise DatasetError(f"{blob.where}: not in the split that ILSVRC has it in. {RESPLIT}.")
        else:
            raise DatasetError(f"{blob.where}: {problem}. Rename, move or remove it.")

    def _groups(self, folder: Folder, wanted: Container[str]) -> Iterator[_Group]:
        """The files of each folder or inner tar with its name, and the loose ones with none."""
        loose, inner = dict(folder.files()), folder.folders()
        if len(inner) == 1 and not loose and not WNID.fullmatch(only := next(iter(inner))):
            yield from self._groups(inner[only], wanted)  # Packed with its folder.
            return
        groups: dict[str, Folder | Blob] = {}
        for name in sorted(loose):
            if name.endswith(".tar") and WNID.fullmatch(name[:-4]):
                groups[name[:-4]] = loose.pop(name)
            elif name in wanted and not self.listed and isinstance(b := loose[name], MissingBlob):
                raise DatasetError(f"{b.where}: {b.reason}. Correct this link to a class's folder.")
        # A class's tar comes before its folder, since a tar shows whether it is whole.
        groups |= {name: folder for name, folder in inner.items() if name not in groups}
        names = [name for name in groups if name in wanted or name not in self.known]
        pending: list[_Group] = [
            *zip(names, archives.list_all([groups[n] for n in names], self.source), strict=True),
            (None, loose),
        ]
        paths = (path for _, files in pending for path in files)
        if len(names) == len(groups) and not any(map(is_jpeg, paths)):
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
