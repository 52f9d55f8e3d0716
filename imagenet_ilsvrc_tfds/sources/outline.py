"""A glance at a source, which tells in a moment whether a dataset was built from it.

Listing all of ImageNet takes seconds on a local disk and minutes on a network. The outline covers
the source's path and its first few folders at each depth. If it differs, a full listing decides.
"""

import contextlib
import hashlib
import os

from imagenet_ilsvrc_tfds import storage

_DEPTH = 6  # Down to the images in ILSVRC/Data/CLS-LOC/train/<wnid>/, with a folder around them.
_FOLDERS_PER_DEPTH = 12
_FILES_PER_FOLDER = 400  # Hugging Face has 336 files.


def of(path: str) -> str:
    found: list[object] = [storage.resolved(path), (storage.stat(path) or ())[:2]]
    level = [path]
    for _ in range(_DEPTH):
        below = []
        for folder in level[:_FOLDERS_PER_DEPTH]:
            with contextlib.suppress(OSError):
                names = [n for n in storage.store(folder).folders(folder) if not n.startswith(".")]
                found += names, _files(folder)
                below += [f"{folder}/{name}" for name in names]
        level = below
    return hashlib.sha256(ascii(found).encode()).hexdigest()


def _files(folder: str) -> object:
    """Their names, sizes and times. On a disk each `stat` costs, so a large folder gives names."""
    if storage.is_local(folder) and os.path.isdir(folder):
        names = os.listdir(folder)
        if len(names) > _FILES_PER_FOLDER:
            return sorted(names)
    return sorted((name, stat[:2]) for name, stat in storage.store(folder).files(folder).items())
