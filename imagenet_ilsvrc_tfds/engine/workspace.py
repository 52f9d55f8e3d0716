"""The folder in which a build works, beside the dataset that it will become, on any store.

1.0.0.unfinished/
  request.json  what is being built
  content/      the future dataset
  journal/      one small file per finished shard or chunk
  spill/        records that wait for their shard
  listings/     those listings of the source that cost a full read
"""

import contextlib
import gzip
import json
import logging
import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.listings import Listings, read_gzipped
from imagenet_ilsvrc_tfds.storage import staging

log = logging.getLogger(__name__)

_SHARD = r"(imagenet_ilsvrc|imagenet_eval|class_folders|labelled_boxes)-\w+\.\w+-\d{5,}-of-\d{5,}"
_SURELY_OURS = re.compile(rf"{_SHARD}|\.[0-9a-f]{{32}}\{storage.PARTIAL}")
_ALWAYS_THERE = {"dataset_info.json", "features.json", "manifest.json", "metadata.json"}
is_dataset_file = re.compile(
    "|".join([_SURELY_OURS.pattern, *map(re.escape, [*_ALWAYS_THERE, *storage.LITTER])])
    + r"|imagenet_mean\.json|(objects-)?label\.labels\.txt"
).fullmatch


class Workspace:
    def __init__(self, root: str) -> None:
        self.root, self.store = root, storage.store(root)
        self.content, self.spill = f"{root}/content", f"{root}/spill"
        self.listings = Listings(f"{root}/listings")
        self.problems_file = f"{root}/journal/unusable_files.txt"

    @property
    def scratch(self) -> Path:
        """On the machine that asks, which may be a Beam worker."""
        return staging.scratch(self.root)

    def write_journal(self, name: str, content: Any) -> None:
        self.store.write(self._journal(name), gzip.compress(json.dumps(content).encode(), 1))

    def read_journal(self, name: str) -> Any:
        """None if the entry is missing or damaged, so that the work is done again."""
        return json.loads(read_gzipped(self._journal(name)) or "null")

    def _journal(self, name: str) -> str:
        return f"{self.root}/journal/{name}.gz"

    def keep_only(self, files: Container[str]) -> None:
        """Clears the future dataset of what other plans and attempts left in it."""
        others = [name for name in self.store.walk(self.content) if name not in files]
        _require_dataset_files(self.content, [n for n in others if not is_dataset_file(n)])
        self.store.remove([self.problems_file, *map(self._journal, others)])
        self.store.remove([f"{self.content}/{name}" for name in others])

    def note_request(self, request: dict[str, Any]) -> None:
        self.store.write(f"{self.root}/{staging.REQUEST}", json.dumps(request).encode())

    def take_over_failed_attempt(self, request: dict[str, Any], target: str) -> None:
        """Skipping bad images gives the dataset another name, but changes no shard."""
        failed = {**request, "options": {**request["options"], "on_bad_image": "error"}}
        if request == failed or self.store.files(self.content):
            return
        configs, _, version = target.rsplit("/", 2)
        for other in (f"{configs}/{config}/{version}" for config in self.store.folders(configs)):
            asked = request_for(other)
            if other != target and all(asked.get(key) == failed[key] for key in failed):
                with contextlib.suppress(DatasetError, OSError):  # We can do without it.
                    self._take_over(other)

    def _take_over(self, target: str) -> None:
        with staging.staged(target, resumable=True) as other:
            for name in self.store.walk(other.work):
                if name.partition("/")[0] in staging.WORK_FOLDERS:
                    self.store.move(f"{other.work}/{name}", f"{self.root}/{name}")
        log.info("Took over the work in %s.", other.work)
        if storage.is_local(target):
            os.rmdir(os.path.dirname(target))


def request_for(target: str) -> dict[str, Any]:
    """What the unfinished build of a dataset was asked for, as far as that is known."""
    try:
        path = f"{staging.work_folder(target)}/{staging.REQUEST}"
        return dict(json.loads(storage.read_bytes(path)))
    except (FileNotFoundError, PermissionError, ValueError, TypeError):
        return {}


def require_replaceable(target: str) -> None:
    """Raises unless the folder holds nothing but the files of a dataset of ours, whole or not."""
    names = storage.store(target).walk(target).keys() - storage.LITTER
    foreign = [name for name in names if not is_dataset_file(name)]
    # Other tools use the small files' names, so they are ours only together or beside a shard.
    if not names >= _ALWAYS_THERE and not any(map(_SURELY_OURS.fullmatch, names)):
        foreign = foreign or list(names)
    _require_dataset_files(target, foreign)


def _require_dataset_files(folder: str, foreign: list[str]) -> None:
    if foreign:
        raise DatasetError(
            f"{folder} holds files that are no part of a dataset, and we delete nothing that we "
            f"did not write:\n{listing(sorted(foreign), 5)}\n"
            "Move them away, or build under another name."
        )
