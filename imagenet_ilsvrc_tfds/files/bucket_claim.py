"""A lock for a place that has none.

Each contender writes an empty object of its own into one folder, and then lists the folder. It
holds the claim if it is alone there. Two cannot both be alone, as a listing shows every finished
write. The holder writes its object again and again; one that has not been written for `LEASE`
seconds, by the server's clock, is removed by the next contender.

An object is named <machine>-<process id>-<start of the process>-<random>.
"""

import contextlib
import hashlib
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Self

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import bucket_client as client
from imagenet_ilsvrc_tfds.files.store import BUSY

log = logging.getLogger(__name__)

FOLDER = "claims"
LEASE = 60.0
HEARTBEAT = 10.0
_POLL = 2.0  # GCS allows one write a second to an object.
_ours: set[str] = set()


class Claim:
    def __init__(self, work: str, on_loss: Callable[[], None]) -> None:
        self.work = work
        self.lost = False
        self._on_loss = on_loss
        self._name = f"{_machine()}-{os.getpid()}-{_start(os.getpid())}-{uuid.uuid4().hex[:8]}"
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        client.write(self._path(self._name), b"")
        _ours.add(self._name)
        try:
            self._outlast_others()
        except BaseException:
            self._withdraw()
            raise
        self._heart.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._released.set()
        self._heart.join()
        self._withdraw()

    def confirm(self) -> None:
        """Renews the claim, or raises if another process may have taken it over."""
        with self._renewing:
            if not self.lost and not self._renew():
                self.lost = True
                self._on_loss()
        if self.lost:
            raise loss(self.work)

    def _renew(self) -> bool:
        before = self._written()
        if self._name not in before:
            return False
        client.write(self._path(self._name), b"")
        after = self._written()
        # After a lapse, anyone else who is here may have judged us dead already.
        return self._name in after and (
            len(after) == 1 or after[self._name] - before[self._name] <= LEASE
        )

    def _outlast_others(self) -> None:
        """Waits until each of the others shows itself to be dead or alive."""
        first: dict[str, float] = {}
        while True:
            others = self._written()
            now = others.pop(self._name, None)
            if now is None:
                raise DatasetError(BUSY.format(self.work))
            for name, written in list(others.items()):
                alive = _alive(name)
                if alive or first.get(name, written) != written:
                    raise DatasetError(BUSY.format(self.work))
                if alive is False or now - written > LEASE:
                    client.delete(self._path(name))
                    del others[name]
            if not others:
                return
            if not first:
                log.warning(
                    "%s was claimed on another machine. Waiting up to %d s for a sign of life.",
                    self.work,
                    LEASE,
                )
            first = others | first
            time.sleep(_POLL)
            client.write(self._path(self._name), b"")

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT) and not self.lost:
            with contextlib.suppress(DatasetError):  # The work itself will meet the same fault.
                self.confirm()

    def _withdraw(self) -> None:
        _ours.discard(self._name)
        with contextlib.suppress(DatasetError):  # It then lapses.
            client.delete(self._path(self._name))

    def _written(self) -> dict[str, float]:
        found = client.listing(f"{self.work}/{FOLDER}")
        return {name: stat.mtime for name, stat in found.items() if stat}

    def _path(self, name: str) -> str:
        return f"{self.work}/{FOLDER}/{name}"


def loss(work: str) -> DatasetError:
    return DatasetError(
        f"{work}: another process took this work over while we were out of touch, so this one "
        "stops. Let the other finish."
    )


def _alive(name: str) -> bool | None:
    """Whether a claim's process is running. None if that cannot be seen from here."""
    machine, *process = name.split("-")
    if machine != _machine():
        return None
    number = int(process[0])
    return name in _ours if number == os.getpid() else _start(number) == process[1]


def _machine() -> str:
    """The same for processes that can see each other, and for no others."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    view = socket.gethostname(), boot, os.readlink("/proc/self/ns/pid"), os.getuid()
    return hashlib.sha256(repr(view).encode()).hexdigest()[:16]


def _start(process: int) -> str | None:
    """When a running process began, which tells it from a later one with its number."""
    try:
        fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == b"Z" else fields[19].decode()
