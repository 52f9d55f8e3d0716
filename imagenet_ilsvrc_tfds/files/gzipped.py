"""gzip files, which can only be read from their start."""

import contextlib
import gzip
import zlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO, cast

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import Container, PackedBlob

MAGIC = b"\x1f\x8b\x08"


class Gzipped(Container):
    """A member's position is its offset in the decompressed bytes."""

    def run(self, position: int) -> int:
        return 0

    def read(self, members: Sequence[PackedBlob]) -> Iterator[bytes]:
        where = self.file.where
        with storage.open_binary(where) as file, decompressed(file, where) as stream:
            for member in members:
                stream.seek(member.position)
                data = stream.read(member.size)
                if len(data) < member.size:
                    raise EOFError("shorter than when it was listed")
                yield data


@contextlib.contextmanager
def decompressed(file: BinaryIO, where: str) -> Iterator[BinaryIO]:
    """Seek only forward in it: a step back starts again from the first byte."""
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            yield cast(BinaryIO, stream)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DatasetError(
            f"{where}: cut or damaged ({error}). Download or copy the archive again."
        ) from None
