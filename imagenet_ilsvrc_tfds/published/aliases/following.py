"""When a dataset is replaced, its aliases go just before it, and are made again afterwards.

So no alias ever shows the old images once the new ones are published, wherever a build is killed.
"""

import contextlib
import json
import logging
import posixpath
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published import output, places
from imagenet_ilsvrc_tfds.published.aliases import register
from imagenet_ilsvrc_tfds.published.aliases.making import alias
from imagenet_ilsvrc_tfds.records import file_names
from imagenet_ilsvrc_tfds.sources.ilsvrc import verdict

log = logging.getLogger(__name__)


def require_removable(dataset_folder: str) -> None:
    for place in register.aliases_of(places.Place(dataset_folder)):
        storage.require_writable(place.folder)
        if foreign := output.first_foreign(place.folder):
            raise DatasetError(
                f"{place.folder} is an alias of the dataset that is to be replaced, and would keep "
                f"its old images. We cannot show that we wrote {foreign} in it: move that file or "
                "the alias away."
            )


@contextlib.contextmanager
def renewed(dataset_folder: str) -> Iterator[None]:
    """The block replaces the dataset. If it fails, the aliases are made of the old one again."""
    require_removable(dataset_folder)
    aliases = list(register.aliases_of(places.Place(dataset_folder)))
    was_resized = {place: _is_resized(place) for place in aliases}
    for place in aliases:
        _remove(place.folder)
    try:
        yield
    finally:
        for place in aliases:
            _make_again(place, dataset_folder, was_resized[place])


def _is_resized(place: places.Place) -> bool:
    about = json.loads(storage.read_bytes(f"{place.folder}/{file_names.METADATA}"))
    return bool(about["options"].get("resize") or verdict.of_altered_images(about.get("verdict")))


def _remove(folder: str) -> None:
    """It stops loading at once, and the files that say whose it is go last."""
    store = storage.store(folder)
    last = [file_names.METADATA, output.RECEIPT]
    store.remove([f"{folder}/{file_names.INFO}"])
    store.remove(f"{folder}/{name}" for name in store.walk(folder) if name not in last)
    for name in last:
        store.remove([f"{folder}/{name}"])
    store.tidy(folder)


def _make_again(place: places.Place, dataset_folder: str, allow_resized: bool) -> None:
    version = posixpath.basename(place.folder)
    try:
        alias(
            dataset_folder,
            data_dir=place.data_dir,
            name=place.name,
            version=version,
            allow_resized=allow_resized,
        )
    except (DatasetError, OSError) as error:
        log.warning("The alias %s is gone; run `alias` to make it again. %s", place.folder, error)
    else:
        log.info("The alias %s was made again.", place.folder)
