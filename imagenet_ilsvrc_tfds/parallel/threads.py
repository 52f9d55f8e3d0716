"""Threads, for work that waits on a disk or a network."""

import collections
import itertools
import resource
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from typing import TypeVar

import loky

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.parallel.progress import Progress, Tick

T = TypeVar("T")
R = TypeVar("R")

_RESERVED_FILES = 32
_FILES_PER_WORKER = 3


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise OptionError(f"workers is {workers}; give 1 or more, or leave it out for all cores.")


def cores() -> int:
    """Those that the CPU affinity and the cgroup's quota leave us."""
    return int(loky.cpu_count())


def io_threads(workers: int | None) -> int:
    """A few more than a small machine has cores, within the limit on open files."""
    check_workers(workers)
    open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = max(1, (open_files - _RESERVED_FILES) // _FILES_PER_WORKER)
    return min(workers or max(cores(), 4), allowed)


def imap(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, in order, taking only a few items ahead of the results."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = futures.ThreadPoolExecutor(threads)
    pending: collections.deque[futures.Future[R]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run(
    function: Callable[[T, Tick], R],
    tasks: Sequence[T],
    *,
    threads: int,
    title: str,
    total: int,
    unit: str = " images",
    finished: Callable[[T], None] | None = None,
) -> list[R]:
    """Runs every task and returns the results in order. The first failure stops the others."""
    done = 0
    stopping = False

    def tick(units: int) -> None:
        nonlocal done
        if stopping:
            raise futures.CancelledError
        done += units

    pool = futures.ThreadPoolExecutor(threads)
    try:
        return feed(
            lambda task: pool.submit(function, task, tick),
            tasks,
            threads,
            Progress(title, total, unit),
            lambda: done,
            finished,
        )
    finally:
        stopping = True
        pool.shutdown(cancel_futures=True)


def feed(
    submit: Callable[[T], futures.Future[R]],
    tasks: Sequence[T],
    at_once: int,
    progress: Progress,
    units_done: Callable[[], int],
    finished: Callable[[T], None] | None,
) -> list[R]:
    """Keeps `at_once` tasks under way. `finished` hears of each before another takes its place."""
    results: dict[int, R] = {}
    running: dict[futures.Future[R], int] = {}
    upcoming = iter(range(len(tasks)))
    try:
        while len(results) < len(tasks):
            for index in itertools.islice(upcoming, at_once - len(running)):
                running[submit(tasks[index])] = index
            for future in futures.wait(running, 0.25, futures.FIRST_COMPLETED).done:
                index = running.pop(future)
                results[index] = future.result()
                if finished:
                    finished(tasks[index])
            progress.show(units_done())
    finally:
        progress.close()
    return [results[index] for index in range(len(tasks))]
