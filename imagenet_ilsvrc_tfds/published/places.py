"""Where datasets lie, `<data_dir>/<builder>/<config>/<version>`, and finding one by its name."""

import contextlib
import dataclasses
import functools
import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError, listing
from imagenet_ilsvrc_tfds.published import originals
from imagenet_ilsvrc_tfds.records import file_names, manifest
from imagenet_ilsvrc_tfds.records.file_names import INFO
from imagenet_ilsvrc_tfds.storage import attempts

if TYPE_CHECKING:
    import tensorflow_datasets as tfds

_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)")
# A version folder, a TFDS name such as "imagenet_ilsvrc/standard", or a builder.
DatasetLike: TypeAlias = "storage.PathLike | tfds.core.DatasetBuilder"


@dataclasses.dataclass(frozen=True)
class Place:
    """A version folder, which need not exist yet."""

    folder: str

    @property
    def data_dir(self) -> str:
        return self.folder.rpartition(f"/{self.name}/")[0]

    @functools.cached_property
    def name(self) -> str:
        """What TFDS calls it, if it lies in a data_dir."""
        parts = self.folder.split("/")[-3:-1]
        # Most of TFDS's own names have no config. A config of ours may have such a name too.
        if parts[-1] in originals.ORIGINALS and not storage.stat(default_config_file(self.folder)):
            return parts[-1]
        return "/".join(parts)

    def has(self, file: str) -> bool:
        return storage.stat(f"{self.folder}/{file}") is not None

    def has_work(self) -> bool:
        """Whether a build of it is running, or was stopped."""
        return attempts.unfinished(self.folder) is not None

    def is_ours(self) -> bool:
        """Whether this package built it, or began to."""
        return self.has(file_names.MANIFEST) or self.has_work() or self.has(file_names.MEANS)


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


def config_folder(version_folder: str) -> str:
    """Where TFDS keeps what a builder's configs share."""
    return f"{version_folder.rsplit('/', 2)[0]}/.config"


def default_config_file(version_folder: str) -> str:
    return f"{config_folder(version_folder)}/metadata.json"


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
        if place.has(file_names.MANIFEST) and (place.has(INFO) or not place.has_work()):
            return place
        tried.append(place)
    for place in tried:
        if place.has_work():
            raise Unfinished(place)
        if place.has(INFO):
            raise DatasetError(
                f"{place.folder} has no {file_names.MANIFEST}: this package did not build it, or "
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
    if file_names.is_dataset_file(name) and Place(folder).has(file_names.MANIFEST):
        raise DatasetError(f"{path} is a file of a dataset. Choose another name.")
    storage.write(f"{folder}/{name}", data)


def _named(given: str, data_dir: str) -> Place:
    name, _, version = given.rstrip("/").partition(":")
    if full := originals.full_name(name):
        versions = [version] if version else list(originals.ORIGINALS[full].versions)
        some = [Place(f"{data_dir}/{full}/{each}") for each in versions]
        return next((place for place in some if place.has(INFO)), some[0])
    if "/" not in name:
        name += "/" + _default_config(f"{data_dir}/{name}")
    return Place(f"{data_dir}/{name}/{version}") if version else _newest(f"{data_dir}/{name}")


def _default_config(builder_folder: str) -> str:
    try:
        stored = storage.read_bytes(f"{builder_folder}/.config/metadata.json")
        return str(json.loads(stored)["default_config_name"])
    except (OSError, *MALFORMED):
        return "default"


def _versions(folder: str) -> list[Place]:
    """Those of a config, built or begun, the newest last. Only a subclass has more than one."""
    numbers = {}
    for name in storage.store(folder).folders(folder):
        if version := _VERSION.fullmatch(name.removesuffix(attempts.SUFFIX)):
            numbers[version[0]] = tuple(map(int, version.groups()))
    return [Place(f"{folder}/{name}") for name in sorted(numbers, key=numbers.__getitem__)]


def _newest(folder: str) -> Place:
    versions = _versions(folder)
    built = [place for place in versions if place.has(INFO)]
    return (built or versions or [Place(f"{folder}/{manifest.FORMAT_VERSION}")])[-1]


def within(data_dir: str) -> Iterator[Place]:
    """Each place in a data_dir at which we built or began a dataset, or made an alias."""
    builders = [name for name in storage.store(data_dir).folders(data_dir) if name != "downloads"]
    folders = [f"{data_dir}/{name}" for name in builders if not name.startswith(".")]
    for found in parallel.imap(_of_builder, folders, storage.readers(data_dir)):
        yield from found


def _of_builder(folder: str) -> list[Place]:
    """A subclass may have any name, so our datasets are told from TFDS's own by their files."""
    found: list[Place] = []
    with contextlib.suppress(PermissionError):  # A shared data_dir has other people's datasets.
        configs = [f"{folder}/{name}" for name in storage.store(folder).folders(folder)]
        for config in [folder, *configs]:
            found += filter(Place.is_ours, _versions(config))
    return found


def _is_name(given: str) -> bool:
    return storage.is_local(given) and not given.startswith(("/", "~", "."))


def _candidates(given: str, data_dir: storage.PathLike | None) -> Iterator[Place]:
    """A name comes before a path only where a data_dir is given."""
    path = storage.absolute(given).removesuffix(attempts.SUFFIX)

    def by_path() -> Iterator[Place]:
        yield Place(path)
        yield _newest(path)

    if not data_dir:
        yield from by_path()
    if _is_name(given):
        yield _named(given, root(data_dir))
    if data_dir:
        yield from by_path()
