"""A process that serves this one, such as one that holds a GPU, and never outlives it."""

import contextlib
import importlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from imagenet_ilsvrc_tfds.parallel.processes import WORKER_ENV

_PROGRAM = f"import sys, {__name__} as child; child.main(*sys.argv[1:])"
_SECONDS_TO_END = 5  # A driver's call may never return.


class Child:
    def __init__(
        self,
        serve: Callable[..., None],
        descriptors: Sequence[int],
        environment: Mapping[str, str] | None = None,
        scratch: str = "",
    ) -> None:
        """Calls `serve(*descriptors)` in a new interpreter, which inherits those open files.

        If this process is killed, the child removes the folder `scratch`.
        """
        arguments = [os.getpid(), scratch, serve.__module__, serve.__name__, *descriptors]
        path = {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, arguments)],
            env={**os.environ, **WORKER_ENV, **path, **(environment or {})},
            pass_fds=descriptors,
            start_new_session=True,  # Ctrl-C is for its parent to answer.
        )

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_END)

    def how_it_ended(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            if (status := self._process.wait(_SECONDS_TO_END)) < 0:
                return f"it crashed ({signal.strsignal(-status)})"
        return "its process ended"


def main(parent: str, scratch: str, module: str, function: str, *descriptors: str) -> None:
    threading.Thread(target=_end_with, args=[int(parent), scratch], daemon=True).start()
    serve = getattr(importlib.import_module(module), function)
    serve(*map(int, descriptors))


def _end_with(parent: int, scratch: str) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
