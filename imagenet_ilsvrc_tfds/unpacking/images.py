"""Puts the images into the tree, on every core, in the order in which the source stores them."""

import functools
import logging
import math
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import limits, parallel, storage
from imagenet_ilsvrc_tfds.engine import source_order
from imagenet_ilsvrc_tfds.engine.entries import Entries, Indices, Texts
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, naming
from imagenet_ilsvrc_tfds.files import loading
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.storage.attempts import Attempt
from imagenet_ilsvrc_tfds.unpacking import journal
from imagenet_ilsvrc_tfds.unpacking.trees import Tree

log = logging.getLogger(__name__)

_TASKS_PER_WORKER = 16
_IMAGES_PER_RECORD = 1000  # A worker that is killed loses no more than these.
_BLOCK_BYTES = 4096  # A file wastes up to so much.


class _Task(NamedTuple):
    rows: Indices
    paths: Texts
    entries: Entries


class _Image(NamedTuple):
    row: int
    path: str  # Within the tree.
    blob: Blob


def write(
    tree: Tree, digest: str, attempt: Attempt, pool: parallel.Pool, *, copy: bool
) -> tuple[dict[str, int], dict[str, str]]:
    """Returns the size of each image that is now there, and the fault of each that is unusable."""
    sizes = journal.resume(attempt, digest, tree.paths)
    is_left = np.ones(len(tree.paths), np.bool_)
    is_left[list(sizes)] = False
    if sizes:
        log.info("Resuming: %s of %s images are done.", f"{len(sizes):,}", f"{len(is_left):,}")
    to_copy = _bytes_to_copy(tree.entries[is_left], attempt.folder, copy)
    storage.require_space(attempt.folder, to_copy, "for the tree")

    store = storage.store(attempt.content)
    for folder in tree.counts():
        for wnid in tree.wnids(folder):
            store.make_folder(f"{attempt.content}/{folder}/{wnid}")
    unusable: dict[str, str] = {}
    for written, faults in pool.run(
        functools.partial(_write_task, attempt, copy),
        _tasks(tree, is_left, _TASKS_PER_WORKER * pool.size),
        parallel.Progress("Unpacking", int(is_left.sum())),
        seconds=parallel.seconds(int(is_left.sum()), to_copy),
    ):
        sizes |= written
        unusable |= faults
    if unusable:  # ImageFolder fails on an empty class folder.
        store.tidy(attempt.content)

    paths = tree.paths.tolist()
    return {paths[row].decode(): size for row, size in sizes.items()}, unusable


def _bytes_to_copy(entries: Entries, folder: str, copy: bool) -> int:
    device, can_link = os.stat(folder).st_dev, []
    for holder in entries.holders:
        is_folder = isinstance(holder, str) and storage.is_local(holder)
        can_link.append(not copy and is_folder and os.stat(str(holder)).st_dev == device)
    sizes = entries.columns.size[~np.array(can_link, np.bool_)[entries.columns.holder]]
    return int(sizes.sum()) + len(sizes) * _BLOCK_BYTES


def _tasks(tree: Tree, is_left: npt.NDArray[np.bool_], at_least: int) -> list[_Task]:
    # A new link changes a file's identity, and that of its twins if it has other links already.
    columns = tree.entries.columns._replace(identity=np.zeros(len(is_left), np.uint32))
    entries = Entries(columns, tree.entries.holders)
    order = source_order.rows(entries)
    order = order[is_left[order]]
    if not len(order):
        return []
    count = max(at_least, math.ceil(len(order) / _IMAGES_PER_RECORD))
    parts = source_order.divide(entries, order, parallel.seconds(1, columns.size), count)
    return [_Task(rows, tree.paths[rows], entries[rows]) for rows in parts]


def _write_task(
    attempt: Attempt, copy: bool, task: _Task, tick: parallel.Tick
) -> tuple[dict[int, int], dict[str, str]]:
    images = []
    for row, path, entry in zip(task.rows.tolist(), task.paths.tolist(), task.entries, strict=True):
        images.append(_Image(row, path.decode(), entry.image))
    sizes, unrecorded, faults = {}, {}, {}
    for image, result in _placed(images, attempt.content, copy):
        if isinstance(result, BadFile):
            faults[image.path] = f"{image.blob.where}: {result.reason}"
        else:
            sizes[image.row] = unrecorded[image.row] = result
        if len(unrecorded) == _IMAGES_PER_RECORD:
            journal.record(attempt, unrecorded)
            unrecorded = {}
        tick(1)
    journal.record(attempt, unrecorded)
    return sizes, faults


def _placed(images: list[_Image], top: str, copy: bool) -> Iterator[tuple[_Image, int | BadFile]]:
    """Links those that can be linked, and copies the others. Yields each with its size or fault."""
    to_copy = []
    descriptor = os.open(top, os.O_RDONLY)
    try:
        for image in images:
            if not copy and _link(image, descriptor):
                yield image, image.blob.size
            else:
                to_copy.append(image)
    finally:
        os.close(descriptor)
    blobs = loading.loaded([image.blob for image in to_copy], limits.IMAGE_BYTES)
    for image, blob in zip(to_copy, blobs, strict=True):
        try:
            yield image, _create(f"{top}/{image.path}", blob.read(limits.IMAGE_BYTES))
        except BadFile as fault:
            yield image, fault


def _link(image: _Image, top: int) -> bool:
    """Fails on another disk, on one without links, and on Linux for another user's file."""
    file = image.blob
    if not isinstance(file, FileBlob) or not storage.is_local(file.folder):
        return False
    try:
        # Only with a folder's descriptor does Linux link to the file behind a symbolic link.
        os.link(file.where, image.path, dst_dir_fd=top)
    except OSError:  # If the cause is another, the copy will meet it too.
        return False
    file.require_unchanged()
    return True


def _create(path: str, data: bytes) -> int:
    """It opens no file that exists, as that may be a link to the source's."""
    if not data:
        raise BadFile("empty")
    try:
        with naming(path), open(path, "xb") as file:
            return file.write(data)
    except FileExistsError:
        raise DatasetError(
            f"{path} is there already. Either another process writes to this folder, or two names "
            "differ only in a way that this file system ignores."
        ) from None
