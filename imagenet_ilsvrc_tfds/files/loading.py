"""Reading many blobs, with each file opened once and the disk kept a few images ahead."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, Member, MemoryBlob, MissingBlob
from imagenet_ilsvrc_tfds.storage import disk
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE

_AHEAD = 8
_WORTH_PREFETCHING = 16 << 10  # Bytes.


def loaded(blobs: Sequence[Blob], limit: int) -> Iterator[Blob]:
    """For each blob, one that is in memory. Unless they seek cheaply, give them by `place`.

    An unusable file raises its `BadFile` only when it is read, so it stops nothing here. Run
    this to its end: that is when the last files are checked for changes.
    """
    repeats = [list(same) for _, same in itertools.groupby(blobs, id)]
    for same, blob in zip(repeats, _each([same[0] for same in repeats], limit), strict=True):
        yield from [blob] * len(same)


def _each(blobs: list[Blob], limit: int) -> Iterator[Blob]:
    def is_remote_file(blob: Blob) -> bool:
        return isinstance(blob, FileBlob) and not blob.seeks_cheaply

    for is_remote, group in itertools.groupby(blobs, is_remote_file):
        some = list(group)
        if is_remote:
            load = functools.partial(_in_memory, lambda blob: blob.read(limit), limit)
            yield from parallel.imap(load, some, parallel.io_threads(REQUESTS_AT_ONCE))
            continue
        with _OpenFiles() as files:
            for blob, coming in itertools.zip_longest(some, some[_AHEAD:]):
                if coming and _WORTH_PREFETCHING <= coming.size <= limit and coming.seeks_cheaply:
                    files.prefetch(coming)
                yield _in_memory(files.read, limit, blob)


def _in_memory(read: Callable[[Blob], bytes], limit: int, blob: Blob) -> Blob:
    folder, _, name = blob.where.rpartition("/")
    try:
        blob.check_size(limit)
        data = read(blob)
    except BadFile as error:
        return MissingBlob(name, 0, folder, error.reason)
    return MemoryBlob(name, len(data), folder, data)


class _OpenFiles:
    """The containers that were used last, and the loose files that will be read next."""

    def __init__(self) -> None:
        self._containers: dict[str, tuple[contextlib.ExitStack, Any]] = {}
        self._loose: dict[Blob, int] = {}

    def __enter__(self) -> Self:
        return self

    def prefetch(self, blob: Blob) -> None:
        if isinstance(blob, Member):
            descriptor = self._container(blob).fileno()
            disk.advise(descriptor, blob.position, blob.size, "POSIX_FADV_WILLNEED")
        elif isinstance(blob, FileBlob) and blob not in self._loose:
            with contextlib.suppress(OSError):  # The read itself will say why.
                descriptor = self._loose[blob] = os.open(blob.where, os.O_RDONLY)
                disk.advise(descriptor, 0, blob.size, "POSIX_FADV_WILLNEED")

    def read(self, blob: Blob) -> bytes:
        try:
            if isinstance(blob, Member):
                return blob.container.extract(self._container(blob), blob)
            if not isinstance(blob, FileBlob) or blob not in self._loose:
                return blob.read(blob.size)
            data = os.pread(self._loose[blob], blob.size, 0)
            blob.require_unchanged(disk.described(os.fstat(self._loose[blob]), blob.folder))
            os.close(self._loose.pop(blob))
            return data
        except OSError as error:
            if error.errno:
                error.filename = error.filename or blob.place()[0]
            raise

    def _container(self, member: Member) -> Any:
        container, open_ones = member.container, self._containers
        if container.where not in open_ones:
            # One that must be decoded holds much memory, and is not returned to.
            while len(open_ones) > (_AHEAD if container.can_seek else 0):
                open_ones.pop(next(iter(open_ones)))[0].close()
            stack = contextlib.ExitStack()
            open_ones[container.where] = stack, stack.enter_context(container.opened())
        open_ones[container.where] = open_ones.pop(container.where)
        return open_ones[container.where][1]

    def __exit__(self, *error: Any) -> None:
        for descriptor in self._loose.values():
            os.close(descriptor)
        for stack, _ in self._containers.values():
            stack.__exit__(*error)
