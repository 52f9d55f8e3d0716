"""The two tasks of dealing: from the source onto piles, and from piles into shards."""

import contextlib
import dataclasses
import functools
import os
from pathlib import Path
from typing import NamedTuple

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import piles, reading
from imagenet_ilsvrc_tfds.engine.catalog import Entry
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.shard import ShardFile
from imagenet_ilsvrc_tfds.engine.tally import make
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.store import REQUESTS_AT_ONCE
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS


class Chunk(NamedTuple):
    """Where some consecutive entries go. It is the unit of resume while dealing."""

    piles: dict[int, str]  # By group.
    rows: (
        reading.Indices
    )  # Per entry: its group, its shard within that, and its position in the shard.


@dataclasses.dataclass(frozen=True)
class DealTask:
    work: Workspace
    entries: list[Entry]
    chunks: list[Chunk]
    recipe: Recipe
    sequential: bool
    threads: int  # More than one where the source has fewer streams than we have cores.

    @property
    def images(self) -> int:
        return len(self.entries)

    @property
    def finishes(self) -> list[ShardFile]:
        return []

    def run(self, tick: parallel.Tick) -> None:
        fetched = (reading.loaded if self.sequential else reading.announced)(self.entries)
        made = parallel.imap(functools.partial(make, self.recipe), fetched, self.threads)
        scratch = self.work.scratch
        for chunk in self.chunks:
            writers = {g: piles.Writer(storage.temporary_name(scratch)) for g in chunk.piles}
            try:
                for group, shard, position in chunk.rows.tolist():
                    writers[group].add(shard, position, next(made))
                    tick(1)
                named = [(writers[group], name) for group, name in chunk.piles.items()]
                list(parallel.imap(self._put, named, _transfers(self.work)))
            except OSError as error:
                error.filename = error.filename or os.fspath(scratch)
                raise
            finally:
                for writer in writers.values():
                    writer.file.unlink(missing_ok=True)

    def _put(self, named: tuple[piles.Writer, str]) -> None:
        writer, name = named
        writer.close()
        self.work.store.put(writer.file, f"{self.work.piles}/{name}", durable=False)


@dataclasses.dataclass(frozen=True)
class GatherTask:
    """If piles are damaged or gone, it leaves the shards unwritten, and those are dealt again."""

    work: Workspace
    shards: dict[int, tuple[ShardFile, int]]  # By place in the group: each, and its entries.
    pile_names: list[str]

    @property
    def images(self) -> int:
        return sum(entries for _, entries in self.shards.values())

    @property
    def finishes(self) -> list[ShardFile]:
        return [file for file, _ in self.shards.values()]

    def run(self, tick: parallel.Tick) -> None:
        paths = [f"{self.work.piles}/{name}" for name in self.pile_names]
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as stack:

            def fetch(path: str) -> Path:
                return stack.enter_context(self.work.store.local_copy(path, self.work.scratch))

            files = list(parallel.imap(fetch, paths, _transfers(self.work)))
            try:
                self._gather(list(map(piles.read, files)), tick)
            except BadFile:
                damaged = [p for p, f in zip(paths, files, strict=True) if not piles.is_sound(f)]
                paths = damaged or paths
            self.work.store.remove(paths)

    def _gather(self, found: list[piles.Pile], tick: parallel.Tick) -> None:
        for index, (file, entries) in self.shards.items():
            blocks = piles.blocks(found, index, entries)
            join = functools.partial(FILE_FORMATS[file.file_format].join, blocks=blocks)
            file.save(join, piles.tally(found, index))
            tick(entries)


def _transfers(work: Workspace) -> int:
    return 1 if storage.is_local(work.root) else parallel.io_threads(REQUESTS_AT_ONCE)
