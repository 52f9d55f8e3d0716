"""One view of a folder, whether it is on a disk, in a bucket or inside an archive."""

import abc
import dataclasses
import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import UNREADABLE, Blob, FileBlob, MissingBlob
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.storage import disk

_LITTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir", "lost+found"})
_LONGEST_CHAIN_OF_LINKS = 40
_IN_ICLOUD = "only a placeholder of iCloud Drive. Choose Download Now for its folder in the Finder"


@dataclasses.dataclass(frozen=True)
class Source:
    """A path to read, and what reading it may use."""

    path: str
    pool: parallel.Pool
    listings: Listings = Listings()
    for_check: bool = False  # Find box files even if none are asked for.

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

    def unwrapped(self, is_content: Callable[[str], object] = lambda name: False) -> "Folder":
        """Goes down through lone folders, such as an archive wraps its content in."""
        inner = self.folders()
        if len(inner) != 1 or any(map(is_content, inner)):
            return self
        return next(iter(inner.values())).unwrapped(is_content)

    def walk(self, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, Blob]]:
        """Every file at any depth, with its path from here, in sorted order."""
        real = os.path.realpath(self.where)
        if real in above:
            raise DatasetError(f"{self.where}: a link leads back to its own folder. Remove it.")
        for name, blob in sorted(self.files().items()):
            yield prefix + name, blob
        for name, folder in self.folders().items():
            yield from folder.walk(f"{prefix}{name}/", (*above, real))


class PartOfFolder(Folder):
    """Some of a folder's files and folders, without the rest."""

    def __init__(self, where: str, files: dict[str, Blob], folders: dict[str, Folder]) -> None:
        self.where, self._files, self._folders = where, files, folders

    def folders(self) -> dict[str, Folder]:
        return self._folders

    def files(self) -> dict[str, Blob]:
        return self._files


def _is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith("._")


def _is_placeholder(name: str) -> bool:
    """iCloud Drive leaves `.a.jpg.icloud` where it has taken `a.jpg` off the disk."""
    return name.endswith(".icloud") and name.startswith(".")


def _list_as_missing(placeholder: str, files: dict[str, Blob], where: str) -> None:
    """Lists `.a.jpg.icloud` as a missing `a.jpg`, unless that file is there too."""
    name = placeholder[1:].removesuffix(".icloud")
    files.pop(placeholder, None)
    files.setdefault(name, MissingBlob(name, 0, where, _IN_ICLOUD))


def _is_shown_folder(name: str) -> bool:
    return name not in _LITTER and not name.startswith(".")


def open_folder(path: str) -> Folder:
    if storage.is_local(path):
        if os.path.isdir(path):
            return _LocalFolder(path)
    elif (folder := _StoredFolder(path)).files() or folder.folders():
        return folder
    problem = "is not a folder" if file_at(path) else "does not exist"
    raise DatasetError(f"{path} {problem}. Give the folder that holds the images.")


def file_at(path: storage.PathLike) -> FileBlob | None:
    where = storage.absolute(path)
    found = storage.stat(where)
    folder, _, name = where.rpartition("/")
    return FileBlob(name, found.size, folder, found.mtime, found.identity) if found else None


def open_file(path: storage.PathLike) -> FileBlob:
    if (file := file_at(path)) is None:
        raise DatasetError(f"{storage.absolute(path)}: no such file.")
    return file


class _StoredFolder(Folder):
    """Each listing is made once: finding a layout asks the same folder many questions."""

    def __init__(self, where: str) -> None:
        self.where = where
        self._folders: dict[str, Folder] | None = None
        self._files: dict[str, Blob] | None = None

    def folders(self) -> dict[str, Folder]:
        if self._folders is None:
            names = sorted(filter(_is_shown_folder, self._list_folders()))
            self._folders = {name: type(self)(posixpath.join(self.where, name)) for name in names}
        return self._folders

    def files(self) -> dict[str, Blob]:
        if self._files is None:
            self._files = self._list_files()
            for name in list(filter(_is_placeholder, self._files)):
                _list_as_missing(name, self._files, self.where)
        return self._files

    def _list_folders(self) -> Iterable[str]:
        return storage.store(self.where).folders(self.where)

    def _list_files(self) -> dict[str, Blob]:
        return {
            name: FileBlob(name, found.size, self.where, found.mtime, found.identity)
            for name, found in storage.store(self.where).files(self.where).items()
            if not _is_litter(name)
        }


