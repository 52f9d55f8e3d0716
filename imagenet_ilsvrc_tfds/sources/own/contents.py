"""The files of a user's source, and the account of what became of each."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence

from imagenet_ilsvrc_tfds import limits, storage
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import archives, folders
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import ignoring

_BYTES_HELD = 64 << 20


class Listing:
    """A source's files. It is listed once, however many readings of it are tried."""

    def __init__(self, source: Source) -> None:
        self.root = archives.open_source(source, keep=pictures.TEXTS)
        self.files = dict(self.root.walk())
        self._sniffed: dict[Blob, bool] = {}
        self._held: dict[Blob, Blob] = {}
        self._room = _BYTES_HELD

    def is_image(self, path: str, blob: Blob) -> bool:
        if path.lower().endswith(pictures.SUFFIXES):
            return True
        if path.lower().endswith(pictures.TEXTS):
            return False
        if blob not in self._sniffed:
            self._sniffed[blob] = pictures.is_picture(path, blob)
        return self._sniffed[blob]

    def fetched(self, files: Mapping[str, Blob]) -> Iterator[tuple[str, Blob]]:
        """The files in memory, unless they are large. The first 64 MiB are read only once."""
        missing = {}
        for path, blob in files.items():
            if blob in self._held:
                yield path, self._held[blob]
            else:
                missing[path] = blob
        for path, loaded in pictures.fetched(missing, limits.ANNOTATION_BYTES):
            if loaded.size <= self._room:
                self._held[missing[path]] = loaded
                self._room -= loaded.size
            yield path, loaded

    def find(self, given: str) -> str | None:
        """The path in the source that an option means, or None if it means one elsewhere.

        A file on disk comes first, and then any path in the source that ends in `given`.
        """
        known = {".", *self.files}
        for folder in set(map(posixpath.dirname, self.files)):
            known.update(pictures.upward(folder))
        whole = storage.absolute(given)
        for resolve in (str, os.path.realpath):
            inside = os.path.relpath(resolve(whole), resolve(self.root.where))
            if inside in known:
                return inside
        if folders.file_at(whole):
            return None
        tail = posixpath.normpath(given)
        if tail in known:
            return tail
        found = sorted(path for path in known if path.endswith(f"/{tail}"))
        if len(found) > 1:
            raise DatasetError(f"{given} could be any of these. Say which:\n{listing(found)}")
        if not found and storage.is_local(whole) and not os.path.isdir(whole):
            raise DatasetError(f"{given}: no such file or folder, on disk or in {self.root.where}.")
        return found[0] if found else None


class Contents:
    """One reading's images and other files, by their paths from the source's top.

    `given` are the paths that options name. What lies outside the source is added at its top.
    `read` are files that options have used up.
    A file that is used is taken out of `files`, so the check finds there what is unexplained.
    """

    def __init__(
        self, listed: Listing, ignore: Sequence[str], given: Sequence[str], read: Sequence[str] = ()
    ) -> None:
        self.listing, self.root = listed, listed.root
        self.files = dict(listed.files)
        for path in read:
            self.files.pop(os.path.relpath(path, self.root.where), None)
        self.added: set[str] = set()
        self.paths = {path: listed.find(path) or self._add(path) for path in given}
        self.ignored = self._take_ignored(ignore)
        self.ignored_stems = set(map(pictures.stem, self.ignored))
        self.images: dict[str, Blob] = {}
        for path, blob in list(self.files.items()):
            if listed.is_image(path, blob):
                self.images[path] = self.files.pop(path)
        self.stems = set(map(pictures.stem, self.images))

        # The account of what is not stored. The first three give each image's reason.
        self.excused: dict[str, str] = {}  # The source or the user says that it is not wanted.
        self.unlisted: dict[str, str] = {}  # No annotation, table or list has it.
        self.strays: dict[str, str] = {}  # It lies outside the classes or the splits.
        self.orphans: dict[str, str] = {}  # An annotation or a row without an image, and its file.
        self.faults: dict[str, str] = {}  # Why a text file could not be read as a table.
        self.notes: list[Note] = []
        self.warnings: list[str] = []  # They are logged only if this reading is the one taken.

    def _add(self, given: str) -> str:
        whole = storage.absolute(given)
        name = posixpath.basename(whole)
        taken = {path.partition("/")[0] for path in self.files}
        while name in taken:
            name = f"_{name}"
        file = folders.file_at(whole)
        files = {name: file} if file else dict(folders.open_folder(whole).walk(f"{name}/"))
        self.files.update(files)
        self.added.update(files)
        return name

    def _take_ignored(self, patterns: Sequence[str]) -> dict[str, Blob]:
        paths: set[str] = set()
        for pattern in patterns:
            matched = ignoring.matched(pattern, self.files)
            if not matched:
                raise DatasetError(
                    f"{self.root.where}: --ignore {pattern!r} matches nothing in it."
                )
            paths |= matched
        return {path: self.files.pop(path) for path in paths.difference(self.paths.values())}

    def fetched(self, *suffixes: str) -> Iterator[tuple[str, Blob]]:
        """The files that are still unused, and end in one of these."""
        files = {}
        for path, blob in self.files.items():
            if path.lower().endswith(suffixes):
                files[path] = blob
        return self.listing.fetched(files)

    def is_sidecar(self, path: str) -> bool:
        """Whether a file is named like an image, as `a.xml` and `a.jpg.xml` are like `a.jpg`."""
        name = posixpath.splitext(path)[0]
        return pictures.folded(name) in self.stems or pictures.stem(name) in self.stems

    def excuse(self, images: Iterable[str], reason: str) -> None:
        self.excused.update(dict.fromkeys(images, reason))

    def add_orphan(self, name: str, stem: str, file: str) -> None:
        """An annotation whose image the user told us to ignore is no orphan."""
        if stem not in self.ignored_stems:
            self.orphans[name] = file

    def pass_over(self, path: str, reason: str) -> None:
        """Accounts for a file that is not used, and is no cause for doubt."""
        self.files.pop(path, None)
        self.notes.append(Note("left_out", path, reason))

    def report(self) -> list[Note]:
        """The notes, with one for everything that is left out."""
        reasons = self.strays | self.unlisted | self.excused
        for name, file in self.orphans.items():
            is_row = name != file
            reasons[name] = (
                f"in {file}, but not to be found" if is_row else "an annotation without its image"
            )
        for path in self.files:
            if not path.endswith(".pbtxt"):
                reasons[path] = pictures.UNRELATED
        return self.notes + [Note("left_out", name, why) for name, why in reasons.items()]
