"""Work on threads and in processes, with progress, that stops promptly on an error or Ctrl-C."""

from imagenet_ilsvrc_tfds.parallel.processes import WORKER_ENV, Pool, cores_for_task, seconds
from imagenet_ilsvrc_tfds.parallel.progress import Progress, Tick
from imagenet_ilsvrc_tfds.parallel.threads import (
    Budget,
    check_workers,
    cores,
    imap,
    in_bursts,
    io_threads,
    run,
)

__all__ = [
    "WORKER_ENV",
    "Budget",
    "Pool",
    "Progress",
    "Tick",
    "check_workers",
    "cores",
    "cores_for_task",
    "imap",
    "in_bursts",
    "io_threads",
    "run",
    "seconds",
]