class _LocalFolder(_StoredFolder):
    """It also lists broken links and unreadable files, each with the reason."""

    def _list_folders(self) -> Iterable[str]:
        return [item.name for item in self._items() if _is_folder(item)]

    def _list_files(self) -> dict[str, Blob]:
        user = os.geteuid()
        return {
            item.name: self._file(item, user)
            for item in self._items()
            if not _is_litter(item.name) and not _is_folder(item)
        }

    def _items(self) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(self.where) as items:
                yield from items
        except PermissionError as error:
            raise DatasetError(
                f"{self.where}: this folder {UNREADABLE} ({error.strerror}), and may hold images. "
                "Make it readable, or move it out of the source."
            ) from None

    def _file(self, item: os.DirEntry[str], user: int) -> Blob:
        try:
            found = item.stat()
            if not stat.S_ISREG(found.st_mode):  # Such as a pipe, which would never end.
                return MissingBlob(item.name, 0, self.where)
            if not found.st_mode & (stat.S_IRUSR if found.st_uid == user else stat.S_IROTH):
                os.close(os.open(item, os.O_RDONLY))  # A group or an ACL may still let us in.
        except FileNotFoundError:
            return MissingBlob(item.name, 0, self.where)
        except OSError as error:
            return MissingBlob(item.name, 0, self.where, f"{UNREADABLE} ({error.strerror})")
        size, mtime, identity = disk.described(found, item.path)
        return FileBlob(item.name, size, self.where, mtime, identity)


def _is_folder(item: os.DirEntry[str]) -> bool:
    try:
        return item.is_dir()
    except OSError:  # A link that cannot be followed. It is listed as a file, with the reason.
        return False


class Link(NamedTuple):
    """A hard link's target starts from the archive's top, a symbolic one's from its own folder."""

    target: str
    is_hard: bool


Item = tuple[str, Blob | Link | None]  # A path in an archive, and what is there. None is a folder.


class ArchiveFolder(Folder):
    """What unpacking the items would give. Of two with one path, the later counts."""

    def __init__(self, where: str, items: Iterable[Item] = ()) -> None:
        self.where = where
        self._folders: dict[str, ArchiveFolder] = {}
        self._files: dict[str, Blob] = {}
        self._links: dict[str, str] = {}
        links, litter, placeholders = [], [], []
        current, folder = "", self
        for path, item in items:
            if item is None:
                self._descend(path)
                continue
            parent, _, name = path.rpartition("/")
            if parent != current:
                current, folder = parent, self._descend(parent)
            folder._links.pop(name, None)
            if isinstance(item, Link):
                if item.is_hard and (text := self._link_at(item.target)):
                    item = Link(text, False)  # It then starts from its own folder.
                target = self._follow(item.target) if item.is_hard else None
                if not item.is_hard:
                    folder._links[name] = item.target
                    links.append((folder, name, path))
                item = target if isinstance(target, Blob) else MissingBlob(name, 0, folder.where)
            folder._files[name] = item
            if _is_litter(name):
                litter.append((folder, name))
            elif _is_placeholder(name):
                placeholders.append((folder, name))
        for folder, name, path in links:
            if isinstance(target := self._follow(path), ArchiveFolder):
                folder._folders[name] = target
                folder._files.pop(name, None)
            elif target:
                folder._files[name] = target
        for folder, name in litter:  # Only now, as a link may lead to such a file.
            folder._files.pop(name, None)
        for folder, name in placeholders:
            _list_as_missing(name, folder._files, folder.where)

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

    def _link_at(self, path: str) -> str | None:
        parent, _, name = path.rpartition("/")
        folder = self._follow(parent)
        return folder._links.get(name) if isinstance(folder, ArchiveFolder) else None

    def _follow(self, path: str) -> "Blob | ArchiveFolder | None":
        """What a path from the archive's top leads to, through any symbolic links."""
        trail, names, hops = [self], path.split("/"), 0
        while names and trail:
            name, here = names.pop(0), trail[-1]
            if name == "..":
                trail.pop()
            elif name in here._links:
                hops += 1
                if hops > _LONGEST_CHAIN_OF_LINKS or here._links[name].startswith("/"):
                    return None
                names[:0] = here._links[name].split("/")
            elif name in here._folders:
                trail.append(here._folders[name])
            elif name not in ("", "."):
                return None if names else here._files.get(name)
        return trail[-1] if trail else None
