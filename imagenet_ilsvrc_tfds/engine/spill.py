"""An external sort, for a source that is read in its own order, and for too few shards.

The source is cut into chunks. A worker makes a chunk's records, sorts them by their place in the
dataset, a run of them at a time, and appends the runs to the chunk's spill files. Each shard is
then merged from ranges of those files.

A band is a group of consecutive shards. On a disk each chunk has one spill file per band, which is
deleted once that band is merged, so disk use peaks at 1.15 times the dataset. In a bucket there is
a single band.

An item in a spill file is: uint32 checksum | uint32 length of the info | info as JSON | record.
The files are not flushed, as most are gone before they would reach the disk. So every item is
checked, and the chunk of a damaged file is spilled again.
"""

import contextlib
import hashlib
import itertools
import json
import math
import re
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
import xxhash

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import source_order
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Indices
from imagenet_ilsvrc_tfds.engine.finds import Find
from imagenet_ilsvrc_tfds.engine.plan import Plan, Shard
from imagenet_ilsvrc_tfds.engine.record import Recipe, RecordInfo
from imagenet_ilsvrc_tfds.engine.shard import ShardFile, encoded
from imagenet_ilsvrc_tfds.engine.workspace import SPILL_FILE, Workspace
from imagenet_ilsvrc_tfds.errors import BadFile, naming
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.stats.sums import ImageSums

_CHUNKS = 192  # At most. Then 16, 32, 48, 64, 96 or 192 workers get equal shares.
_IMAGES_PER_OPEN = 6  # A shard opens one file of each chunk, so a small source has fewer chunks.
_BANDS = 16
_EXTRA_SPACE = 0.14
_INFO_BYTES = 64  # About what an item takes beyond its record.
# Longer runs give fewer and larger reads, which matters most in a bucket.
_RUN_BYTES, _RUN_BYTES_IN_A_BUCKET = 128 << 20, 400 << 20
_MERGED_AT_ONCE = 192 << 20
_WORTH_RESUMING_SECONDS = 10
_HEAD = struct.Struct("<II")
_to_json = json.JSONEncoder(separators=(",", ":")).encode
_from_json = json.JSONDecoder().raw_decode  # `loads` does as much again around this.

EncodedRecord = tuple[Parts | None, RecordInfo]


class Chunk(NamedTuple):
    name: str
    positions: Indices  # Of its entries in the dataset, in the source's order.


class SpillTask(NamedTuple):
    """Writes a chunk's spill files. One stream, such as a .tar.gz, may span several chunks."""

    work: Workspace
    recipe: Recipe
    entries: Entries
    chunks: list[Chunk]
    band_starts: Indices
    run_bytes: int
    threads: int

    def run(self, tick: parallel.Tick) -> None:
        made = encoded(self.recipe, self.entries, self.threads)
        for chunk in self.chunks:
            is_last = chunk is self.chunks[-1]  # It runs the reading to its end.
            own = made if is_last else itertools.islice(made, len(chunk.positions))
            self._write(chunk, own, tick)

    def _write(self, chunk: Chunk, made: Iterable[EncodedRecord], tick: parallel.Tick) -> None:
        finds: list[Find] = []

        def items() -> Iterator[tuple[int, bytes]]:
            for position, (parts, info) in zip(chunk.positions.tolist(), made, strict=True):
                if info.find:
                    finds.append(info.find)
                yield _pack(position, (parts, info))

        files: dict[int, BinaryIO] = {}
        sizes: dict[int, int] = {}
        index: list[int] = []
        with contextlib.ExitStack() as stack:
            for position, item in _sorted_runs(items(), self.run_bytes, tick):
                band = int(self.band_starts.searchsorted(position, "right")) - 1
                path = f"{self.work.spill}/{chunk.name}-{band}"
                if band not in files:
                    files[band], sizes[band] = stack.enter_context(self.work.store.create(path)), 0
                with naming(path):
                    files[band].write(item)
                index += position, band, sizes[band], len(item)
                sizes[band] += len(item)
        self.work.write_journal(chunk.name, [list(sizes.items()), index, finds])

    def finds(self) -> list[Find]:
        """What it has found, once it has run on some worker."""
        finds: list[Find] = []
        for chunk in self.chunks:
            *_, found = self.work.read_journal(chunk.name) or [[]]
            finds += map(Find._make, found)
        return finds


