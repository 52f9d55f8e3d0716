"""Worker processes, for work that keeps a core busy.

loky starts them afresh, so they inherit nothing from TensorFlow, and without importing the
caller's `__main__`, so notebooks and scripts need no guard.
"""

import contextlib
import ctypes
import dataclasses
import mmap
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import resource_tracker
from typing import Any, Self, TypeVar

import loky

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.parallel import memory, threads
from imagenet_ilsvrc_tfds.parallel.progress import Progress, Tick

T = TypeVar("T")
R = TypeVar("R")

# Less work than this does not repay the workers' start.
WORTH_SECONDS = 1.0
_ENVIRONMENT = {
    "IMAGENET_ILSVRC_WORKER": "1",  # The package's __init__ then leaves TFDS out.
    # Each worker has one core, so libraries need no threads of their own.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"),
    # An image's buffers are then used again, not mapped and zeroed anew for each image.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",  # pyarrow keeps its buffers, which is no leak.
}
_own_units = ctypes.c_int64()  # In a worker: its own cell of the pool's shared counters.


class Pool:
    """The processes start with the first job that repays them, and end with the `with` block."""

    def __init__(self, workers: int | None = None) -> None:
        self.threads = threads.io_threads(workers)
        self.size = min(workers or threads.cores(), self.threads)
        self._executor: Any = None
        self._units: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()

    def size_for(self, seconds: float) -> int:
        """How many processes share a job that would take one core this long."""
        if multiprocessing.current_process().daemon:  # It may have no children, so threads serve.
            return 1
        return self.size if self._executor or seconds >= WORTH_SECONDS else 1

    def run(
        self,
        function: Callable[[T, Tick], R],
        tasks: Sequence[T],
        *,
        seconds: float,
        title: str,
        total: int,
        unit: str = " images",
        at_once: int | None = None,
        finished: Callable[[T], None] | None = None,
    ) -> list[R]:
        """As `threads.run`. The function, tasks and results are pickled; `seconds` is a guess."""
        if not tasks or self.size_for(seconds) == 1:
            count = min(self.size, at_once or self.size)
            return threads.run(
                function,
                tasks,
                threads=count,
                title=title,
                total=total,
                unit=unit,
                finished=finished,
            )
        try:
            self._start()
            before = sum(self._units)
            return threads.feed(
                lambda task: self._executor.submit(_call, function, _Packed(task)),
                tasks,
                at_once or 2 * self.size,
                Progress(title, total, unit),
                lambda: sum(self._units) - before,
                finished,
            )
        except BaseException as error:
            self._stop()
            if isinstance(error, loky.process_executor.TerminatedWorkerError):
                raise DatasetError(
                    "A worker process was killed, perhaps for lack of memory. "
                    "Run this again, with fewer --workers if it recurs."
                ) from error
            raise

    def _start(self) -> None:
        if self._executor:
            return
        context = loky.backend.get_context("loky")
        # Counters that all share: pixels in use, workers started, and each worker's units done.
        with tempfile.TemporaryFile() as file:
            self._memory = os.dup(file.fileno())
        os.truncate(self._memory, 8 * (2 + self.size))
        self._units = _counters(os.getpid(), self._memory)[2:]
        self._executor = loky.ProcessPoolExecutor(
            self.size,
            context=context,
            initializer=_become_worker,
            initargs=(os.getpid(), self._memory, context.Condition()),
            env=_ENVIRONMENT,
        )
        resource_tracker.ensure_running()  # Its start would unblock the signal.
        with _children_deaf_to(signal.SIGINT):  # Ctrl-C reaches them too, but is ours to answer.
            self._executor.submit(int)

    def _stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            self._executor = None
            os.close(self._memory)


@contextlib.contextmanager
def _children_deaf_to(number: signal.Signals) -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _counters(driver: int, descriptor: int) -> memoryview:
    with open(f"/proc/{driver}/fd/{descriptor}", "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def _become_worker(driver: int, descriptor: int, changed: Any) -> None:
    global _own_units
    threading.Thread(target=_end_with, args=[driver], daemon=True).start()
    counters = _counters(driver, descriptor)
    with changed:
        _own_units = ctypes.c_int64.from_buffer(counters[2 + counters[1] % (len(counters) - 2) :])
        counters[1] += 1
    memory.share(changed, ctypes.c_int64.from_buffer(counters))


def _end_with(driver: int) -> None:
    while os.getppid() == driver:
        time.sleep(0.2)
    os._exit(1)


@dataclasses.dataclass
class _Packed:
    """Arrives as its `content`. That may hold a million entries, and loky's pickler is slow."""

    content: object

    def __reduce__(self) -> tuple[Any, ...]:
        with memory.without_collection():
            return _unpacked, (pickle.dumps(self.content),)


def _unpacked(packed: bytes) -> Any:
    with memory.without_collection():
        return pickle.loads(packed)


def _call(function: Callable[[T, Tick], R], task: T) -> _Packed:
    return _Packed(function(task, _tick))


def _tick(units: int) -> None:
    _own_units.value += units
