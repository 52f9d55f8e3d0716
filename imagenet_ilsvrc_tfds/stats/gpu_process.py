"""The GPU decoder runs in a process of its own, so that no crash or hang of it can end a build.

The child has one connection for each shard that it may decode at once. Over a connection go:

    to the child    (path, file format)
    from the child  ("tick", images) after each batch, and then ("done", Totals),
                    ("bad file", reason) or ("failed", reason)
"""

import contextlib
import multiprocessing
import queue
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.parallel.child import Child
from imagenet_ilsvrc_tfds.stats.gpu import GpuDecoder
from imagenet_ilsvrc_tfds.stats.sums import Totals

SHARDS_AT_ONCE = 2
SECONDS_TO_START = 120.0  # It loads CUDA, compiles the kernel and runs the self-test.
SECONDS_PER_BATCH = 120.0  # The first batch of a shard may wait for a slow disk.


class GpuFailed(DatasetError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"The GPU decoder failed: {self.reason}. With --device auto the CPU does the rest."


class GpuProcess:
    def __init__(self, open_decoder: Callable[[], GpuDecoder]) -> None:
        """Calls `open_decoder` in a new process. Raises `GpuFailed` if that does not succeed."""
        ours, theirs = zip(*(multiprocessing.Pipe() for _ in range(SHARDS_AT_ONCE)), strict=True)
        self._child = Child(serve, [connection.fileno() for connection in theirs])
        self._failure: str | None = None
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        for our_end, their_end in zip(ours, theirs, strict=True):
            their_end.close()
            self._idle.put(our_end)
        try:
            opener = cloudpickle.dumps(open_decoder)
            self.name: str = self._ask(ours[0], opener, SECONDS_TO_START, lambda images: None)
        except BaseException:
            self.close()
            raise

    def measure(self, path: Path, file_format: str, tick: parallel.Tick) -> Totals:
        """As `GpuDecoder.measure`. Once it has raised `GpuFailed`, it always does."""
        connection = self._idle.get()
        try:
            totals: Totals = self._ask(connection, (path, file_format), SECONDS_PER_BATCH, tick)
        finally:
            self._idle.put(connection)
        return totals

    def close(self) -> None:
        self._child.close()

    def _ask(
        self, connection: Connection, request: object, seconds: float, tick: parallel.Tick
    ) -> Any:
        try:
            connection.send(request)
            while connection.poll(seconds):
                kind, value = connection.recv()
                if kind == "done":
                    return value
                if kind == "bad file":
                    raise BadFile(value)
                if kind == "failed":
                    raise self._failed(value)
                tick(value)
        except (EOFError, ConnectionError):
            raise self._failed(self._child.how_it_ended()) from None
        raise self._failed(f"it did not answer within {seconds:g} seconds")

    def _failed(self, reason: str) -> GpuFailed:
        """After one error CUDA's context cannot be trusted, so the process is ended."""
        self._failure = self._failure or reason
        self.close()
        return GpuFailed(self._failure)


def serve(*descriptors: int) -> None:
    """The child's side."""
    connections: list[Connection] = list(map(Connection, descriptors))
    try:
        decoder = cloudpickle.loads(connections[0].recv())()
    except Exception as error:  # Drivers, compilers and codecs each fail in their own way.
        connections[0].send(("failed", _reason(error)))
        return
    connections[0].send(("done", decoder.name))
    list(parallel.imap(lambda each: _answer(each, decoder), connections, len(connections)))


def _answer(connection: Connection, decoder: GpuDecoder) -> None:
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            path, file_format = connection.recv()
            try:
                totals = decoder.measure(path, file_format, lambda n: connection.send(("tick", n)))
            except BadFile as error:
                connection.send(("bad file", error.reason))
            except Exception as error:
                connection.send(("failed", _reason(error)))
            else:
                connection.send(("done", totals))


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, DatasetError) else repr(error)