class MergeTask(NamedTuple):
    """If a spill file is damaged or gone, this leaves the shard unwritten."""

    file: ShardFile
    key: str  # With a chunk's number and the band, it names a spill file.
    band: int
    first: int  # The position of its first record.
    rows: Indices  # For each record: the chunk, the offset and the length of its item.

    def run(self, tick: parallel.Tick) -> None:
        try:
            self.file.write(self._records(), tick)
        except BadFile as damage:
            self.file.work.store.remove([damage.where])

    def _records(self) -> Iterator[EncodedRecord]:
        """It fetches a window of them from all chunks at once, and yields those in order."""
        chunks, offsets, lengths = self.rows.T
        threads = storage.readers(self.file.work.spill)
        windows = np.cumsum(lengths) // _MERGED_AT_ONCE
        for window in _grouped(np.arange(len(self.rows)), windows):
            as_spilled = window[np.lexsort((offsets[window], chunks[window]))]
            by_chunk = _grouped(as_spilled, chunks[as_spilled])
            items: dict[int, memoryview] = {}
            for fetched in parallel.imap(self._fetch, by_chunk, threads):
                items |= fetched
            for number, chunk in zip(window.tolist(), chunks[window].tolist(), strict=True):
                yield _unpack(self.first + number, items.pop(number), self._path(chunk))

    def _path(self, chunk: int) -> str:
        return f"{self.file.work.spill}/{self.key}-{chunk}-{self.band}"

    def _fetch(self, numbers: Indices) -> dict[int, memoryview]:
        """These records' items, from one spill file. Neighbours there take one read together."""
        chunks, offsets, lengths = self.rows[numbers].T
        gaps_before = offsets - (np.cumsum(lengths) - lengths)  # Neighbours have the same.
        runs = _grouped(np.arange(len(numbers)), gaps_before)
        ranges = [(int(offsets[run[0]]), int(lengths[run].sum())) for run in runs]
        path = self._path(int(chunks[0]))
        try:
            blocks = self.file.work.store.read_ranges(path, ranges)
        except FileNotFoundError:
            raise BadFile("missing", path) from None
        items = {}
        for run, block in zip(runs, blocks, strict=True):
            rest = memoryview(block)
            for number, length in zip(numbers[run].tolist(), lengths[run].tolist(), strict=True):
                items[number], rest = rest[:length], rest[length:]
        return items


def _grouped(values: Indices, keys: Indices) -> list[Indices]:
    """Cuts wherever the key changes: 7 8 9 with the keys 0 0 1 gives 7 8, and 9."""
    return np.split(values, np.flatnonzero(np.diff(keys)) + 1)


def _sorted_runs(
    items: Iterable[tuple[int, bytes]], run_bytes: int, tick: parallel.Tick
) -> Iterator[tuple[int, bytes]]:
    run, size = [], 0
    for position, item in items:
        run.append((position, item))
        size += len(item)
        tick(1)
        if size >= run_bytes:
            yield from sorted(run)
            run, size = [], 0
    yield from sorted(run)


def _pack(position: int, made: EncodedRecord) -> tuple[int, bytes]:
    parts, info = made
    about = _to_json(info).encode()
    checksum = xxhash.xxh3_64(seed=position)
    for part in (about, *(parts or ())):
        checksum.update(part)
    head = _HEAD.pack(checksum.intdigest() >> 32, len(about))
    return position, b"".join([head, about, *(parts or ())])


def _unpack(position: int, item: memoryview, path: str) -> EncodedRecord:
    checksum, length = _HEAD.unpack_from(item) if len(item) > _HEAD.size else (None, 0)
    body = item[_HEAD.size :]
    try:
        if xxhash.xxh3_64_intdigest(body, seed=position) >> 32 != checksum:
            raise ValueError
        notes, labels, size, sums, find = _from_json(str(body[:length], "ascii"))[0]
    except ValueError:
        raise BadFile("damaged", path) from None
    notes = [Note(*note) for note in notes]
    info = RecordInfo(notes, labels, size, sums and ImageSums(*sums), find and Find(*find))
    return [bytes(body[length:])] if body[length:] else None, info


