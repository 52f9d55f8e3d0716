"""Where datasets lie, `<data_dir>/<builder>/<config>/<version>`, and finding one by its name."""

import dataclasses
import os
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.engine import workspace
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published import sisters
from imagenet_ilsvrc_tfds.published.description import INFO
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.storage import staging

if TYPE_CHECKING:
    import tensorflow_datasets as tfds

BUILDERS = ("imagenet_ilsvrc", "imagenet_eval", "class_folders", "labelled_boxes")
# A version folder, a TFDS name such as "imagenet_ilsvrc/standard", or a builder.
DatasetLike: TypeAlias = "storage.PathLike | tfds.core.DatasetBuilder"


@dataclasses.dataclass(frozen=True)
class Place:
    """A version folder, which need not exist yet."""

    folder: str

    @property
    def data_dir(self) -> str:
        return self.folder.rpartition(f"/{self.name}/")[0]

    @property
    def name(self) -> str:
        """What TFDS calls it, if it lies in a data_dir."""
        parts = self.folder.split("/")[-3:-1]
        return (
            parts[-1]
            if parts[-1] in sisters.SISTERS and parts[0] not in BUILDERS
            else "/".join(parts)
        )

    def has(self, file: str) -> bool:
        return storage.stat(f"{self.folder}/{file}") is not None

    def has_work(self) -> bool:
        """Whether a build of it is running, or was stopped."""
        work = staging.work_folder(self.folder)
        return bool(storage.store(work).files(work))


class Unfinished(DatasetError):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.place = place

    def __str__(self) -> str:
        return (
            f"{self.place.folder} is unfinished: its build is running, or was stopped. The same "
            "command resumes it. "
            f"To see it: imagenet-ilsvrc info {shlex.quote(self.place.folder)}"
        )


def root(data_dir: storage.PathLike | None) -> str:
    if not data_dir:
        import tensorflow_datasets as tfds

        data_dir = tfds.core.constants.DATA_DIR
    return storage.absolute(data_dir)


def find(dataset: DatasetLike, data_dir: storage.PathLike | None = None) -> Place:
    """The place of a dataset that has a manifest."""
    given = os.fspath(dataset if isinstance(dataset, str | os.PathLike) else dataset.data_dir)
    tried = []
    for place in _candidates(given, data_dir):
        if place.has(manifest.FILE_NAME) and (place.has(INFO) or not place.has_work()):
            return place
        tried.append(place)
    for place in tried:
        if place.has_work():
            raise Unfinished(place)
        if place.has(INFO):
            raise DatasetError(
                f"{place.folder} has no {manifest.FILE_NAME}: this package did not build it, or "
                "it was copied in part. If it is an older alias, run `alias` again."
            )
    if not _is_name(given):
        raise DatasetError(f"{given} is not a dataset's version folder. Build it first.")
    built = [place.name for place in within(root(data_dir))]
    raise DatasetError(
        f"{given} is neither a dataset's version folder nor a dataset in {root(data_dir)}, which "
        f"has:\n{listing(built or ['none'])}\nBuild it first, or give its --data-dir."
    )


def source_path(given: storage.PathLike, data_dir: str) -> str:
    """A source that is no path may be the TFDS name of a dataset in `data_dir`."""
    path = storage.absolute(given)
    if not _is_name(os.fspath(given)) or os.path.lexists(path):
        return path
    if (ours := _named(os.fspath(given), data_dir)).has(INFO):
        return ours.folder
    other = f"{data_dir}/{os.fspath(given).replace(':', '/')}"  # Such as imagenet2012:5.1.0.
    return other if storage.store(other).folders(other) or Place(other).has(INFO) else path


def write_output(given: storage.PathLike, data: bytes) -> None:
    """Writes the file that a user has named. It follows a link, and spares a dataset's files."""
    path = storage.absolute(given)
    if path.startswith("/dev/std") or (os.path.exists(path) and not os.path.isfile(path)):
        raise DatasetError(f"{path} is not a regular file. Give the name of one.")
    folder, _, name = storage.resolved(path).rpartition("/")
    if workspace.is_dataset_file(name) and Place(folder).has(manifest.FILE_NAME):
        raise DatasetError(f"{path} is a file of a dataset. Choose another name.")
    storage.write(f"{folder}/{name}", data)


def _named(given: str, data_dir: str) -> Place:
    name, _, version = given.rstrip("/").partition(":")
    if full := sisters.full_name(name):
        versions = [version] if version else list(sisters.SISTERS[full].versions)
        some = [Place(f"{data_dir}/{full}/{each}") for each in versions]
        return next((place for place in some if place.has(INFO)), some[0])
    name = name if "/" in name else f"{name}/default"
    return Place(f"{data_dir}/{name}/{version or manifest.FORMAT_VERSION}")


def within(data_dir: str) -> Iterator[Place]:
    """Each place in a data_dir at which we built or began a dataset, or made an alias."""
    store = storage.store(data_dir)
    present = store.folders(data_dir)
    for builder in sorted(set(BUILDERS).intersection(present)):
        for config in store.folders(f"{data_dir}/{builder}"):
            place = Place(f"{data_dir}/{builder}/{config}/{manifest.FORMAT_VERSION}")
            if place.has(manifest.FILE_NAME) or place.has_work() or place.has(INFO):
                yield place
    for name, sister in sisters.SISTERS.items():
        for version in sister.versions if name.partition("/")[0] in present else ():
            if (place := Place(f"{data_dir}/{name}/{version}")).has(manifest.FILE_NAME):
                yield place


def _is_name(given: str) -> bool:
    return storage.is_local(given) and not given.startswith(("/", "~", "."))


def _candidates(given: str, data_dir: storage.PathLike | None) -> Iterator[Place]:
    """A name comes before a path only where a data_dir is given."""
    path = storage.absolute(given).removesuffix(staging.SUFFIX)
    by_path = Place(path), Place(f"{path}/{manifest.FORMAT_VERSION}")
    if not data_dir:
        yield from by_path
    if _is_name(given):
        yield _named(given, root(data_dir))
    if data_dir:
        yield from by_path
