"""What a build keeps in its attempt's folder (storage/attempts.py), on any store.

request.json  what is being built
content/      the future dataset
journal/      one small file per finished shard or chunk
spill/        records that wait for their shard
listings/     those listings of the source that cost a full read
tfds/         the files of TFDS's own writer, while it is at work
"""

import contextlib
import dataclasses
import gzip
import json
import logging
import os
from collections.abc import Container
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError, listing
from imagenet_ilsvrc_tfds.files.listings import Listings, read_gzipped
from imagenet_ilsvrc_tfds.records import file_names, manifest
from imagenet_ilsvrc_tfds.storage import attempts, staging
from imagenet_ilsvrc_tfds.storage.stores import Store

log = logging.getLogger(__name__)

SPILL_FILE = r"[0-9a-f]{12}-\d+-\d+"  # The plan, the chunk and the band.
LAYOUT = staging.Layout(
    patterns=(
        r"request\.json",
        rf"content/({file_names.ANY_FILE})",
        r"journal/(.*-of-\d+\.gz|[0-9a-f]{12}-\d+\.gz|unusable_files\.txt)",
        rf"spill/{SPILL_FILE}",
        r"listings/[0-9a-f]{64}\.gz",
        r"tfds/.*",
    ),
    last_file=file_names.INFO,
    resumable=True,
)


@dataclasses.dataclass(frozen=True)
class Workspace(attempts.Attempt):
    @property
    def store(self) -> Store:
        return storage.store(self.folder)

    @property
    def spill(self) -> str:
        return f"{self.folder}/spill"

    @property
    def for_tfds(self) -> str:
        return f"{self.folder}/tfds"

    @property
    def listings(self) -> Listings:
        return Listings(f"{self.folder}/listings")

    @property
    def problems_file(self) -> str:
        return f"{self.folder}/journal/unusable_files.txt"

    def write_journal(self, name: str, content: Any) -> None:
        self.store.write(self._journal(name), gzip.compress(json.dumps(content).encode(), 1))

    def read_journal(self, name: str) -> Any:
        """None if the entry is missing or damaged, so that the work is done again."""
        return json.loads(read_gzipped(self._journal(name)) or "null")

    def _journal(self, name: str) -> str:
        return f"{self.folder}/journal/{name}.gz"

    def keep_only(self, files: Container[str]) -> None:
        """Clears the future dataset of what other plans and attempts left in it."""
        others = [name for name in self.store.walk(self.content) if name not in files]
        others = [name for name in others if file_names.is_dataset_file(name)]
        self.store.remove([self.problems_file, *map(self._journal, others)])
        self.store.remove([f"{self.content}/{name}" for name in others])

    def note_request(self, request: dict[str, Any]) -> None:
        self.store.write(f"{self.folder}/request.json", json.dumps(request).encode())

    def request(self) -> dict[str, Any]:
        """What its build was asked for, as far as that is known."""
        try:
            return dict(json.loads(storage.read_bytes(f"{self.folder}/request.json")))
        except (FileNotFoundError, PermissionError, *MALFORMED):
            return {}

    def take_over_failed_build(self, failed: dict[str, Any], target: str) -> None:
        """Takes the work of another config, beside `target`, that was asked for `failed`.

        Skipping bad images gives the dataset another name, but changes no shard.
        """
        configs, _, version = target.rsplit("/", 2)
        for config in self.store.folders(configs):
            other = f"{configs}/{config}/{version}"
            work = unfinished(other) if other != target else None
            asked = work.request() if work else {}
            if all(asked.get(key) == value for key, value in failed.items()):
                with contextlib.suppress(DatasetError, OSError):  # We can do without it.
                    self._take_over(other)

    def _take_over(self, target: str) -> None:
        if self.store.files(self.content):
            return
        with staging.staged(target, LAYOUT) as other:
            for name in self.store.folders(other.attempt.folder):
                if not self.store.walk(f"{self.folder}/{name}"):
                    storage.move_folder(f"{other.attempt.folder}/{name}", f"{self.folder}/{name}")
        log.info("Took over the work in %s.", attempts.work_folder(target))
        self.store.remove_if_empty(os.path.dirname(target))


def unfinished(target: str) -> Workspace | None:
    """That of the build which is running, or was stopped."""
    attempt = attempts.unfinished(target)
    return Workspace(attempt.folder) if attempt else None


def require_replaceable(target: str) -> None:
    """Raises unless the folder holds nothing but the files of a dataset of ours, whole or not."""
    names = {name for name in storage.store(target).walk(target) if not storage.is_litter(name)}
    foreign = {name for name in names if not file_names.is_dataset_file(name)}
    if foreign:
        foreign -= _in_manifest(target)
    # Other tools use the small files' names, so they are ours only together or beside a shard.
    if not names >= file_names.ALWAYS_THERE and not any(map(file_names.is_shard, names)):
        foreign = foreign or names
    if foreign:
        raise DatasetError(
            f"{target} holds files that are no part of a dataset, and we delete nothing that we "
            f"did not write:\n{listing(sorted(foreign), 5)}\n"
            "Move them away, or build under another name."
        )


def _in_manifest(target: str) -> set[str]:
    """A subclass's features may have files of their own, such as a vocabulary."""
    try:
        return set(manifest.load(target).files)
    except (DatasetError, FileNotFoundError, TypeError):
        return set()
