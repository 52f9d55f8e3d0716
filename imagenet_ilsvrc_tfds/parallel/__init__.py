"""Work on threads and in processes, with progress, that stops promptly on an error or Ctrl-C."""

from imagenet_ilsvrc_tfds.parallel.processes import Pool
from imagenet_ilsvrc_tfds.parallel.progress import Tick
from imagenet_ilsvrc_tfds.parallel.threads import check_workers, cores, imap, io_threads, run

__all__ = ["Pool", "Tick", "check_workers", "cores", "imap", "io_threads", "run"]
