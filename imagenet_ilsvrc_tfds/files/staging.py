"""The one way a folder is published: made beside its place, under a lock, then renamed.

<target>.unfinished/
  lock
  content/   what will be <target>
  ...        whatever else the work needs
"""

import contextlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage

log = logging.getLogger(__name__)


@contextlib.contextmanager
def staged(target: Path, *, resumable: bool) -> Iterator[Path]:
    """Yields the folder to fill. Whatever is at `target` stays until that has succeeded."""
    root = _root(target)
    content = root / "content"
    new_parents = [parent for parent in root.parents if not parent.exists()]
    if not resumable and {path.name for path in root.glob("*")} - {"lock", "content", "replaced"}:
        raise DatasetError(f"{root} is in the way. Move it, or choose another folder.")
    with _locked(root):
        if not resumable:
            shutil.rmtree(content, ignore_errors=True)
        content.mkdir(exist_ok=True)
        try:
            yield content
            _publish(content, target)
        except BaseException as error:
            if resumable and any(p.is_file() and p.name != "lock" for p in root.rglob("*")):
                error.add_note(f"Unfinished work is kept in {root}; the same command resumes it.")
            else:
                shutil.rmtree(root, ignore_errors=True)
                for parent in new_parents:
                    with contextlib.suppress(OSError):
                        parent.rmdir()
            raise
        shutil.rmtree(root, ignore_errors=True)


def sweep(target: Path) -> None:
    """Removes what is left when a process was killed just after it had published."""
    root = _root(target)
    if root.exists():
        with contextlib.suppress(DatasetError, OSError), _locked(root):
            if (root / "content").exists():
                log.warning(
                    "%s holds an unfinished --overwrite. Run that again, or delete it.", root
                )
            else:
                shutil.rmtree(root)


def _root(target: Path) -> Path:
    return target.with_name(f"{target.name}.unfinished")


def _publish(content: Path, target: Path) -> None:
    for path in [*content.rglob("*"), content]:
        storage.flush(path)
    replaced = content.with_name("replaced")
    shutil.rmtree(replaced, ignore_errors=True)
    try:
        if target.exists():
            target.rename(replaced)
        content.rename(target)
    finally:
        if replaced.exists() and not target.exists():
            replaced.rename(target)
    storage.flush(target.parent)


@contextlib.contextmanager
def _locked(root: Path) -> Iterator[None]:
    root.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(root / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise DatasetError(
            f"Another process is at work in {root}. Wait for it to finish, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()
