"""The file formats that a dataset can have. Each is a module with the same four functions."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.records import array_record, tfrecord
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.records.summary import Summary


class FileFormat(Protocol):
    def write(self, path: Path, records: Iterable[Parts], *, read_soon: bool = False) -> Summary:
        """Unless it is to be `read_soon`, the file need not stay in the page cache."""

    def join(self, path: Path, blocks: Iterable[bytes], *, read_soon: bool = False) -> Summary:
        """Writes runs of records that are framed as in a TFRecord file, checking each."""

    def read(
        self, path: storage.PathLike, start: int = 0, stop: int | None = None
    ) -> Iterator[bytes]: ...

    def summarise(self, path: storage.PathLike, visit: Callable[[bytes], None]) -> Summary:
        """Reads every record, passing each to `visit`."""


# Parquet is absent because TFDS's writer for it loses records in silence.
FILE_FORMATS: dict[str, FileFormat] = {"tfrecord": tfrecord, "array_record": array_record}
