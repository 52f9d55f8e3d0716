"""TFDS's `Permissions`, which has an owner, a group and a mode. Each may be None."""

import os
import shutil
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import OptionError


def protect(work_folder: str, permissions: Any) -> None:
    """Keeps the work as private as the result, and fails before it begins if that cannot be."""
    if permissions is None:
        return
    if not storage.is_local(work_folder):
        raise OptionError("A bucket has no owners or modes. Leave `permissions` out.")
    try:
        _set(work_folder, permissions, add=0o700)
    except LookupError as error:
        raise OptionError(f"permissions: {error}.") from None


def apply(folder: str, permissions: Any) -> None:
    """The folder gets the mode, but stays its owner's to change. Its files cannot be run."""
    if permissions is not None:
        for name in os.listdir(folder):
            _set(f"{folder}/{name}", permissions, keep=0o666)
        _set(folder, permissions, add=0o700)


def _set(path: str, permissions: Any, *, keep: int = 0o7777, add: int = 0) -> None:
    if permissions.owner or permissions.group:
        shutil.chown(path, permissions.owner, permissions.group)
    if permissions.mode is not None:
        os.chmod(path, permissions.mode & keep | add)
