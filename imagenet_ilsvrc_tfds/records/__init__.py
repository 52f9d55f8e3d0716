"""The stored format: examples, the files that hold them, and the manifest."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.records import array_record, tfrecord
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.records.manifest import Summary


class FileFormat(Protocol):
    def write(self, path: Path, records: Iterable[Parts], *, read_soon: bool = False) -> Summary:
        """Unless it is to be `read_soon`, the file need not stay in the page cache."""

    def read(
        self, path: storage.PathLike, start: int = 0, stop: int | None = None
    ) -> Iterator[bytes]: ...

    def summarise(self, path: storage.PathLike, visit: Callable[[bytes], None]) -> Summary:
        """Reads every record, passing each to `visit`."""


# Parquet is absent because TFDS's writer for it loses records in silence.
FILE_FORMATS: dict[str, FileFormat] = {"tfrecord": tfrecord, "array_record": array_record}
