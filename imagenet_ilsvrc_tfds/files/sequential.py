"""Reading many blobs with one pass over each file that holds them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import ArchiveBlob, Blob, MemoryBlob, MissingBlob, PackedBlob
from imagenet_ilsvrc_tfds.files.store import REQUESTS_AT_ONCE


def loaded(blobs: Sequence[Blob], limit: int) -> Iterator[Blob]:
    """For each of these distinct blobs, sorted by `place`, one that is read without further I/O.

    A file that is unusable raises its `BadFile` only then, so it stops nothing here.
    """
    for _, group in itertools.groupby(blobs, _holder):
        some = list(group)
        if isinstance(some[0], PackedBlob):
            yield from _from_container(cast(list[PackedBlob], some), limit)
        elif isinstance(some[0], ArchiveBlob):
            yield from _from_archive(cast(list[ArchiveBlob], some), limit)
        else:
            threads = 1 if some[0].seeks_cheaply else REQUESTS_AT_ONCE
            yield from parallel.imap(
                lambda b: _held(b, limit, lambda: b.read(limit)), some, threads
            )


def _holder(blob: Blob) -> tuple[type, str]:
    return type(blob), blob.place()[0] if isinstance(blob, PackedBlob | ArchiveBlob) else ""


def _from_container(members: list[PackedBlob], limit: int) -> Iterator[Blob]:
    contents = members[0].container.read([blob for blob in members if blob.size <= limit])
    return (_held(blob, limit, contents.__next__, own_faults=False) for blob in members)


def _from_archive(members: list[ArchiveBlob], limit: int) -> Iterator[Blob]:
    with storage.open_binary(members[0].archive.where) as file:
        for blob in members:
            yield _held(blob, limit, lambda blob=blob: blob.whole(blob.extract(file)))  # type: ignore[misc]


def _held(blob: Blob, limit: int, read: Callable[[], bytes], own_faults: bool = True) -> Blob:
    """A fault in a container is not one member's own: those after it cannot be reached."""
    folder, _, name = blob.where.rpartition("/")
    try:
        blob.check_size(limit)
        data = read()
    except BadFile as error:
        if not own_faults and blob.size <= limit:
            raise
        return MissingBlob(name, 0, folder, error.reason)
    return MemoryBlob(name, len(data), folder, data)
