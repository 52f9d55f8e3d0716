"""ArrayRecord files. They hold padding and an index too, so the digest is the file's SHA-256."""

import contextlib
import errno
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.records.index import Indexer
from imagenet_ilsvrc_tfds.records.manifest import Summary

# One record per group is what random access needs. JPEGs do not compress.
_WRITE_OPTIONS = "group_size:1,uncompressed,max_parallelism:1"
_READ_OPTIONS = "readahead_buffer_size:0,max_parallelism:0"


def write(path: Path, records: Iterable[Parts], *, read_soon: bool = False) -> Summary:
    """The file is always read at once, for its digest."""
    from array_record.python import array_record_module

    indexer = Indexer()
    try:
        writer = array_record_module.ArrayRecordWriter(os.fspath(path), _WRITE_OPTIONS)
        with contextlib.closing(writer):
            for parts in records:
                writer.write(b"".join(parts))
                indexer.add(parts)
    except RuntimeError as error:
        raise OSError(errno.EIO, str(error)) from error
    return _summary(path, indexer)


def reader(path: storage.PathLike, *, for_one_read: bool = False) -> Any:
    """The library's reader of a local file. A fault in opening it shows at the first read.

    Loading the file's own index first repays only those who read several records.
    """
    from array_record.python import array_record_module

    options = f"{_READ_OPTIONS},index_storage_option:offloaded" if for_one_read else _READ_OPTIONS
    return array_record_module.ArrayRecordReader(os.fspath(path), options)


def read_at(file: Any, number: int) -> bytes:
    """One record from a `reader`, which checks it against its hash."""
    try:
        record: bytes = file.read([number])[0]
    except (RuntimeError, IndexError) as error:
        raise BadFile(f"damaged ({error})") from None
    return record


@contextlib.contextmanager
def opened(path: storage.PathLike) -> Iterator[Any]:
    """A `reader`. The library would reach a bucket in its own way, so it gets a local copy."""
    with storage.store(path).local_copy(os.fspath(path)) as copy:
        try:
            with contextlib.closing(reader(copy)) as file:
                yield file
        except RuntimeError as error:
            raise BadFile(f"damaged ({error})", os.fspath(path)) from None


def read(path: storage.PathLike, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    with opened(path) as file:
        for number in range(file.num_records())[start:stop]:
            yield file.read([number])[0]


def summarise(path: storage.PathLike, visit: Callable[[bytes], None]) -> Summary:
    indexer = Indexer()
    with storage.store(path).local_copy(os.fspath(path)) as file:
        for record in read(file):
            visit(record)
            indexer.add([record])
        return _summary(file, indexer)


def _summary(path: storage.PathLike, indexer: Indexer) -> Summary:
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    count, payload = len(indexer.lengths), sum(indexer.lengths)
    return Summary(count, payload, os.path.getsize(path), digest.hexdigest(), indexer.packed())
