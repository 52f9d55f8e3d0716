"""A dataset under the name `imagenet2012`, for scripts that ask TFDS for that."""

import contextlib
import json
import logging
import os
import shutil
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.published import description, places
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.exports import output
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

log = logging.getLogger(__name__)

NAME = "imagenet2012"
# For each of TFDS's versions, the splits of ours that it has, under its names.
VERSIONS = {
    "5.1.0": {"train": "train", "validation": "validation", "unlabelled": "test"},
    "5.0.0": {"train": "train", "validation": "validation"},
}
_FEATURES = ("file_name", "image", "label")
# The options that decide which images a split has.
_SELECTING = (
    "blacklist",
    "test_size",
    "classes",
    "max_per_class",
    "images",
    "exclude",
    "max_examples_per_split",
)


def alias(
    dataset: DatasetLike,
    *,
    data_dir: storage.PathLike | None = None,
    version: str = "5.1.0",
    overwrite: bool = False,
) -> str:
    """Makes `tfds.load("imagenet2012")` load the dataset, and returns the folder that it made.

    That is in `data_dir`, or else in the dataset's own. `overwrite` replaces the alias of another
    dataset. What TFDS itself built is never replaced.
    """
    if version not in VERSIONS:
        raise OptionError(f"version is {version!r}; expected one of {', '.join(VERSIONS)}.")
    stored = Dataset(dataset, data_dir)
    _require_alike(stored)
    stored.require_shards()
    parent = f"{places.root(data_dir or stored.data_dir)}/{NAME}"
    target = output.resolved(f"{parent}/{version}")

    splits = {ours: theirs for ours, theirs in VERSIONS[version].items() if ours in stored.sizes}
    shards = [
        (file, description.shard_name(NAME, theirs, stored.manifest.file_format, index, len(some)))
        for ours, theirs in splits.items()
        for some in [stored.manifest.splits[ours]]
        for index, (file, _) in enumerate(some)
    ]
    with output.staged(target, lambda: _require_free(parent, version, stored, overwrite)) as folder:

        def place(names: tuple[str, str], tick: parallel.Tick) -> None:
            _link_or_copy(f"{stored.folder}/{names[0]}", folder, names[1])
            tick(1)

        progress = parallel.Progress("Linking", len(shards), " shards")
        parallel.run(place, shards, progress, threads=parallel.io_threads(None))
        labels_file = description.labels_file(stored.features)
        folder.put(labels_file, stored.files[labels_file])
        for name, content in _described(stored, version, splits).items():
            folder.put(name, json.dumps(content, indent=1).encode())
    return target


def _require_alike(stored: Dataset) -> None:
    options = stored.metadata["options"]
    unlike = [
        f"it was built with {name}={json.dumps(options[name])[:60]}"
        for name in _SELECTING
        if options.get(name) or (name == "test_size" and options.get(name) != 0)
    ]
    if tuple(stored.class_names) != facts.official_wnids():
        unlike.insert(0, "its labels are not the 1,000 WNIDs in sorted order")
    if "file_name" not in stored.features:
        unlike.append("it lacks the feature file_name")
    if unlike:
        raise DatasetError(
            f"{stored.name} cannot stand in for {NAME}:\n{listing(unlike)}\n"
            "Build one with --config standard."
        )
    for warning in stored.metadata.get("verdict", {}).get("warnings", []):
        log.warning("%s", warning)
    for split, official in facts.OFFICIAL_COUNTS.items():
        if (size := stored.sizes.get(split, 0)) != official:
            log.warning("%s has %s images, not ILSVRC's %s.", split, f"{size:,}", f"{official:,}")
    if options.get("resize"):
        log.warning("The images are shrunk to %s pixels, unlike %s's.", options["resize"], NAME)


def _require_free(parent: str, version: str, stored: Dataset, overwrite: bool) -> None:
    """Beside a real one of any version, an alias could change what `5.*.*` loads."""
    store = storage.store(parent)
    for name in store.folders(parent):
        if name.replace(".", "").isdigit() and output.first_foreign(f"{parent}/{name}"):
            raise DatasetError(
                f"{parent}/{name} is not an alias as we left it, and is never replaced or hidden. "
                "Move it away, or give another --data-dir."
            )
    metadata = f"{parent}/{version}/{description.METADATA}"
    if not overwrite and store.stat(metadata):
        other = json.loads(storage.read_bytes(metadata)).get("alias_of")
        if other != stored.name:
            raise DatasetError(f"{parent}/{version} is {other}. Replace it with --overwrite.")


def _link_or_copy(path: str, folder: output.Output, name: str) -> None:
    new = f"{folder.folder}/{name}"
    if storage.is_local(path) and storage.is_local(new):
        with contextlib.suppress(OSError):  # Another disk, or one that has no links.
            os.makedirs(folder.folder, exist_ok=True)
            os.link(os.path.realpath(path), new)
            folder.written.append((name, os.lstat(new).st_size))
            return
    with storage.open_binary(path) as shard, folder.file(name) as copy:
        shutil.copyfileobj(shard, copy, 1 << 20)


def _described(stored: Dataset, version: str, splits: dict[str, str]) -> dict[str, Any]:
    """The JSON files. TFDS passes over the keys of a record that features.json leaves out."""
    features = json.loads(stored.files[description.FEATURES])
    ours = features["featuresDict"]["features"]
    features["featuresDict"]["features"] = {name: ours[name] for name in _FEATURES}
    info = json.loads(stored.files[description.INFO])
    kept = "citation", "fileFormat", "location", "supervisedKeys"
    return {
        description.FEATURES: features,
        description.METADATA: stored.metadata | {"alias_of": stored.name},
        description.INFO: {
            **{key: info[key] for key in kept if key in info},
            "name": NAME,
            "version": version,
            "description": f"An alias of {stored.name}.",
            "splits": [
                split | {"name": splits[split["name"]]}
                for split in info["splits"]
                if split["name"] in splits
            ],
        },
    }
