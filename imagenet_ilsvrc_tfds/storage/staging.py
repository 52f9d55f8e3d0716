"""Making a folder beside its target, under a lease, and then putting it in the target's place.

    <target>.unfinished/
      .imagenet-ilsvrc  shows that we made this folder
      claims/           who is at work (lease.py)
      content/          what will be <target>
      swap.json         the files that the swap replaces. It is there until all is cleared up
    <target>.before-overwrite/  the old <target>, from one rename to the next

Where folders can be renamed, a swap that was cut short is undone. Elsewhere the files are moved
one by one, with the description last, and a swap that was cut short is completed.
"""

import contextlib
import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.storage import bucket, disk, lease, mounts, paths
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE

log = logging.getLogger(__name__)

SUFFIX = ".unfinished"
REQUEST = "request.json"
WORK_FOLDERS = ("content", "journal", "spill", "listings")
_MARK, _SWAP, _TRIAL = ".imagenet-ilsvrc", "swap.json", "trial"
_FROM_OLDER_RELEASES = ("piles", "scratch", "lock", "publishing", "published")
_OUR_NAMES = (*WORK_FOLDERS, *_FROM_OLDER_RELEASES, _TRIAL, REQUEST, _MARK)
_IN_A_RESULT = {"manifest.json", ".imagenet-ilsvrc.json"}  # Of a dataset, and of an export.
_INFO = "dataset_info.json"  # Nothing loads without it.


def work_folder(target: str) -> str:
    return _followed(target) + SUFFIX


def scratch(work: str) -> Path:
    """A folder of this machine, for files on their way to a bucket."""
    name = hashlib.sha256(os.fsencode(work)).hexdigest()[:16]
    return Path(tempfile.gettempdir(), f"imagenet-ilsvrc-{os.getuid()}-{name}")


@contextlib.contextmanager
def staged(target: str, *, resumable: bool) -> Iterator["Staging"]:
    """Locks the work folder, and deletes it on exit unless it holds work to be resumed."""
    if not paths.is_local(target) and target.count("/") < 3:
        raise DatasetError(f"{target} is a whole bucket. Name a folder in it.")
    work = work_folder(target)
    paths.require_writable(work)
    new_parents = _missing_parents(work)
    try:
        with lease.Lease(work) as held:
            staging = Staging(_followed(target), held)
            staging.open(resumable)
            try:
                yield staging
            except BaseException as error:
                with contextlib.suppress(DatasetError, OSError):  # The first error is told.
                    if staging.close(resumable):
                        error.add_note(
                            f"Unfinished work is kept in {work}; the same command resumes it."
                        )
                raise
            staging.close(resumable)
    finally:
        with contextlib.suppress(DatasetError, OSError):
            store = paths.store(work)
            store.tidy(f"{work}/{lease.FOLDER}")
            if not store.folders(work):
                store.tidy(work)
            for parent in new_parents:
                parent.rmdir()


def recover(target: str) -> None:
    """Clears up after a process that was killed in or after its swap, if we may."""
    work, store = work_folder(target), paths.store(target)
    names = store.files(work)
    if _SWAP in names or (REQUEST not in names and store.folders(work)):
        with contextlib.suppress(DatasetError, OSError), staged(target, resumable=True):
            pass


