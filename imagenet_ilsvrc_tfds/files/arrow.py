"""A column of files in an Arrow stream. They lie in it as they are, so each is a plain range."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.files import parquet
from imagenet_ilsvrc_tfds.files.blobs import FileBlob

_END = b"\xff\xff\xff\xff\0\0\0\0"


def batches(file: FileBlob) -> Iterator[tuple[Any, int]]:
    """Each record batch, and what turns an address in its buffers into an offset in the file.

    A local file is mapped, so only the columns that are looked at are read.
    """
    import pyarrow

    with file.opened() as opened, parquet.as_damage(file):
        if storage.read_range(file.where, max(file.size - len(_END), 0), len(_END)) != _END:
            raise ValueError("it does not end as an Arrow stream does")
        is_local = storage.is_local(file.where)
        with (
            pyarrow.memory_map(file.where)
            if is_local
            else pyarrow.PythonFile(opened, "r") as source
        ):
            messages = pyarrow.ipc.MessageReader.open_stream(source)
            schema = pyarrow.ipc.read_schema(next(messages, None) or pyarrow.py_buffer(b""))
            for message in messages:
                batch = pyarrow.ipc.read_record_batch(message, schema)
                batch.validate(full=True)
                if batch.num_rows:
                    yield batch, source.tell() - message.body.size - message.body.address
            if source.tell() != file.size:
                raise ValueError("it goes on after its end")


def columns(batch: Any) -> dict[str, Any]:
    """By their paths, such as `image.bytes`."""
    import pyarrow

    table = pyarrow.Table.from_batches([batch]).flatten()
    return {name: table[name].chunk(0) for name in table.column_names}


def ranges(file: FileBlob, column: Any, shift: int) -> list[tuple[int, int] | None]:
    """The offset and the size of each value in a binary column, or None for a null."""
    if column.null_count == len(column):
        return [None] * len(column)
    if str(column.type) not in ("binary", "large_binary"):
        raise ValueError(f"its images are of the type {column.type}, not bytes")
    _, offsets, values = column.buffers()
    kind = np.int32 if str(column.type) == "binary" else np.int64
    edges = np.frombuffer(offsets, kind)[column.offset :][: len(column) + 1].astype(np.int64)
    if not 0 <= values.address + shift <= file.size - values.size:
        raise ValueError("it is compressed")
    starts = edges[:-1] + (values.address + shift)
    places = zip(starts.tolist(), np.diff(edges).tolist(), strict=True)
    are_valid = column.is_valid().to_pylist() if column.null_count else [True] * len(column)
    return [place if is_valid else None for place, is_valid in zip(places, are_valid, strict=True)]
