"""Worker processes, for work that keeps a core busy.

loky starts them afresh, so they inherit nothing from TensorFlow, and without importing the
caller's `__main__`, so notebooks and scripts need no guard. Tasks and results pass through files
in a private folder: loky would wait for ever for the rest of a message whose sender was killed.
"""

import ctypes
import math
import mmap
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from concurrent import futures
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle
import loky
from loky.backend import resource_tracker as loky_tracker

from imagenet_ilsvrc_tfds.errors import DatasetError, naming
from imagenet_ilsvrc_tfds.parallel import memory, threads
from imagenet_ilsvrc_tfds.parallel.progress import Progress, Tick

T = TypeVar("T")
R = TypeVar("R")

# Less work than this does not repay the workers' start.
WORTH_SECONDS = 1.0
WORKER_ENV = {
    "IMAGENET_ILSVRC_WORKER": "1",  # The package's __init__ then leaves TFDS out.
    # Each worker has one core, so libraries need no threads of their own.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"),
    # An image's buffers are then used again, not mapped and zeroed anew for each image.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    # Large buffers get huge pages, and pyarrow keeps none of its own.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",  # Memory that is kept for reuse is no leak.
}
# A terminal or a scheduler sends these to all our processes, but only the driver must answer.
_STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
_FILES_PER_TASK = 28
# The processes share these counters: the pixels in use, the cores for each task, and from there
# on each worker's progress.
_PIXELS, _CORES, _PROGRESS, _COUNTERS = 0, 1, 2, 1 << 12
_own_progress, _own_cores = ctypes.c_int64(), ctypes.c_int64(1)


def seconds(images: Any, size: Any, *, decodes: bool = False, encodes: bool = False) -> Any:
    """Roughly how long one core takes over images of `size` bytes in all. Arrays work too."""
    return images * 100e-6 + size * (2e-9 + 20e-9 * decodes + 50e-9 * encodes)


def cores_for_task() -> int:
    """How many cores the calling task may use: more than one once other workers have no task."""
    return _own_cores.value


class Pool:
    """The processes start with the first job that repays them, and end with the `with` block."""

    def __init__(self, workers: int | None = None) -> None:
        self.threads = threads.io_threads(workers)
        self.size = min(workers or threads.cores(), self.threads)
        self._executor: Any = None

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
        progress: Progress,
        *,
        seconds: float,
        budget: threads.Budget | None = None,
    ) -> list[R]:
        """As `threads.run`. The function, tasks and results are pickled; `seconds` is a guess."""
        if not tasks or self.size_for(seconds) == 1:
            count = threads.io_threads(self.size, _FILES_PER_TASK)
            return threads.run(function, tasks, progress, threads=count, budget=budget)
        try:
            if not self._executor:
                with futures.ThreadPoolExecutor(1) as thread:  # No signal interrupts a thread.
                    thread.submit(self._start).result()
            pickled, before = cloudpickle.dumps(function), sum(self._counters[_PROGRESS:])

            def update(tasks_left: int) -> int:
                self._counters[_CORES] = math.ceil(self.size / max(tasks_left, 1))
                return sum(self._counters[_PROGRESS:]) - before

            update(len(tasks))
            return threads.feed(
                lambda task: self._executor.submit(_call, _save(self._folder, (pickled, task))),
                tasks,
                2 * self.size,
                progress,
                update,
                budget,
                _load,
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
        """Children inherit the signals that this thread blocks."""
        for tracker in resource_tracker, loky_tracker:
            signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            tracker.ensure_running()  # This unblocks some of them again.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        self._folder = Path(tempfile.mkdtemp(prefix="imagenet-ilsvrc-"))
        (self._folder / "counters").write_bytes(bytes(8 * _COUNTERS))
        self._counters = _counters(self._folder)
        context = loky.backend.get_context("loky")
        self._executor = loky.ProcessPoolExecutor(
            self.size,
            context=context,
            initializer=_become_worker,
            initargs=(os.getpid(), self._folder, context.Condition()),
            env=WORKER_ENV,
        )
        self._executor.submit(int)

    def _stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            self._executor = None
            shutil.rmtree(self._folder, ignore_errors=True)


def _counters(folder: Path) -> memoryview:
    with open(folder / "counters", "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def _become_worker(driver: int, folder: Path, changed: Any) -> None:
    global _own_progress, _own_cores
    threading.Thread(target=_end_with, args=[driver, folder], daemon=True).start()
    counters, own = _counters(folder), _PROGRESS + os.getpid() % (_COUNTERS - _PROGRESS)
    pixels, _own_cores, _own_progress = (
        ctypes.c_int64.from_buffer(counters[index:]) for index in (_PIXELS, _CORES, own)
    )
    memory.share(changed, pixels)


def _end_with(driver: int, folder: Path) -> None:
    while os.getppid() == driver:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _save(folder: Path, content: object) -> Path:
    path = folder / uuid.uuid4().hex
    with naming(str(path)), memory.without_collection():
        path.write_bytes(pickle.dumps(content))
    return path


def _load(path: Path) -> Any:
    with memory.without_collection():
        content = pickle.loads(path.read_bytes())
    path.unlink()
    if isinstance(content, Exception):
        raise content
    return content


def _call(path: Path) -> Path:
    try:
        function, task = _load(path)
        return _save(path.parent, pickle.loads(function)(task, _tick))
    except Exception as error:
        if not isinstance(error, DatasetError | OSError):
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return _save(path.parent, error)


def _tick(units: int) -> None:
    _own_progress.value += units
