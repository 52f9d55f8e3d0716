"""The store of a local file system: it has renames and locks.

<target>.unfinished/        lock, content/ (what will be <target>), and whatever the work needs
<target>.before-overwrite/  the old <target>, from one rename to the next
"""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.store import BUSY, IN_THE_WAY, RESUMES, Stat, Store, work_folder

log = logging.getLogger(__name__)


class Disk(Store):
    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def read_bytes(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def read_range(self, path: str, offset: int, size: int) -> bytes:
        descriptor = os.open(path, os.O_RDONLY)  # Once per image, so no file object is made.
        try:
            return os.pread(descriptor, size, offset)
        except OSError as error:
            error.filename = path
            raise
        finally:
            os.close(descriptor)

    def files(self, folder: str) -> dict[str, Stat]:
        if not os.path.isdir(folder):
            return {}
        with os.scandir(folder) as items:
            stats = {item.name: item.stat() for item in items if item.is_file()}
        return {name: Stat(stat.st_size, stat.st_mtime) for name, stat in stats.items()}

    def folders(self, folder: str) -> list[str]:
        if not os.path.isdir(folder):
            return []
        with os.scandir(folder) as items:
            return sorted(item.name for item in items if item.is_dir())

    def stat(self, path: str) -> Stat | None:
        found = os.stat(path) if os.path.isfile(path) else None
        return Stat(found.st_size, found.st_mtime) if found else None

    def put(self, file: Path, path: str, *, durable: bool = True) -> None:
        if durable:
            _flush(file)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.replace(file, path)

    def local_copy(self, path: str, scratch: Path) -> contextlib.AbstractContextManager[Path]:
        return contextlib.nullcontext(Path(path))

    def scratch(self, work: str) -> Path:
        folder = Path(work, "scratch")
        folder.mkdir(exist_ok=True)
        return folder

    def move(self, path: str, to: str) -> None:
        os.makedirs(os.path.dirname(to), exist_ok=True)
        os.replace(path, to)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)

    @contextlib.contextmanager
    def staged(self, target: str, *, resumable: bool) -> Iterator[str]:
        self.recover(target)
        place, work, old = _places(target)
        content = work / "content"
        new_parents = [parent for parent in work.parents if not parent.exists()]
        foreign = {path.name for path in work.glob("*")} - {"lock", "content", "scratch"}
        if old.exists() or (foreign and not resumable):
            raise DatasetError(IN_THE_WAY.format(old if old.exists() else work))
        with self.claimed(os.fspath(work)):
            shutil.rmtree(work / "scratch", ignore_errors=True)
            if not resumable:
                shutil.rmtree(content, ignore_errors=True)
            content.mkdir(exist_ok=True)
            try:
                yield os.fspath(content)
                _publish(content, place, old)
            except BaseException as error:
                shutil.rmtree(work / "scratch", ignore_errors=True)
                if resumable and any(path.is_file() for path in work.glob("*/*")):
                    error.add_note(RESUMES.format(work))
                else:
                    self.discard(os.fspath(work))
                    for parent in new_parents:
                        with contextlib.suppress(OSError):
                            parent.rmdir()
                raise
            self.discard(os.fspath(work))

    @contextlib.contextmanager
    def claimed(self, work: str) -> Iterator[None]:
        os.makedirs(work, exist_ok=True)
        lock = filelock.FileLock(f"{work}/lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise DatasetError(BUSY.format(work)) from None
        try:
            yield
        finally:
            lock.release()

    def discard(self, work: str) -> None:
        # The lock goes last: it keeps others out, and tells `recover` that the folder is ours.
        for name in self.folders(work):
            shutil.rmtree(f"{work}/{name}", ignore_errors=True)
        shutil.rmtree(work, ignore_errors=True)

    def recover(self, target: str) -> None:
        place, work, old = _places(target)
        ours = (work / "lock").exists()  # If the user has deleted the work, nobody is at it.
        claim = self.claimed(os.fspath(work)) if ours else contextlib.nullcontext()
        with contextlib.suppress(DatasetError, OSError), claim:
            if old.exists() and not place.exists():
                log.warning("An --overwrite was cut short, so the old %s is back.", place)
                old.rename(place)
            elif ours and place.exists() and not (work / "content").exists():
                shutil.rmtree(old, ignore_errors=True)
                self.discard(os.fspath(work))


def _places(target: str) -> tuple[Path, Path, Path]:
    """A link is followed, so that the work is done on the disk that it leads to."""
    real = os.path.realpath(target) if os.path.islink(target) else target
    return Path(real), Path(work_folder(real)), Path(f"{real}.before-overwrite")


def _publish(content: Path, target: Path, old: Path) -> None:
    for path in [*content.rglob("*"), content]:
        _flush(path)
    try:
        if target.exists():
            target.rename(old)
        content.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
    _flush(target.parent)
    shutil.rmtree(old, ignore_errors=True)


def _flush(path: Path) -> None:
    """Waits until a file's bytes, or a folder's list of names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
