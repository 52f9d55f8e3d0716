"""Giving the finished tree its name."""

import ctypes
import os
import sys
from collections.abc import Iterable, Mapping

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import DatasetError, counted, listing
from imagenet_ilsvrc_tfds.storage import disk, mounts
from imagenet_ilsvrc_tfds.storage.staging import Staging


def publish(staged: Staging, sizes: Mapping[str, int]) -> None:
    """`sizes` has every file of the tree, by its path.

    `Staging.publish` can replace a folder on any file system, and to do so reads each file's size
    three times. That is 4 million requests here, where a new name needs only a rename.
    """
    content, target = staged.attempt.content, staged.target
    _flush(content)
    if os.path.exists(target) or not mounts.renames_folder(target):
        staged.publish(sizes, lambda: require_empty(target))
        return
    require_present(sizes, content, "Stop what deletes them, and run this again.")
    staged.lease.renew()
    os.rename(content, target)
    disk.sync(os.path.dirname(target))


def require_empty(target: str) -> None:
    names = os.listdir(target) if os.path.isdir(target) else []
    if others := sorted(name for name in names if not storage.is_litter(name)):
        raise DatasetError(
            f"{target} is not empty, and nothing is ever replaced:\n{listing(others, 5)}\n"
            "Name a new folder."
        )


def require_present(paths: Iterable[str], top: str, remedy: str) -> None:
    """It lists the 2,000 folders, and asks about no file."""
    lost = set(paths)
    for folder, _, names in os.walk(top):
        prefix = f"{folder}/"[len(top) + 1 :]
        lost.difference_update(prefix + name for name in names)
    if lost:
        raise DatasetError(
            f"{top} has lost {counted(len(lost), 'file')}:\n{listing(sorted(lost), 5)}\n{remedy}"
        )


def _flush(folder: str) -> None:
    """Waits until the folder's file system has stored everything: one call, not one per image."""
    if sys.platform != "linux":
        os.sync()
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
    finally:
        os.close(descriptor)
