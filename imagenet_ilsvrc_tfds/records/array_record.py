"""ArrayRecord files. They hold padding and an index too, so the digest is the file's SHA-256."""

import contextlib
import errno
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.records import tfrecord
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.records.summary import Summary

# One record per group is what random access needs. JPEGs do not compress.
_WRITE_OPTIONS = "group_size:1,uncompressed,max_parallelism:1"
_READ_OPTIONS = "readahead_buffer_size:0,max_parallelism:0"


def write(path: Path, records: Iterable[Parts], *, read_soon: bool = False) -> Summary:
    """The file is always read at once, for its digest."""
    from array_record.python import array_record_module

    count = payload = 0
    try:
        writer = array_record_module.ArrayRecordWriter(os.fspath(path), _WRITE_OPTIONS)
        with contextlib.closing(writer):
            for parts in records:
                record = b"".join(parts)
                writer.write(record)
                count += 1
                payload += len(record)
    except RuntimeError as error:
        raise OSError(errno.EIO, str(error)) from error
    return _summary(path, count, payload)


def join(path: Path, blocks: Iterable[bytes], *, read_soon: bool = False) -> Summary:
    return write(path, ([payload] for block in blocks for payload, _ in tfrecord.unframe(block)))


def read(path: storage.PathLike, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    with _local(path) as file:
        yield from _records(file, os.fspath(path), slice(start, stop))


def summarise(path: storage.PathLike, visit: Callable[[bytes], None]) -> Summary:
    count = payload = 0
    with _local(path) as file:
        for record in _records(file, os.fspath(path), slice(None)):
            visit(record)
            count += 1
            payload += len(record)
        return _summary(file, count, payload)


def _local(path: storage.PathLike) -> contextlib.AbstractContextManager[Path]:
    """The library would reach a bucket in its own way, with other settings than ours."""
    return storage.store(path).local_copy(os.fspath(path), Path(tempfile.gettempdir()))


def _records(file: Path, where: str, span: slice) -> Iterator[bytes]:
    from array_record.python import array_record_module

    try:
        reader = array_record_module.ArrayRecordReader(os.fspath(file), _READ_OPTIONS)
        with contextlib.closing(reader):
            for index in range(reader.num_records())[span]:
                yield reader.read([index])[0]
    except RuntimeError as error:
        raise BadFile(f"damaged ({error})", where) from None


def _summary(path: storage.PathLike, count: int, payload: int) -> Summary:
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    return Summary(count, payload, os.path.getsize(path), digest.hexdigest())
