"""A lock that needs only files, so it holds in a bucket and on mounts whose locks do not work.

Each contender writes a claim into one folder, and then lists the folder. It holds the lease if it
is alone there. Two cannot both be alone, as a listing shows every finished write. The holder
renews its claim; one that is `LEASE_SECONDS` old, by the store's clock, has lapsed.

A claim is named <nanoseconds>-<machine>-<process id>-<host>, so the earliest sorts first.
"""

import contextlib
import functools
import hashlib
import logging
import os
import re
import socket
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Self

import psutil

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.storage import paths

log = logging.getLogger(__name__)

FOLDER = "claims"
LEASE_SECONDS = 60.0
RENEWAL_SECONDS = 10.0
_POLL_SECONDS = 1.0  # GCS allows one write a second to an object.
_CLAIM = re.compile(r"\d{19}-\w+-\d+-.*").fullmatch
_ours: set[str] = set()


class Busy(DatasetError):
    def __init__(self, work: str, claim: str) -> None:
        super().__init__(work, claim)
        _, _, pid, host = claim.split("-", 3)
        self.work, self.holder = work, f"process {pid} on {host}"

    def __str__(self) -> str:
        return (
            f"Another process is at work in {self.work}: {self.holder}. Let it finish, or stop it. "
            "A build takes --wait to wait for it."
        )


class Lost(DatasetError):
    """Another process has taken the lease over."""


class Lease:
    def __init__(self, work: str) -> None:
        self._work, self._store = work, paths.store(work)
        host = re.sub(r"[^\w.-]", "_", socket.gethostname())
        self._name = f"{time.time_ns()}-{_machine()}-{os.getpid()}-{host}"
        self._lost = False
        self._confirmed = time.time()  # Unlike the monotonic clock, this one counts a suspension.
        self._is_undisturbed: Callable[[], bool] = lambda: True
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> Self:
        self._write()
        _ours.add(self._name)
        try:
            self._outlast_others()
        except BaseException:
            self._withdraw()
            raise
        self._renewer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._released.set()
        self._renewer.join()
        self._withdraw()

    def tie_to(self, is_undisturbed: Callable[[], bool]) -> None:
        """Adds a test to each renewal. A successor may have come and gone while we slept."""
        self._is_undisturbed = is_undisturbed
        self.renew()

    def require(self) -> None:
        """Raises if the lease is lost. It costs nothing unless a renewal is overdue."""
        if self._lost or time.time() - self._confirmed > 2 * RENEWAL_SECONDS:
            self.renew()

    def renew(self) -> None:
        with self._renewing:
            began = time.time()
            self._lost = self._lost or not (self._rewrite_claim() and self._is_undisturbed())
            self._confirmed = began
        if self._lost:
            raise Lost(
                f"{self._work}: another process took this work over while we were out of touch, "
                "so this one stops. Let the other finish."
            )

    def _rewrite_claim(self) -> bool:
        """Returns whether the lease is still ours."""
        before = _claims(self._work)
        if self._name not in before:
            return False
        self._write()
        after = _claims(self._work)
        if self._name not in after:
            return False
        # After a lapse, anyone else who is here may have judged us dead already.
        lapsed = after[self._name] - before[self._name] > LEASE_SECONDS
        return not (lapsed and len(after) > 1)

    def _outlast_others(self) -> None:
        """Of two that come together, the later one gives way, and the earlier waits for that."""
        first_seen: dict[str, float] = {}
        began, announced = time.monotonic(), False
        while others := self._unexpired_others():
            for name, written in others.items():
                is_alive = _is_running(name) or first_seen.setdefault(name, written) != written
                if is_alive and (name < self._name or time.monotonic() - began > RENEWAL_SECONDS):
                    raise Busy(self._work, name)
            if min(others) < self._name and not announced:
                holder, announced = Busy(self._work, min(others)).holder, True
                message = "%s is claimed by %s. Waiting up to %d s for a sign of life."
                log.info(message, self._work, holder, LEASE_SECONDS)
            time.sleep(_POLL_SECONDS)
            self._write()

    def _unexpired_others(self) -> dict[str, float]:
        others = _claims(self._work)
        if self._name not in others:
            raise Busy(self._work, min(others, default=self._name))
        now = others.pop(self._name)
        for name, written in list(others.items()):
            running = _is_running(name)
            if running is False or (running is None and now - written > LEASE_SECONDS):
                self._store.remove([f"{self._work}/{FOLDER}/{name}"])
                del others[name]
        return others

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEWAL_SECONDS):
            with contextlib.suppress(DatasetError, OSError):  # The work will meet the same fault.
                self.renew()

    def _write(self) -> None:
        path = f"{self._work}/{FOLDER}/{self._name}"
        # s3fs shows other hosts a file's new time only if its content has changed too.
        content = f"{time.time_ns()}\n".encode()
        for _ in range(3):
            with contextlib.suppress(FileNotFoundError):  # Another has removed the empty folder.
                return self._store.write(path, content)
        return self._store.write(path, content)

    def _withdraw(self) -> None:
        _ours.discard(self._name)
        with contextlib.suppress(DatasetError, OSError):  # It then lapses.
            self._store.remove([f"{self._work}/{FOLDER}/{self._name}"])


def wait(work: str) -> None:
    """Returns once the holder seems to have gone. Many can wait, as this writes nothing."""
    seen, since = dict[str, float](), time.monotonic()
    while time.monotonic() - since < LEASE_SECONDS:
        time.sleep(_POLL_SECONDS)
        claims = _claims(work)
        if all(_is_running(name) is False for name in claims):
            return
        if claims != seen:
            seen, since = claims, time.monotonic()


def _claims(work: str) -> dict[str, float]:
    """When each was last written."""
    found = paths.store(work).files(f"{work}/{FOLDER}")
    return {name: stat.mtime for name, stat in found.items() if _CLAIM(name)}


def _is_running(claim: str) -> bool | None:
    """Whether a claim's process is running. None if that cannot be told from here."""
    nanoseconds, machine, pid, _ = claim.split("-", 3)
    if machine != _machine():
        return None
    if int(pid) == os.getpid():
        return claim in _ours
    try:
        process = psutil.Process(int(pid))
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # One that began after the claim has only inherited the id, unless the clock was set.
        return True if process.create_time() < int(nanoseconds) / 1e9 + 1 else None
    except psutil.NoSuchProcess:
        return False


@functools.cache
def _machine() -> str:
    """The same for processes that can see each other, and for no others."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        view = boot + os.readlink("/proc/self/ns/pid")
    except OSError:  # Not Linux, and so no container.
        view = str(uuid.getnode())
    return hashlib.sha256(f"{socket.gethostname()} {view} {os.getuid()}".encode()).hexdigest()[:16]
