"""Finding a dataset's aliases. One in another data_dir leaves its path in `.config/aliases`."""

import hashlib
import json
import os
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.originals import ORIGINALS
from imagenet_ilsvrc_tfds.records import file_names


def add(stored: Dataset, alias_folder: str) -> bool:
    """Returns whether a rebuild will find the alias. Somebody else's dataset may be read-only."""
    if not stored.data_dir:
        return False
    name = hashlib.sha256(os.fsencode(alias_folder)).hexdigest()[:16]
    try:
        storage.write(f"{_folder(stored.folder)}/{name}", os.fsencode(alias_folder))
    except (DatasetError, OSError):
        return False
    return True


def aliases_of(dataset: places.Place) -> Iterator[places.Place]:
    """This reads no file of the dataset, which may be damaged."""
    store, folders = storage.store(dataset.folder), []
    present = store.folders(dataset.data_dir)
    for name, original in ORIGINALS.items():
        if name.partition("/")[0] in present:
            folders += [f"{dataset.data_dir}/{name}/{version}" for version in original.versions]
    for file in store.files(_folder(dataset.folder)):
        folders.append(os.fsdecode(store.read_bytes(f"{_folder(dataset.folder)}/{file}")))
    for place in map(places.Place, dict.fromkeys(folders)):
        if _is_alias_of(place, dataset):
            yield place


def _is_alias_of(place: places.Place, dataset: places.Place) -> bool:
    try:
        about = dict(json.loads(storage.read_bytes(f"{place.folder}/{file_names.METADATA}")))
    except (FileNotFoundError, NotADirectoryError, PermissionError, *MALFORMED):
        return False
    if elsewhere := about.get("alias_of_folder"):
        return storage.resolved(elsewhere) == storage.resolved(dataset.folder)
    return about.get("alias_of") == dataset.name and place.data_dir == dataset.data_dir


def _folder(dataset_folder: str) -> str:
    return f"{places.config_folder(dataset_folder)}/aliases"
