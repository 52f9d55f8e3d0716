"""The images in a split's folder: those that its list names, or else those that are there."""

import dataclasses
import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.blobs import Blob, MissingBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source
from imagenet_ilsvrc_tfds.sources.ilsvrc import image_lists, names
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import RESPLIT, ImageFolder, SeveralDownloads
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID

_JPEG_SUFFIXES = frozenset({"jpeg", "jpg"})
_SPLITS = {"train": "train", "val": "validation", "test": "unlabelled"}
_TRAIN_NAME = re.compile(r"n\d{8}_\w+\.JPEG", re.ASCII).fullmatch
_NUMBERED_NAME = re.compile(r"ILSVRC2012_(val|test)_\d{8}\.JPEG", re.ASCII).fullmatch
_NAME_IN_A_RESPLIT = re.compile(r"ILSVRC2012_val_|n\d{16}").match


class _Found(NamedTuple):
    """What one class's folder or tar holds."""

    entries: Entries
    notes: list[Note]
    has_jpegs: bool


class _Stray(Exception):
    """An image that does not belong where it lies."""

    def __init__(self, problem: str, *, is_resplit: object = False) -> None:
        self.problem, self.is_resplit = problem, is_resplit


@dataclasses.dataclass(frozen=True)
class SplitReader:
    kind: str  # train, val or test.
    known: Collection[str]  # All the WNIDs.
    wanted: Collection[str]  # The folders of other known classes are not opened.
    listed: Blob | None  # The list of the images to take, if there is one.
    is_shared: bool = False  # The images of other splits are passed over, and not refused.

    def read(self, places: Sequence[ImageFolder], source: Source, notes: list[Note]) -> Entries:
        """An image of `val` or `test` has a label only if its folder or its name gives one."""
        found = {}
        for folder, is_shared in places:
            some = dataclasses.replace(self, is_shared=is_shared)._present(folder, source, notes)
            found[folder.where] = _without_loose_copies(some)
        entries, folder = _each_image_once(found), places[0].folder
        if self.listed is None:
            return entries
        listed = image_lists.read(self.listed, self.kind, self.known, self.wanted, source.pool)
        rows = entries.find(listed)
        if unlisted := len(entries) - np.count_nonzero(rows >= 0):
            notes.append(
                Note("left_out", folder.name, f"{unlisted:,} images not in {self.listed.name}")
            )
            entries = entries[rows[rows >= 0]]
        missing = [self._missing(name.decode(), folder) for name in listed[rows < 0]]
        return entries + Entries.of(missing) if missing else entries

    def _missing(self, name: str, folder: Folder) -> Entry:
        if self.kind != "train":
            return Entry(name, None, MissingBlob(name, 0, folder.where))
        return Entry(name, name[:9], MissingBlob(name, 0, f"{folder.where}/{name[:9]}"))

    def _present(self, folder: Folder, source: Source, notes: list[Note]) -> Entries:
        loose, inner = dict(folder.files()), folder.folders()
        if len(inner) == 1 and not loose and not WNID.fullmatch(only := next(iter(inner))):
            return self._present(inner[only], source, notes)  # Packed with its folder.
        groups: dict[str, Folder | Blob] = dict(inner)
        for name, blob in sorted(loose.items()):
            # A class's tar comes before its folder, since a tar shows whether it is whole.
            if names.is_class_tar(name):
                groups[name[:-4]] = loose.pop(name)
            elif name in self.wanted and isinstance(blob, MissingBlob) and not self.listed:
                raise DatasetError(
                    f"{blob.where}: {blob.reason}. Correct this link to a class's folder."
                )
        opened = {
            n: group for n, group in groups.items() if n in self.wanted or n not in self.known
        }
        rules = dataclasses.replace(self, listed=None)  # The list itself need not go to a worker.
        read_group = functools.partial(rules._read_group, self.listed is not None)
        found = [*archives.map_listings(read_group, opened, source), read_group("", loose)]
        if len(opened) == len(groups) and not any(each.has_jpegs for each in found):
            raise DatasetError(
                f"{folder.where} holds no images that are named .JPEG, .jpeg or .jpg. Fill it, or "
                "remove it to build the rest."
            )
        for each in found:
            notes += each.notes
        return Entries.joined(each.entries for each in found)

    def _read_group(self, has_list: bool, group: str, files: Mapping[str, Blob]) -> _Found:
        """Where a list says which images count, a stray one is only left out."""
        entries, notes, has_jpegs = [], list[Note](), False
        for claimed, name, blob in _images(group, files, notes):
            has_jpegs = True
            if self.is_shared and names.split_of_image(name) not in (None, _SPLITS[self.kind]):
                continue
            try:
                label = self._label(name, claimed)
            except _Stray as stray:
                if has_list:
                    notes.append(Note("left_out", name, stray.problem))
                    continue
                if stray.is_resplit:
                    problem = f"not in the split that ILSVRC has it in. {RESPLIT}"
                else:
                    problem = f"{stray.problem}. Rename, move or remove it"
                raise DatasetError(f"{blob.where}: {problem}.") from None
            if label is None or label in self.wanted:
                entries.append(Entry(name, label, blob))
        return _Found(Entries.of(entries), notes, has_jpegs)

    def _label(self, name: str, claimed: str | None) -> str | None:
        if self.kind == "train":
            wnid = name[:9]
            if not _TRAIN_NAME(name) or wnid not in self.known:
                problem = "expected <wnid>_<number>.JPEG, with a WNID from the class table"
                raise _Stray(problem, is_resplit=_NAME_IN_A_RESPLIT(name))
            if claimed not in (None, wnid):
                raise _Stray(f"its name says class {wnid} but it lies in {claimed}")
            return wnid
        named = _NUMBERED_NAME(name)
        is_in_place = claimed is None or (self.kind == "val" and claimed in self.known)
        if not (named and named[1] == self.kind and is_in_place):
            places = "val/ or in val/<wnid>/" if self.kind == "val" else "test/"
            problem = f"expected ILSVRC2012_{self.kind}_<8 digits>.JPEG, in {places}"
            raise _Stray(problem, is_resplit=WNID.match(name))
        return claimed


