"""The small files that give a dataset's records their meaning, held against its manifest.

The manifest has the digest of each but `dataset_info.json`, which is checked by what it says.
An alias's manifest also lists `dataset_info.json`.
"""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, file_names, manifest
from imagenet_ilsvrc_tfds.records.file_names import FEATURES, INFO, METADATA, SHARD_TEMPLATE

_SUPERVISED = {"tuple": {"items": [{"featureKey": "image"}, {"featureKey": "label"}]}}


def feature_names(files: dict[str, bytes]) -> list[str]:
    return list(json.loads(files[FEATURES])["featuresDict"]["features"])


def labels_file(features: list[str]) -> str:
    if "objects" in features:
        return "objects-label.labels.txt"
    return "label.labels.txt" if "label" in features else "original_label.labels.txt"


def read(folder: str, listed: manifest.Manifest) -> tuple[dict[str, bytes], list[str]]:
    """The files that are there, and a line for each fault, which begins with a file's name."""
    if not _is_well_formed(listed):
        return {}, [f"{file_names.MANIFEST}: changed since the build"]
    files, faults = {}, []
    for name in dict.fromkeys([*listed.files, INFO]):
        try:
            files[name] = storage.read_bytes(f"{folder}/{name}")
        except FileNotFoundError:
            faults.append(f"{name}: missing")
            continue
        if name in listed.files and hashlib.sha256(files[name]).hexdigest() != listed.files[name]:
            faults.append(f"{name}: changed since the build")
    if faults or INFO in listed.files:
        return files, faults
    features = feature_names(files)
    if labels_file(features) not in files and not listed.info:
        faults.append(f"{file_names.MANIFEST}: does not list {labels_file(features)}")
    try:
        for fault in _info_faults(json.loads(files[INFO]), listed, features):
            faults.append(f"{INFO}: {fault}")
    except MALFORMED as error:
        faults.append(f"{INFO}: cut short or damaged ({error!r})")
    return files, faults


@contextlib.contextmanager
def local_copy(files: dict[str, bytes]) -> Iterator[str]:
    """A folder for TFDS to read them from, since it cannot reach every store."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        yield folder


def written_by(write: Callable[[str], object]) -> dict[str, bytes]:
    """The files that a function of TFDS writes into the folder that it is given."""
    with tempfile.TemporaryDirectory() as folder:
        write(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def unusual_info(files: dict[str, bytes]) -> dict[str, Any]:
    """For the manifest: what a subclass's `dataset_info.json` says, if ours would not."""
    features, info = feature_names(files), json.loads(files[INFO])
    usual = _usual_info(features)
    own = {key: info.get(key) for key in usual}
    return {} if own == usual and labels_file(features) in files else own


def _usual_info(features: list[str]) -> dict[str, Any]:
    keys = _SUPERVISED if "label" in features else None
    return {"version": manifest.FORMAT_VERSION, "supervisedKeys": keys}


def _is_well_formed(listed: manifest.Manifest) -> bool:
    return (
        listed.file_format in tuple(FILE_FORMATS)
        and isinstance(listed.files, dict)
        and {FEATURES, METADATA} <= listed.files.keys()
        and not any("/" in name for name in listed.files)
        and all(list(map(type, s.summary)) == [int, int, int, str, str] for s in listed.shards)
        and len({bool(shard.summary.index) for shard in listed.shards}) <= 1  # All, or none.
    )


def _info_faults(info: Any, listed: manifest.Manifest, features: list[str]) -> Iterator[str]:
    expected = _usual_info(features) | listed.info | {"fileFormat": listed.file_format}
    for key, value in expected.items():
        if info.get(key) != value:
            yield f"{key} is {json.dumps(info.get(key))}, where the build wrote {json.dumps(value)}"
    if not isinstance(info.get("configName"), str):
        yield "has no configName"
    splits = {split["name"]: split for split in info["splits"]}
    for name in sorted({*splits, *listed.splits}):
        split, shards = splits.get(name, {}), listed.splits.get(name, [])
        counts = [shard.summary.records for shard in shards]
        files = [
            file_names.shard(info["name"], name, listed.file_format, index, len(shards))
            for index in range(len(shards))
        ]
        if not shards or list(map(int, split.get("shardLengths", []))) != counts:
            yield f"the counts of {name} are not the manifest's"
        elif split.get("filepathTemplate") != SHARD_TEMPLATE or files != [s.file for s in shards]:
            yield f"its name or template for {name} does not give the manifest's file names"
        elif int(split["numBytes"]) != sum(shard.summary.payload for shard in shards):
            yield f"the size of {name} is not the manifest's"
