"""The process of one encoder. encoders.py starts it, and says what goes in and comes out."""

import contextlib
import faulthandler
import queue
import socket
import threading
from multiprocessing.connection import Connection
from typing import NamedTuple, Protocol

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images.codec import Pixels
from imagenet_ilsvrc_tfds.stats.devices import Device

Moments = npt.NDArray[np.float32]


class Network(Protocol):
    """A loaded model."""

    device_name: str
    gpus: int  # How many the build should use.
    batch: int  # The crops that it takes at once, as far as is known.
    seconds_allowed: float  # For a batch. After that it counts as hung, and its process ends.

    def encode(self, crops: Pixels) -> Moments:
        """Raises `MemoryError` if the device has no room for so many."""


class Settings(Protocol):
    @property
    def mirror(self) -> bool: ...

    def load(self, device: Device, number: int) -> Network:
        """`number` says which GPU to take."""


class Ready(NamedTuple):
    device_name: str
    gpus: int
    batch: int


def serve(control_descriptor: int, listener_descriptor: int) -> None:
    control = Connection(control_descriptor)
    settings, device, number = control.recv()
    try:
        network = settings.load(device, number)
    except Exception as error:  # Drivers, torch and damaged weights each fail in their own way.
        control.send(_reason(error))
        return
    control.send(Ready(network.device_name, network.gpus, network.batch))

    # The next batch is received while the network is at work on this one.
    waiting: queue.Queue[tuple[Connection, Pixels]] = queue.Queue(1)
    listener = socket.socket(fileno=listener_descriptor)
    threading.Thread(target=_receive, args=[listener, waiting], daemon=True).start()
    while True:
        worker, crops = waiting.get()
        answer: Moments | str
        try:
            views = [crops, crops[:, :, ::-1]] if settings.mirror else [crops]
            answer = np.stack([in_batches(network, view) for view in views], axis=1)
        except Exception as error:
            answer = _reason(error)
        with contextlib.suppress(ConnectionError), worker:
            worker.send(answer)


def _receive(listener: socket.socket, waiting: "queue.Queue[tuple[Connection, Pixels]]") -> None:
    while True:
        with contextlib.suppress(EOFError, OSError):  # A worker was stopped.
            worker = Connection(listener.accept()[0].detach())
            waiting.put((worker, worker.recv()))


def in_batches(network: Network, crops: Pixels) -> Moments:
    """When memory runs out, the network's batch is halved for good.

    A short batch is filled up with black. The size of a batch chooses the kernels, and so the last
    bits of the result, and those must not depend on where a resumed build cuts its batches.
    """
    parts, done = [], 0
    while done < len(crops):
        some = crops[done : done + network.batch]
        batch = np.zeros((network.batch, *crops.shape[1:]), np.uint8)
        batch[: len(some)] = some
        faulthandler.dump_traceback_later(network.seconds_allowed, exit=True)
        try:
            parts.append(network.encode(batch)[: len(some)])
            done += len(some)
        except MemoryError:
            if network.batch == 1:
                raise DatasetError(f"{network.device_name} has no room for one image") from None
            network.batch //= 2
        finally:
            faulthandler.cancel_dump_traceback_later()
    moments = np.concatenate(parts)
    if not np.isfinite(moments).all():
        raise DatasetError("it gave values that are not finite; check --vae and --precision")
    return moments


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, DatasetError) else repr(error)
