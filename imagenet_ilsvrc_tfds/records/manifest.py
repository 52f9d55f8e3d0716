"""`manifest.json`: what every shard of a dataset must hold. See docs/format.md."""

import dataclasses
import hashlib
import json
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.records import file_names

FORMAT_VERSION = "1.0.0"


class Summary(NamedTuple):
    records: int
    payload: int  # The records' own bytes, which TFDS calls `num_bytes`.
    size: int
    digest: str
    index: str = ""  # type: ignore[assignment]  # See index.py. Earlier releases stored none.

    def without_index(self) -> "Summary":
        return self._replace(index="")


class StoredShard(NamedTuple):
    file: str
    summary: Summary


@dataclasses.dataclass(frozen=True)
class Manifest:
    file_format: str
    splits: dict[str, list[StoredShard]]
    files: dict[str, str]  # The SHA-256 of each file that gives the records their meaning.
    # The version and the supervised keys of `dataset_info.json`, where a subclass has its own.
    info: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def shards(self) -> list[StoredShard]:
        return [shard for shards in self.splits.values() for shard in shards]

    def as_json(self) -> str:
        content: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "file_format": self.file_format,
            "files": self.files,
            "splits": {
                split: [{"file": shard.file, **shard.summary._asdict()} for shard in shards]
                for split, shards in self.splits.items()
            },
        }
        if self.info:
            content["info"] = self.info
        return json.dumps(content, indent=1)


def digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}


def load(folder: storage.PathLike, *, with_index: bool = False) -> Manifest:
    """ImageNet's index has 9 MB, which few callers need and none should send with each task."""
    path = f"{folder}/{file_names.MANIFEST}"
    try:
        content = json.loads(storage.read_bytes(path))
        version = content["format_version"]
        if version.split(".")[0] != FORMAT_VERSION.split(".")[0]:
            raise DatasetError(
                f"{path}: format {version} is newer than this release reads. "
                "Upgrade imagenet-ilsvrc-tfds."
            )
        splits = {}
        for split, rows in content["splits"].items():
            splits[split] = [_shard(row, with_index) for row in rows]
        return Manifest(
            content["file_format"], splits, content["files"], dict(content.get("info", {}))
        )
    except MALFORMED as error:
        raise DatasetError(f"{path}: damaged ({error!r}). Copy or build it again.") from None


def _shard(row: dict[str, Any], with_index: bool) -> StoredShard:
    index = row.get("index", "") if with_index else ""
    summary = Summary(row["records"], row["payload"], row["size"], row["digest"], index)
    return StoredShard(row["file"], summary)