class Staging:
    def __init__(self, target: str, held: lease.Lease) -> None:
        self.target, self.lease, self._store = target, held, paths.store(target)
        self.work, self._old = target + SUFFIX, f"{target}.before-overwrite"
        self.content = f"{self.work}/content"
        self._renames_folders = False

    def open(self, resumable: bool) -> None:
        names = {*self._store.files(self.work), *self._store.folders(self.work)}
        is_older = resumable and {REQUEST, "journal"} <= names  # Older releases left no mark.
        is_ours = _MARK in names or self._read_swap() or is_older
        if not is_ours and self._files(*names - {lease.FOLDER}):
            raise DatasetError(f"{self.work} is in the way. Move it, or choose another folder.")
        if is_ours or self._store.files(self._old).keys() & _IN_A_RESULT:
            self._finish_or_undo_swap()
        if not resumable:
            self.discard()
        self._store.write(f"{self.work}/{_MARK}", b"")

    def close(self, resumable: bool) -> bool:
        """Returns whether work was kept."""
        shutil.rmtree(scratch(self.work), ignore_errors=True)
        self.lease.renew()
        bucket.abort_uploads(self.work, self.target)
        if self._store.stat(f"{self.work}/{_SWAP}") or (resumable and self._files(*WORK_FOLDERS)):
            return True
        self.discard()
        return False

    def check_can_publish(self) -> None:
        """Tries each file operation that `publish` needs, so that a build fails early."""
        first, second = (f"{self.work}/{_TRIAL}/{name}/file" for name in "ab")
        steps: dict[str, Callable[[], object]] = {
            "write a file": lambda: self._store.write(first, b"1", durable=True),
            "rename a file": lambda: self._store.move(first, second),
            "read a file": lambda: self._store.read_bytes(second),
            "rename a folder": lambda: self._try_folder_rename(os.path.dirname(second)),
            "delete a file": lambda: self._remove(_TRIAL),
        }
        for operation, step in steps.items():
            try:
                step()
            except OSError as error:
                raise DatasetError(
                    f"Cannot {operation} in {self.work}: {error.strerror}. Choose a folder on "
                    "another file system. For a mounted bucket, give its gs:// or s3:// path."
                ) from None
        if self._store.walk(self._old):
            raise DatasetError(f"{self._old} is in the way. Move it, or choose another folder.")
        if paths.is_local(self.work):
            paths.require_writable(self.target)
        else:
            shutil.rmtree(scratch(self.work), ignore_errors=True)
            scratch(self.work).mkdir(0o700)  # This fails if another user has put one there.

    def _try_folder_rename(self, folder: str) -> None:
        if paths.is_local(folder):
            with contextlib.suppress(OSError):
                os.rename(folder, f"{folder}-renamed")
                mount = mounts.of_device(os.stat(self.work).st_dev, self.work)
                self._renames_folders = not (mount.is_object_store or os.path.ismount(self.target))

    def publish(self, require_replaceable: Callable[[], None]) -> None:
        """`require_replaceable` raises unless every file that is now in the target may go."""
        swap = {"by_rename": self._renames_folders, "old": list(self._store.walk(self.target))}
        require_replaceable()
        swap["new"] = list(self._store.walk(self.content))
        self.lease.renew()
        self._store.write(f"{self.work}/{_SWAP}", json.dumps(swap).encode(), durable=True)
        if not self._renames_folders:
            self._finish_or_undo_swap(just_begun=True)
            return
        try:
            for folder, _, _ in os.walk(self.content):
                disk.sync(folder)
            if os.path.exists(self.target):
                with contextlib.suppress(OSError):  # Some mounts have no modes.
                    shutil.copymode(self.target, self.content)
                os.rename(self.target, self._old)
            os.rename(self.content, self.target)
            disk.sync(os.path.dirname(self.target))
        finally:
            self._finish_or_undo_swap()

    def _finish_or_undo_swap(self, *, just_begun: bool = False) -> None:
        """Undoes or completes a swap that has begun."""
        if os.path.isdir(self._old) and not os.path.exists(self.target):
            log.warning("An --overwrite was cut short, so the old %s is back.", self.target)
            os.rename(self._old, self.target)
        if not (swap := self._read_swap()):  # It did not begin.
            self._store.remove([f"{self.work}/{_SWAP}"])
            return
        unmoved = self._store.walk(self.content)
        if swap["by_rename"] and unmoved:
            self._store.remove([f"{self.work}/{_SWAP}"])
            return
        if swap["by_rename"]:
            self._store.remove(f"{self._old}/{name}" for name in swap["old"])
            self._store.tidy(self._old)
        elif left := [name for name in swap["new"] if name in unmoved]:
            if not just_begun:
                log.warning("Publishing %s was cut short, and is completed now.", self.target)
            self._move_in(left, stale=set(swap["old"]) - set(swap["new"]))
        self.discard()

    def _read_swap(self) -> dict[str, Any] | None:
        try:
            swap = json.loads(self._store.read_bytes(f"{self.work}/{_SWAP}"))
            return {key: swap[key] for key in ("by_rename", "old", "new")}
        except (FileNotFoundError, *MALFORMED):
            return None

    def _move_in(self, names: list[str], stale: set[str]) -> None:
        def move(name: str) -> None:
            self.lease.require()
            self._store.move(f"{self.content}/{name}", f"{self.target}/{name}")

        if _INFO in names:
            self._store.remove([f"{self.target}/{_INFO}"])
        self._store.remove(f"{self.target}/{name}" for name in stale)
        list(parallel.imap(move, (name for name in names if name != _INFO), REQUESTS_AT_ONCE))
        self.lease.renew()
        if _INFO in names:
            move(_INFO)
        if stale:
            self._store.tidy(self.target)

    def discard(self) -> None:
        """Removes what we put into the work folder. The files that show it to be ours go last."""
        self._remove(*_OUR_NAMES[:-1])
        for name in _MARK, _SWAP:
            self._store.remove([f"{self.work}/{name}"])

    def _remove(self, *names: str) -> None:
        self._store.remove(self._files(*names))
        for name in set(self._store.folders(self.work)).intersection(names):
            self._store.tidy(f"{self.work}/{name}")

    def _files(self, *names: str) -> list[str]:
        """The work folder's files that have one of these names, or lie in a folder that has."""
        found = self._store.walk(self.work)
        return [f"{self.work}/{path}" for path in found if path.partition("/")[0] in names]


def _followed(target: str) -> str:
    """A link is followed, so that the work is done on the disk that it leads to."""
    return os.path.realpath(target) if os.path.islink(target) else target


def _missing_parents(work: str) -> list[Path]:
    return [p for p in Path(work).parents if not p.exists()] if paths.is_local(work) else []
