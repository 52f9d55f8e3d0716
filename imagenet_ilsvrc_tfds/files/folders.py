"""One view of a folder, whether it is on a disk, in a bucket or inside an archive."""

import abc
import dataclasses
import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from etils import epath

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, MissingBlob

_LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir"})
_LONGEST_CHAIN_OF_LINKS = 8


@dataclasses.dataclass(frozen=True)
class Source:
    """A path to read, and what reading it may use."""

    path: str
    pool: parallel.Pool
    extract_dir: Path = Path()
    only_looking: bool = False  # Unpack nothing, and find box files even if none are asked for.

    @property
    def threads(self) -> int:
        return self.pool.threads


class Folder(abc.ABC):
    """Listings follow links, and leave out hidden folders and what file managers leave behind."""

    where: str

    @property
    def name(self) -> str:
        return posixpath.basename(self.where)

    @abc.abstractmethod
    def folders(self) -> dict[str, "Folder"]: ...

    @abc.abstractmethod
    def files(self) -> dict[str, Blob]: ...

    def find(self, *names: str) -> "Folder | None":
        """The folder at a path below this one, in any letter case."""
        if not names:
            return self
        for name, folder in self.folders().items():
            if name.lower() == names[0].lower() and (found := folder.find(*names[1:])):
                return found
        return None

    def walk(self, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, Blob]]:
        """Every file at any depth, with its path from here, in sorted order."""
        real = os.path.realpath(self.where)
        if real in above:
            raise DatasetError(f"{self.where}: a link leads back to its own folder. Remove it.")
        for name, blob in sorted(self.files().items()):
            yield prefix + name, blob
        for name, folder in self.folders().items():
            yield from folder.walk(f"{prefix}{name}/", (*above, real))


def _is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith("._")


def _is_shown_folder(name: str) -> bool:
    return name not in _LITTER and not name.startswith(".")


def open_folder(path: str) -> Folder:
    if not epath.Path(path).is_dir():
        problem = "is not a folder" if epath.Path(path).exists() else "does not exist"
        raise DatasetError(f"{path} {problem}. Give the folder that holds the images.")
    return _LocalFolder(path) if storage.is_local(path) else _RemoteFolder(path)


def open_file(path: epath.PathLike) -> FileBlob:
    path = epath.Path(storage.absolute(path))
    if not path.exists() or path.is_dir():
        raise DatasetError(f"{path}: no such file.")
    stat = path.stat()
    return FileBlob(path.name, stat.length, os.fspath(path.parent), float(stat.mtime))


@dataclasses.dataclass
class _LocalFolder(Folder):
    where: str

    def folders(self) -> dict[str, Folder]:
        with os.scandir(self.where) as items:
            names = [item.name for item in items if item.is_dir() and _is_shown_folder(item.name)]
        return {name: _LocalFolder(os.path.join(self.where, name)) for name in sorted(names)}

    def files(self) -> dict[str, Blob]:
        files: dict[str, Blob] = {}
        with os.scandir(self.where) as items:
            for item in items:
                name = item.name
                if _is_litter(name):
                    continue
                if item.is_file():
                    stat = item.stat()
                    files[name] = FileBlob(name, stat.st_size, self.where, stat.st_mtime)
                elif not item.is_dir():  # A link to nothing, or a pipe that would never end.
                    files[name] = MissingBlob(name, 0, self.where)
        return files


@dataclasses.dataclass
class _RemoteFolder(Folder):
    where: str

    def folders(self) -> dict[str, Folder]:
        paths = sorted(path for path in epath.Path(self.where).iterdir() if path.is_dir())
        return {p.name: _RemoteFolder(os.fspath(p)) for p in paths if _is_shown_folder(p.name)}

    def files(self) -> dict[str, Blob]:
        paths = (path for path in epath.Path(self.where).iterdir() if not path.is_dir())
        return {path.name: open_file(path) for path in paths if not _is_litter(path.name)}


@dataclasses.dataclass(frozen=True)
class Link:
    """A link inside an archive. `target` starts from the archive's top."""

    target: str

    @classmethod
    def symbolic(cls, path: str, target: str) -> "Link":
        return cls(posixpath.join(posixpath.dirname(path), target))


Member = tuple[str, Blob | Link | None]  # A path in an archive; None is a folder.


class ArchiveFolder(Folder):
    def __init__(self, where: str, members: Iterable[Member] = ()) -> None:
        self.where = where
        self._folders: dict[str, ArchiveFolder] = {}
        self._files: dict[str, Blob] = {}
        links = []
        for path, member in members:
            if member is None:
                self._descend(path)
                continue
            parent, _, name = path.rpartition("/")
            folder = self._descend(parent) if parent else self
            if isinstance(member, Link):
                links.append((folder, name, member))
            elif not _is_litter(name):
                folder._files[name] = member  # As when unpacking, the last of a name counts.
        self._resolve(links)

    def folders(self) -> dict[str, Folder]:
        return {name: f for name, f in sorted(self._folders.items()) if _is_shown_folder(name)}

    def files(self) -> dict[str, Blob]:
        return self._files

    def _descend(self, path: str) -> "ArchiveFolder":
        folder = self
        for name in path.split("/"):
            if name not in ("", "."):
                if name not in folder._folders:
                    folder._folders[name] = ArchiveFolder(f"{folder.where}/{name}")
                folder = folder._folders[name]
        return folder

    def _resolve(self, links: list[tuple["ArchiveFolder", str, Link]]) -> None:
        for _ in range(_LONGEST_CHAIN_OF_LINKS):
            for folder, name, link in links:
                path, _, target_name = posixpath.normpath(link.target).rpartition("/")
                parent = self.find(*path.split("/")) if path else self
                if not isinstance(parent, ArchiveFolder):
                    continue
                if target_name in parent._files:
                    folder._files[name] = parent._files[target_name]
                elif target_name in parent._folders:
                    folder._folders[name] = parent._folders[target_name]
        for folder, name, _link in links:
            if name not in folder._folders:
                folder._files.setdefault(name, MissingBlob(name, 0, folder.where))
