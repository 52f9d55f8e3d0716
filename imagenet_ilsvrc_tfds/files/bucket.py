"""The store of a bucket: it has no renames and no locks, but an object appears whole.

<target>.unfinished/
  claims/      who is at work (bucket_claim.py)
  content/     what will be <target>
  publishing   the names in content/, once it is whole. Whoever claims the folder next copies them
  published    <target> is whole, and only clearing up is left
"""

import contextlib
import errno
import hashlib
import io
import json
import logging
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import bucket_claim
from imagenet_ilsvrc_tfds.files import bucket_client as client
from imagenet_ilsvrc_tfds.files.bucket_reader import Reader
from imagenet_ilsvrc_tfds.files.store import (
    IN_THE_WAY,
    REQUESTS_AT_ONCE,
    RESUMES,
    Stat,
    Store,
    work_folder,
)

log = logging.getLogger(__name__)

_INFO = "dataset_info.json"  # Nothing loads without it.
_PUBLISHING = "publishing"
_PUBLISHED = "published"
_LOST = "claim-lost"  # In the scratch folder, where this machine's workers see it too.


class Bucket(Store):
    def open(self, path: str) -> BinaryIO:
        found = client.stat(path)
        if not found:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return io.BufferedReader(Reader(path, found.size))

    def read_bytes(self, path: str) -> bytes:
        return b"".join(client.blocks(path))

    def read_range(self, path: str, offset: int, size: int) -> bytes:
        return client.read(path, offset, size)

    def files(self, folder: str) -> dict[str, Stat]:
        return {name: stat for name, stat in client.listing(folder).items() if stat}

    def folders(self, folder: str) -> list[str]:
        return sorted(name for name, stat in client.listing(folder).items() if not stat)

    def stat(self, path: str) -> Stat | None:
        return client.stat(path)

    def put(self, file: Path, path: str, *, durable: bool = True) -> None:
        client.upload(file, path)
        file.unlink()

    @contextlib.contextmanager
    def local_copy(self, path: str, scratch: Path) -> Iterator[Path]:
        copy = scratch / f".{uuid.uuid4().hex}.part"
        try:
            with copy.open("wb") as file:
                file.writelines(client.blocks(path))
            yield copy
        finally:
            copy.unlink(missing_ok=True)

    def scratch(self, work: str) -> Path:
        folder = _scratch(work)
        folder.mkdir(0o700, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise DatasetError(f"{folder} belongs to another user. Set TMPDIR to another folder.")
        if (folder / _LOST).exists():
            raise bucket_claim.loss(work)
        return folder

    def move(self, path: str, to: str) -> None:
        tails = [""] if client.stat(path) else [f"/{name}" for name in client.walk(path)]
        if not tails:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        _each(lambda tail: client.copy(path + tail, to + tail), tails)
        self.remove(path + tail for tail in tails)

    def remove(self, paths: Iterable[str]) -> None:
        _each(client.delete, paths)

    @contextlib.contextmanager
    def staged(self, target: str, *, resumable: bool) -> Iterator[str]:
        if not client.split(target)[2]:
            raise DatasetError(f"{target} is a whole bucket. Name a folder in it.")
        work = work_folder(target)
        with self._held(work) as claim:
            if not resumable:
                if any(not name.startswith("content/") for name in _work_files(work)):
                    raise DatasetError(IN_THE_WAY.format(work))
                self.discard(work)
            try:
                yield f"{work}/content"
                names = client.walk(f"{work}/content")
                claim.confirm()
            except BaseException as error:
                with contextlib.suppress(DatasetError):  # The first error is the one to tell.
                    claim.confirm()
                    if not resumable:
                        self.discard(work)
                    elif _work_files(work):
                        error.add_note(RESUMES.format(work))
                        client.abort_uploads(work)
                raise
            client.write(f"{work}/{_PUBLISHING}", json.dumps(names).encode())
            self._publish(claim, names)
        # Only now, so that a kill at any earlier point leaves `recover` something to find.
        client.delete(f"{work}/{_PUBLISHED}")

    @contextlib.contextmanager
    def claimed(self, work: str) -> Iterator[None]:
        with self._held(work):
            yield

    def discard(self, work: str) -> None:
        self.remove(f"{work}/{name}" for name in _work_files(work) if name != _PUBLISHED)
        client.abort_uploads(work, _target(work))

    def recover(self, target: str) -> None:
        work = work_folder(target)
        marks = self.files(work) if client.split(target)[2] else {}
        if _PUBLISHED in marks:  # The dataset is whole, so one who may only read it can go on.
            with contextlib.suppress(DatasetError), self._held(work):
                pass
        elif _PUBLISHING in marks:
            with self._held(work):
                pass

    @contextlib.contextmanager
    def _held(self, work: str) -> Iterator[bucket_claim.Claim]:
        """Claims the work, and first completes a publishing that was cut short."""
        with bucket_claim.Claim(work, lambda: (self.scratch(work) / _LOST).touch()) as claim:
            shutil.rmtree(_scratch(work), ignore_errors=True)
            try:
                marks = self.files(work)
                if _PUBLISHED in marks:
                    self.discard(work)
                elif _PUBLISHING in marks:
                    log.warning("Publishing %s was cut short, and is completed now.", _target(work))
                    self._publish(claim, json.loads(self.read_bytes(f"{work}/{_PUBLISHING}")))
                if marks:
                    client.delete(f"{work}/{_PUBLISHED}")
                yield claim
            finally:
                shutil.rmtree(_scratch(work), ignore_errors=True)

    def _publish(self, claim: bucket_claim.Claim, names: list[str]) -> None:
        work, target = claim.work, _target(claim.work)

        def copy(name: str) -> None:
            if claim.lost:
                raise bucket_claim.loss(work)
            client.copy(f"{work}/content/{name}", f"{target}/{name}")

        try:
            client.delete(f"{target}/{_INFO}")
            self.remove(f"{target}/{name}" for name in set(client.walk(target)).difference(names))
            _each(copy, (name for name in names if name != _INFO))
            claim.confirm()
            if _INFO in names:
                copy(_INFO)
            client.write(f"{work}/{_PUBLISHED}", b"")
            self.discard(work)
        except BaseException as error:
            error.add_note(RESUMES.format(work))
            raise


def _each(request: Callable[[str], None], paths: Iterable[str]) -> None:
    for _ in parallel.imap(request, paths, REQUESTS_AT_ONCE):
        pass


def _work_files(work: str) -> list[str]:
    return [name for name in client.walk(work) if not name.startswith(f"{bucket_claim.FOLDER}/")]


def _target(work: str) -> str:
    return work.removesuffix(work_folder(""))


def _scratch(work: str) -> Path:
    name = hashlib.sha256(work.encode()).hexdigest()[:16]
    return Path(tempfile.gettempdir(), f"imagenet-ilsvrc-{os.getuid()}-{name}")