def bands(plan: Plan, work: Workspace) -> dict[str, int]:
    """Each shard's band, by the shard's name."""
    total, count = sum(s.size for s in plan.shards), _BANDS if storage.is_local(work.folder) else 1
    starts = itertools.accumulate((shard.size for shard in plan.shards[:-1]), initial=0)
    _, numbers = np.unique([start * count // total for start in starts], return_inverse=True)
    return dict(zip((shard.name for shard in plan.shards), numbers.tolist(), strict=True))


def extra_space(plan: Plan, work: Workspace) -> int:
    """The extra bytes needed while shards and their spill files coexist: at least one band."""
    sizes = np.bincount(list(bands(plan, work).values()), [shard.size for shard in plan.shards])
    return int(max(sizes.max(), _EXTRA_SPACE * sizes.sum() - _INFO_BYTES * len(plan.entries)))


class Spill:
    """The spill files of one plan. Nothing about them depends on the number of workers."""

    def __init__(self, plan: Plan, work: Workspace, recipe: Recipe, pending: list[Shard]) -> None:
        self._plan, self._work, self._recipe, self._pending = plan, work, recipe, pending
        self._bands = bands(plan, work)
        about = [recipe.decodes, self._bands, *(shard.fingerprint for shard in plan.shards)]
        self._key = hashlib.sha256(repr(about).encode()).hexdigest()[:12]
        self._unmerged = {shard.name for shard in pending}
        # For each record, as in a `MergeTask`. A length of 0 means that it is not yet spilled.
        self._rows = np.zeros((len(plan.entries), 3), np.intp)
        self._files: set[str] = set()
        self.finds: list[Find] = []  # In the chunks that have been spilled.
        self._read_journal()

    def _read_journal(self) -> None:
        """Indexes the spilled records, and deletes stale or unfinished spill files."""
        work, sizes = self._work, self._work.store.walk(self._work.spill)
        sizes = {name: size for name, size in sizes.items() if re.fullmatch(SPILL_FILE, name)}
        numbers = sorted({int(n.split("-")[1]) for n in sizes if n.startswith(f"{self._key}-")})
        names = [f"{self._key}-{number}" for number in numbers]
        journals = parallel.imap(work.read_journal, names, storage.readers(work.folder))
        self._rows[:], self._files, self.finds = 0, set(), []
        for number, name, journal in zip(numbers, names, journals, strict=True):
            written, index, finds = journal or ([], [], [])
            self.finds += map(Find._make, finds)
            whole = [band for band, size in written if sizes.get(f"{name}-{band}") == size]
            self._files.update(f"{name}-{band}" for band in whole)
            rows = np.array(index, np.intp).reshape(-1, 4)
            rows = rows[np.isin(rows[:, 1], whole)]
            self._rows[rows[:, 0]] = np.c_[np.full(len(rows), number), rows[:, 2:]]
        work.store.remove(f"{work.spill}/{name}" for name in sizes.keys() - self._files)

    def tasks(self, workers: int) -> list[SpillTask]:
        """For the chunks that lack a record of a pending shard. Those that search come first."""
        entries = self._plan.entries
        wanted = np.zeros(len(entries), bool)
        for shard in self._pending:
            wanted[shard.span.start : shard.span.stop] = True
        lacking = wanted & (self._rows[:, 2] == 0)
        if not lacking.any():
            return []
        seconds = self._recipe.seconds(entries)
        count, numbers = self._chunk_count(seconds.sum()), itertools.count()
        longest_run = _RUN_BYTES if storage.is_local(self._work.folder) else _RUN_BYTES_IN_A_BUCKET
        run_bytes, band_starts = (
            min(longest_run, memory.total() // 4 // workers),
            self._band_starts(),
        )

        tasks = []
        for rows in source_order.divide(entries, source_order.rows(entries), seconds, count):
            # A part that cannot be cut, such as a .tar.gz, gets several chunks and several threads.
            share = seconds[rows].sum() / seconds.sum()
            pieces = min(round(share * count), seconds[rows].sum() // _WORTH_RESUMING_SECONDS)
            chunks = []
            for piece in np.array_split(rows, max(1, int(pieces))):
                name = f"{self._key}-{next(numbers)}"
                if lacking[piece].any():
                    chunks.append(Chunk(name, piece[wanted[piece]]))
            if chunks:
                own = entries[np.concatenate([chunk.positions for chunk in chunks])]
                threads = round(share * workers)
                tasks.append(
                    SpillTask(
                        self._work, self._recipe, own, chunks, band_starts, run_bytes, threads
                    )
                )
        return sorted(tasks, key=lambda task: not task.entries.count_searched())

    def _band_starts(self) -> Indices:
        """The position of each band's first record."""
        starts: dict[int, int] = {}
        for shard in self._plan.shards:
            starts.setdefault(self._bands[shard.name], shard.span.start)
        return np.array(list(starts.values()))

    def _chunk_count(self, seconds: float) -> int:
        splits = [shard.split for shard in self._plan.shards]
        opens_per_chunk = max(map(splits.count, set(splits))) + 4 * _BANDS
        by_images = len(self._plan.entries) / _IMAGES_PER_OPEN / opens_per_chunk
        by_time = seconds / 8  # Beside 8 seconds of work, a chunk's files cost nothing.
        return min(_CHUNKS, math.ceil(min(seconds, max(by_images, by_time, _BANDS))))

    def merge_tasks(self, files: dict[str, ShardFile]) -> list[MergeTask]:
        self._read_journal()
        tasks = []
        for shard in self._pending:
            band = self._bands[shard.name]
            rows = self._rows[shard.span.start : shard.span.stop]
            tasks.append(MergeTask(files[shard.name], self._key, band, shard.span.start, rows))
        return tasks

    def finish_merge(self, shard: Shard) -> int:
        """Marks a merge as ended. Returns the band's size if it was the band's last, or else 0."""
        self._unmerged.remove(shard.name)
        band = self._bands[shard.name]
        if any(self._bands[name] == band for name in self._unmerged):
            return 0
        members = [member for member in self._pending if self._bands[member.name] == band]
        if self._work.store.files(self._work.content).keys() >= {m.name for m in members}:
            names = [name for name in self._files if name.endswith(f"-{band}")]
            self._work.store.remove(f"{self._work.spill}/{name}" for name in names)
        return sum(member.size for member in members)
