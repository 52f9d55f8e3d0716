"""Threads, for work that waits on a disk or a network."""

import collections
import contextlib
import resource
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from typing import Any, TypeVar

import loky

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.parallel.progress import Progress, Tick

T = TypeVar("T")
R = TypeVar("R")

_RESERVED_FILES = 32
_BURST_ITEMS, _BURST_SECONDS = 8, 0.003  # A large item takes long, so few of those are held.


def check_workers(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise OptionError(f"workers is {workers}; give 1 or more, or leave it out for all cores.")


def cores() -> int:
    """Those that the CPU affinity and the cgroup's quota leave us."""
    return int(loky.cpu_count())


def io_threads(workers: int | None, files_each: int = 3) -> int:
    """A few more than a small machine has cores, within the limit on open files."""
    check_workers(workers)
    open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = max(1, (open_files - _RESERVED_FILES) // files_each)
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


def in_bursts(items: Iterable[T]) -> Iterator[T]:
    """The same items, but quick ones are made a few at a time.

    Copying a photograph pushes the interpreter out of the core's cache. A step that runs eight
    times in a row finds it there again, which makes a build without statistics a tenth faster.
    """
    burst: list[T] = []
    began = time.monotonic()
    for item in items:
        burst.append(item)
        if len(burst) == _BURST_ITEMS or time.monotonic() - began > _BURST_SECONDS:
            yield from burst
            burst, began = [], time.monotonic()
    yield from burst


class Budget:
    """Starts a task only if there is room for it, such as disk space, or if no other runs.

    `finished(index)` hears of each task that ends, and returns the room that this has freed.
    """

    def __init__(self, room: float, costs: Sequence[int], finished: Callable[[int], int]) -> None:
        self._room, self._costs, self._finished = room, costs, finished

    def admit(self, index: int, *, is_idle: bool) -> bool:
        if admitted := is_idle or self._costs[index] <= self._room:
            self._room -= self._costs[index]
        return admitted

    def finish(self, index: int) -> None:
        self._room += self._finished(index)


def run(
    function: Callable[[T, Tick], R],
    tasks: Sequence[T],
    progress: Progress,
    *,
    threads: int,
    budget: Budget | None = None,
) -> list[R]:
    """Runs every task and returns the results in order. The first failure stops the others."""
    done = 0
    stopping = False

    def tick(units: int) -> None:
        nonlocal done
        if stopping:
            raise futures.CancelledError
        done += units

    def submit(task: T) -> futures.Future[R]:
        return pool.submit(function, task, tick)

    pool = futures.ThreadPoolExecutor(threads)
    try:
        return feed(submit, tasks, threads, progress, lambda tasks_left: done, budget)
    finally:
        stopping = True
        pool.shutdown(cancel_futures=True)


def feed(
    submit: Callable[[T], futures.Future[Any]],
    tasks: Sequence[T],
    at_once: int,
    progress: Progress,
    update: Callable[[int], int],
    budget: Budget | None,
    result: Callable[[Any], R] = lambda value: value,
) -> list[R]:
    """Starts the tasks in order, and keeps up to `at_once` of them under way.

    `update` is told how many tasks are unfinished, and returns the units of work that are done.
    """
    results: dict[int, R] = {}
    running: dict[futures.Future[Any], int] = {}
    with contextlib.closing(progress):
        while len(results) < len(tasks):
            for index in range(len(results) + len(running), len(tasks))[: at_once - len(running)]:
                if budget and not budget.admit(index, is_idle=not running):
                    break
                running[submit(tasks[index])] = index
            for future in futures.wait(running, 0.25, futures.FIRST_COMPLETED).done:
                index = running.pop(future)
                results[index] = result(future.result())
                if budget:
                    budget.finish(index)
            progress.show(update(len(tasks) - len(results)))
    return [results[index] for index in range(len(tasks))]
