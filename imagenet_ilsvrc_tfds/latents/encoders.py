"""The encoders, each in a process of its own, and how a worker reaches them.

All encoders accept connections on one Unix socket. A worker connects once for each batch, and
whichever encoder has room takes it, so a slow GPU gets fewer. Over such a connection go the crops,
and then their moments or the reason for a failure.
"""

import contextlib
import dataclasses
import logging
import multiprocessing
import os
import socket
import tempfile
from collections.abc import Iterator
from multiprocessing import connection
from typing import NamedTuple

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images.codec import Pixels
from imagenet_ilsvrc_tfds.latents import serving
from imagenet_ilsvrc_tfds.latents.serving import Moments, Ready, Settings
from imagenet_ilsvrc_tfds.parallel.child import Child
from imagenet_ilsvrc_tfds.stats.devices import Device

log = logging.getLogger(__name__)

_LONGEST_TMPDIR = 60  # The whole path of a socket may have about 100 bytes.


@dataclasses.dataclass(frozen=True)
class Encoders:
    """What a worker needs to know of them."""

    address: str
    batch: int  # The crops that a worker should send at once.
    gpus: int

    def encode(self, crops: Pixels) -> Moments:
        """Takes N crops. Returns N x 1 moments, or N x 2 with those of the mirrored crops."""
        try:
            with connection.Client(self.address, "AF_UNIX") as encoder:
                encoder.send(crops)
                answer: Moments | str = encoder.recv()
        except (EOFError, ConnectionError):
            answer = "its process crashed, hung, or was killed for lack of memory"
        if isinstance(answer, str):
            raise DatasetError(f"The encoder failed: {answer}. The same command resumes the build.")
        return answer


class _Starting(NamedTuple):
    child: Child
    control: connection.Connection

    def ready(self) -> Ready:
        try:
            answer: Ready | str = self.control.recv()
        except (EOFError, ConnectionError):
            answer = self.child.how_it_ended()
        if isinstance(answer, str):
            raise DatasetError(f"The encoder could not start: {answer}.")
        return answer


@contextlib.contextmanager
def running(settings: Settings, device: Device) -> Iterator[Encoders]:
    """One encoder for each visible GPU, or else one on the CPU."""
    with contextlib.ExitStack() as stack:
        is_short = len(tempfile.gettempdir()) <= _LONGEST_TMPDIR
        # Only its owner can enter this folder, and so reach the socket.
        folder = tempfile.TemporaryDirectory("", "imagenet-ilsvrc-", None if is_short else "/tmp")
        address = f"{stack.enter_context(folder)}/encoders"
        # Our own end is closed at once, so that nobody waits for encoders that have all died.
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
            first = _start(stack, listener, settings, device, 0).ready()
            others = [_start(stack, listener, settings, device, n) for n in range(1, first.gpus)]
        for other in others:
            other.ready()
        if first.gpus:
            log.info("Encoding on %d x %s.", first.gpus, first.device_name)
        elif device == "auto":
            log.warning("No GPU can be used. Encoding on %s, which is slow.", first.device_name)
        yield Encoders(address, first.batch, first.gpus)


def _start(
    stack: contextlib.ExitStack,
    listener: socket.socket,
    settings: Settings,
    device: Device,
    number: int,
) -> _Starting:
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        threads = {"OMP_NUM_THREADS": str(parallel.cores())}
        folder = os.path.dirname(listener.getsockname())
        child = Child(serving.serve, [theirs.fileno(), listener.fileno()], threads, folder)
    stack.callback(child.close)
    stack.enter_context(ours).send((settings, device, number))
    return _Starting(child, ours)
