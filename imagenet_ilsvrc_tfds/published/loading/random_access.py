"""The records of a split by their position, in either file format."""

import bisect
import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports.schema import public_labels
from imagenet_ilsvrc_tfds.published.loading import scanning
from imagenet_ilsvrc_tfds.records import array_record, example, index, tfrecord

_OPEN_FILES = 16  # Of ArrayRecord, in each process. A TFRecord file is open for one read only.


class Part(NamedTuple):
    """Consecutive records of one split. `train[:10%]+test` has two parts."""

    split: str
    places: range


class _Run(NamedTuple):
    """The wanted records of one shard."""

    path: str
    first: int  # The number of the first of them, within the shard.
    offsets: npt.NDArray[np.int64]  # In a TFRecord file.
    lengths: npt.NDArray[np.uint32]
    index_origin: str


class Records:
    """It shares no file position with a forked process or another thread.

    Its pickle names the records, and the process that gets it loads their index for itself.
    """

    def __init__(
        self,
        stored: Dataset,
        parts: Sequence[Part],
        unkept_scans: dict[str, scanning.Scan] | None = None,
    ) -> None:
        """`stored` has been opened `with_index`."""
        self._folder, self._parts = stored.folder, parts
        self._digests = _digests(stored, parts)
        self._unkept_scans = unkept_scans or {}
        self._is_tfrecord = stored.manifest.file_format == "tfrecord"
        self._array_reader: Callable[..., Any] = functools.lru_cache(_OPEN_FILES)(_array_reader)
        self.threads = storage.readers(stored.folder)  # More than one where a read is slow.
        self.class_names = stored.class_names
        self.public_labels = public_labels(stored)  # By the stored label.

        self._runs: list[_Run] = []
        self._starts: list[int] = []  # The position of each run's first record.
        labels, position = [], 0
        for part in parts:
            for run, own_labels in self._runs_of(stored, part):
                self._runs.append(run)
                self._starts.append(position)
                labels.append(own_labels)
                position += len(own_labels)
        self.labels: npt.NDArray[np.int32] = np.concatenate(labels)  # As they are stored.

    def _runs_of(self, stored: Dataset, part: Part) -> list[tuple[_Run, npt.NDArray[np.int32]]]:
        whole = stored.splits[part.split]
        indexes, origin = [shard.summary.index for shard in whole.shards], "the manifest"
        if not all(indexes):
            scan = self._unkept_scans.get(part.split) or scanning.scan(whole)
            indexes, origin = scan.indexes, str(scan.file or "the scan")
            if not scan.file:
                self._unkept_scans[part.split] = scan

        runs = []
        for span, packed in zip(whole.by_shard(), indexes, strict=True):
            start = max(part.places.start, span.places.start) - span.first
            stop = min(part.places.stop, span.places.stop) - span.first
            if start >= stop:
                continue
            path = span.path(span.shards[0])
            try:
                lengths, labels = index.unpack(packed, len(span))
            except BadFile as error:
                raise BadFile(f"{error.reason}. Copy manifest.json again.", path) from None
            offsets = tfrecord.offsets(lengths)
            run = _Run(path, start, offsets[start:stop], lengths[start:stop], origin)
            runs.append((run, labels[start:stop]))
        return runs

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._folder, self._parts, self._digests, self._unkept_scans)

    def __len__(self) -> int:
        return len(self.labels)

    def read(self, position: int) -> bytes:
        """The record has passed its checksum, and has the label that the index gives it."""
        which = bisect.bisect_right(self._starts, position) - 1
        run, within = self._runs[which], position - self._starts[which]
        number, length = run.first + within, run.lengths.item(within)
        try:
            if self._is_tfrecord:
                record = tfrecord.read_at(run.path, run.offsets.item(within), length)
            else:
                is_soon_closed = len(self._runs) > _OPEN_FILES
                user = os.getpid(), threading.get_ident()
                reader = self._array_reader(run.path, is_soon_closed, user)
                record = array_record.read_at(reader, number)
            if len(record) != length or example.label([record]) != self.labels.item(position):
                raise BadFile(f"not the one that is listed in {run.index_origin}")
        except BadFile as error:
            raise BadFile(
                f"record {number}: {error.reason}. The dataset is damaged, or was replaced while "
                "in use. Run `imagenet-ilsvrc verify` on it.",
                run.path,
            ) from None
        return record


def _array_reader(path: str, is_soon_closed: bool, user: tuple[int, int]) -> Any:
    """Each process and thread gets its own. It closes its file when the cache drops it."""
    return array_record.reader(path, for_one_read=is_soon_closed)


def _digests(stored: Dataset, parts: Sequence[Part]) -> list[str | None]:
    digests = []
    for part in parts:
        split = stored.splits.get(part.split)
        digests.append(scanning.digest(split) if split else None)
    return digests


def _reopen(
    folder: str,
    parts: Sequence[Part],
    digests: list[str | None],
    unkept_scans: dict[str, scanning.Scan],
) -> Records:
    stored = Dataset(folder, may_be_alias=True, with_index=True)
    if _digests(stored, parts) != digests:
        raise DatasetError(f"{folder} has been built again since it was opened. Open it anew.")
    return Records(stored, parts, unkept_scans)
