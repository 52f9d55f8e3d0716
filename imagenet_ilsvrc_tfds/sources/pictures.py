"""The files of a user's source: which of them are images, and what they are called."""

import fnmatch
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, listing
from imagenet_ilsvrc_tfds.files import archives, folders, loading
from imagenet_ilsvrc_tfds.files.blobs import Blob, Member
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images import codec

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"),
)
# Tables, lists and annotations. They are not opened to see whether they are images.
TEXTS = (".csv", ".tsv", ".txt", ".xml", ".json", ".yaml", ".yml", ".names", ".labels")
# In the name of a folder whose pictures may be masks.
MASKS = re.compile(r"(?i)(?<![a-z])(mask|seg|segm\w*|gt|\w*truth|label|annotation|map)s?(?![a-z])")
UNREAD = "not read; see --split, and --labels (for `folders`) or --annotations (for `boxes`)"
UNRELATED = "neither an image nor labels"
_MAY_HOLD_LABELS = (*TEXTS, ".jsonl", ".mat", ".xls", ".xlsx", ".parquet")


class Contents:
    """A source's images and other files, by their paths from its top.

    `given` are the paths that options name. What lies outside the source is added at its top.
    Whatever is read is taken out of `files`, and `report` reports the rest.
    """

    def __init__(self, source: Source, ignore: Sequence[str], given: Sequence[str]) -> None:
        self.root = archives.open_source(source, keep=TEXTS)
        self.notes: list[Note] = []
        self.added: set[str] = set()
        self.files = dict(self.root.walk())
        self.paths = {path: self._find(path) or self._add(path) for path in given}
        ignored: set[str] = set()
        for pattern in ignore:  # It matches any run of whole names in a path.
            matched = fnmatch.filter((f"/{p}/" for p in self.files), f"*/{pattern.strip('/')}/*")
            if not matched:
                raise DatasetError(
                    f"{self.root.where}: --ignore {pattern!r} matches nothing in it."
                )
            ignored.update(path[1:-1] for path in matched)
        for path in ignored.difference(self.paths.values()):
            del self.files[path]
        self.images = {
            path: self.files.pop(path)
            for path, blob in list(self.files.items())
            if not path.lower().endswith(TEXTS) and is_picture(path, blob)
        }
        self.stems = set(map(stem, self.images))

    def _find(self, given: str) -> str | None:
        """A file on disk comes first, and then any path in the source that ends in `given`."""
        known = {".", *self.files}
        known.update(*map(upward, {posixpath.dirname(path) for path in self.files}))
        whole = storage.absolute(given)
        for resolve in (str, os.path.realpath):
            if (inside := os.path.relpath(resolve(whole), resolve(self.root.where))) in known:
                return inside
        if folders.file_at(whole):
            return None
        tail = posixpath.normpath(given)
        found = [tail] if tail in known else sorted(p for p in known if p.endswith(f"/{tail}"))
        if len(found) > 1:
            raise DatasetError(f"{given} could be any of these. Say which:\n{listing(found)}")
        if not found and storage.is_local(whole) and not os.path.isdir(whole):
            raise DatasetError(f"{given}: no such file or folder, on disk or in {self.root.where}.")
        return found[0] if found else None

    def _add(self, given: str) -> str:
        whole = storage.absolute(given)
        name, taken = posixpath.basename(whole), {path.partition("/")[0] for path in self.files}
        while name in taken:
            name = f"_{name}"
        file = folders.file_at(whole)
        files = {name: file} if file else dict(folders.open_folder(whole).walk(f"{name}/"))
        self.files.update(files)
        self.added.update(files)
        return name

    def leave_out(self, names: Iterable[str], reason: str) -> None:
        self.notes += [Note("left_out", name, reason) for name in names]

    def report(self) -> list[Note]:
        """The notes, with one for each file that nothing has read."""
        for path in (path for path in self.files if not path.endswith(".pbtxt")):
            is_text = path.lower().endswith(_MAY_HOLD_LABELS)
            is_unread = is_text and not re.search("(?i)(readme|licen[cs]e)[^/]*$", path)
            self.leave_out([path], UNREAD if is_unread else UNRELATED)
        return self.notes


def upward(folder: str) -> Iterator[str]:
    """`a/b/c`, `a/b` and `a`."""
    while folder:
        yield folder
        folder = posixpath.dirname(folder)


def stem(path: str) -> str:
    """What names are compared by: `Cats/IMG_1.jpg` gives `img_1`."""
    name = unicodedata.normalize("NFC", posixpath.basename(path)).lower().replace("\xa0", " ")
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


def is_jpeg(path: str) -> bool:
    """By its name. A photograph is likely to be one, and a mask is not."""
    return path.lower().endswith((".jpg", ".jpeg"))


def is_picture(path: str, blob: Blob) -> bool:
    """A file that is named like an image counts even if it is damaged, so the build says so."""
    if path.lower().endswith(SUFFIXES) or blob.name.lower().endswith(SUFFIXES):
        return True
    try:
        if isinstance(blob, Member) and not blob.container.can_seek:
            return False
        with blob.opened() as file:
            codec.open_image(file)
    except BadFile:
        return False
    return True


def fetched(files: Mapping[str, Blob], limit: int) -> Iterator[tuple[str, Blob]]:
    """Each file in the order of its bytes, and already in memory unless it is above `limit`."""
    yield from ((path, blob) for path, blob in files.items() if blob.size > limit)
    paths = sorted((p for p in files if files[p].size <= limit), key=lambda p: files[p].place())
    yield from zip(paths, loading.loaded([files[path] for path in paths], limit), strict=True)


def clean_name(name: str, where: str) -> str:
    """The name as it is stored: composed, as it is typed and unlike what macOS writes."""
    if not name.isprintable() and any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise DatasetError(
            f"{where!r}: the name {name!r} has a control character or is not UTF-8. Rename it."
        )
    return unicodedata.normalize("NFC", name)