def _without_loose_copies(entries: Entries) -> Entries:
    """People sort `val/` into class folders by copying or linking, and the loose images stay.

    Any other name that occurs twice is an error.
    """
    sorted_too = set()
    for first, second in entries.repeated():
        is_one_loose = (first.label is None) != (second.label is None)
        if not is_one_loose or first.image.size != second.image.size or first.name in sorted_too:
            raise DatasetError(
                f"{first.image.where} and {second.image.where} are both {first.name}. Remove one."
            )
        sorted_too.add(first.name)
    if not sorted_too:
        return entries
    return entries[~(entries.are_named(sorted_too) & (entries.columns.label == b""))]


def _each_image_once(by_folder: Mapping[str, Entries]) -> Entries:
    """Folders may hold parts of a split, or copies of the same files, as a zip and its folder do.

    An image that has another size in each shows that they are different downloads.
    """
    wheres, parts = list(by_folder), list(by_folder.values())
    if len(parts) == 1:
        return parts[0]
    entries = Entries.joined(parts)
    origins = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    _, first_rows, copy_of = np.unique(entries.columns.name, return_index=True, return_inverse=True)
    originals = first_rows[copy_of]
    differs = entries.columns.size != entries.columns.size[originals]
    if differs.any():
        rivals = np.union1d(origins[differs], origins[originals[differs]])
        raise SeveralDownloads([wheres[index] for index in rivals])
    return entries[np.sort(first_rows)]


def _images(
    group: str, files: Mapping[str, Blob], notes: list[Note]
) -> Iterator[tuple[str | None, str, Blob]]:
    """Each image, named as ILSVRC does, with the class that its folder or its name's end gives.

    A folder that is not named by a WNID, such as `17` or `images`, gives no class.
    """
    group_class = group if WNID.fullmatch(group) else None
    for path, blob in files.items():
        folder, _, name = path.rpartition("/")
        stem, _, suffix = name.rpartition(".")
        if suffix.lower() not in _JPEG_SUFFIXES:
            if suffix != "xml" and name != "val_map.txt":  # That is MLPerf's list of labels.
                notes.append(Note("left_out", name, "not named .JPEG, .jpeg or .jpg"))
            continue
        claimed = group_class
        if folder and (in_path := WNID.findall(folder)):
            claimed = in_path[-1]
        if stem.count("_") > 1 and stem[-10:-8] == "_n" and WNID.fullmatch(wnid := stem[-9:]):
            if claimed not in (None, wnid):
                raise DatasetError(
                    f"{blob.where}: its name says class {wnid} but it lies in {claimed}. Move it."
                )
            yield wnid, f"{stem[:-10]}.JPEG", blob
        else:
            yield claimed, name if suffix == "JPEG" else f"{stem}.JPEG", blob
