"""Every use of a private method or attribute of TFDS. No other module has one.

TFDS changes such parts in patch releases, so `check` looks for each of them at import.
"""

import contextlib
import copy
import dataclasses
import functools
import inspect
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from tensorflow_datasets.core import dataset_builder
from tensorflow_datasets.core.utils import shard_utils

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, explained, require_tensorflow
from imagenet_ilsvrc_tfds.published import description
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import file_names

KNOWN_TO_WORK = ("4.9.10",)
# Each method, and the parameters that we give or take.
_METHODS = {
    "_build_data_dir": ["given_data_dir"],
    "_create_builder_config": ["builder_config", "version"],
    "_generate_splits": ["dl_manager", "download_config"],
    "_make_download_manager": ["download_dir", "download_config"],
    "_post_download_and_prepare_hook": [],
    "_update_dataset_info": [],
    "download_and_prepare": ["download_dir", "download_config", "file_format", "permissions"],
    "get_builder_config": ["name", "version"],
    "is_prepared": [],
}
# The attributes that we set, by the class whose constructor makes them.
_ATTRIBUTES = {
    dataset_builder.DatasetBuilder: ["_builder_config", "_data_dir", "_original_state"],
    tfds.core.DatasetInfo: ["_identity", "_metadata"],
    tfds.features.ClassLabel: ["_int2str", "_num_classes"],
}
_TFDS_BUILD = "tensorflow_datasets.scripts.cli.build"
# The functions of `tfds build` that we look for on the stack, and a parameter of each.
_FRAMES = {"_download": "builder", "_make_builder": "overwrite"}


class Adapter(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A TFDS builder that has presets, hands TFDS no bucket, and lets it delete nothing."""

    PRESETS: ClassVar[Mapping[str, Config]]

    def __init__(
        self, data_dir: storage.PathLike | None, settings: dict[str, Any], **kwargs: Any
    ) -> None:
        """`settings` are further arguments of the subclass, for a pickled builder to keep."""
        if not storage.is_local(default := tfds.core.constants.DATA_DIR):
            data_dir = data_dir or default
        super().__init__(data_dir=storage.absolute(data_dir) if data_dir else None, **kwargs)
        self._data_dir = self._folder
        self._original_state.update(settings)

    def _build_data_dir(self, given_data_dir: str | None) -> tuple[str, str]:
        """Gives TFDS's constructor `os.devnull` to read. It would hand a bucket to TensorFlow,
        and fail on a damaged dataset that we are about to replace."""
        root, self._folder = super()._build_data_dir(given_data_dir)
        return root, os.devnull

    @classmethod
    def get_builder_config(cls, name: str, version: object = None) -> Config | None:
        return cls.PRESETS.get(name)

    def _create_builder_config(self, builder_config: Any, version: object) -> Config:
        default = self.BUILDER_CONFIGS[0]
        if builder_config is None or isinstance(builder_config, str):
            name = (builder_config or default.name).partition(":")[0]
            if name not in self.PRESETS:
                raise OptionError(
                    f"{self.name}/{builder_config} is not built in this data_dir, and is not a "
                    f"preset ({', '.join(self.PRESETS)})."
                )
            return self.PRESETS[name]
        if not isinstance(builder_config, type(default)):
            raise OptionError(f"config must be a {type(default).__name__}.")
        config: Config = builder_config
        preset = self.PRESETS.get(config.name)
        if preset and preset.options() != config.options():
            raise OptionError(f"{preset.name!r} is a preset's name. Give other options another.")
        return preset or config

    def switch_config(self, config: Config) -> None:
        """Makes this the builder of another config in the same data_dir."""
        self._builder_config = self._original_state["config"] = config
        builder_folder, _, version = self.data_dir.rsplit("/", 2)
        self._data_dir = f"{builder_folder}/{config.name}/{version}"

    @functools.cached_property
    def info(self) -> tfds.core.DatasetInfo:
        info = self._info()
        info.initialize_from_bucket = lambda: None  # TFDS's public bucket has none of ours.
        return info

    def is_prepared(self) -> bool:
        """`tfds build --overwrite` deletes a dataset that is prepared, before it has looked at its
        source. So that one caller is told that there is none. It then asks us to overwrite."""
        making = _frame_of_tfds_build("_make_builder")
        if making and making["overwrite"] and not making.get("fail_if_exists"):
            return False
        return storage.stat(f"{self.data_dir}/{file_names.INFO}") is not None

    @property
    def MAX_SIMULTANEOUS_DOWNLOADS(self) -> None:
        """The first thing that `--download_only` asks, before it fetches `checksums.tsv`'s URLs."""
        if _frame_of_tfds_build("_download"):
            raise SystemExit(f"error: Nothing is downloaded.\n{self.MANUAL_DOWNLOAD_INSTRUCTIONS}")

    def is_mocked(self) -> bool:
        """Whether `tfds.testing.mock_data` has switched building off."""
        return bool(super().download_and_prepare.__module__.endswith("testing.mocking"))

    def update_stored_info(self) -> None:
        self._update_dataset_info()

    def call_hook_after_publishing(self) -> None:
        """It is for subclasses. Our means are done before publishing."""
        self._post_download_and_prepare_hook()

    def default_manual_dir(self, download_dir: storage.PathLike | None, download: Any) -> str:
        """The source, where the `DownloadConfig` names none."""
        downloads = download_dir or f"{self.data_dir_root}/downloads"
        if not storage.is_local(downloads):
            return f"{downloads}/manual"
        try:  # TFDS's test case answers in this manager's place.
            return str(Path(self._make_download_manager(downloads, download).manual_dir))
        except AssertionError as error:  # It has our instructions in it.
            raise DatasetError(str(error)) from None

    def run_tfds_writer(
        self, folder: str, download_dir: storage.PathLike, download: Any
    ) -> dict[str, list[str]]:
        """Writes what `_split_generators` gives into a local folder. Returns each split's files."""
        require_tensorflow("The stock writer")
        download, asked = copy.copy(download), vars(download.get_shard_config())
        download.get_shard_config = lambda: _NoEmptyShards(**asked)
        try:
            os.makedirs(folder, exist_ok=True)
            manager = self._make_download_manager(download_dir, download)
            with tfds.core.utils.temporary_assignment(self, "_data_dir", folder):
                splits = self._generate_splits(manager, download)
        except Exception as error:
            # TensorFlow has errors of its own for a full disk. Those of a subclass pass.
            if not type(error).__module__.startswith("tensorflow."):
                raise
            raise DatasetError(f"{folder}: TFDS's writer failed ({error}).") from error
        return {str(split.name): list(map(os.fspath, split.filepaths)) for split in splits}


class _NoEmptyShards(shard_utils.ShardConfig):
    def get_number_shards(self, total_size: int, num_examples: int, **options: Any) -> int:
        return min(
            num_examples, int(super().get_number_shards(total_size, num_examples, **options))
        )


def read_info(info: tfds.core.DatasetInfo, stored: Dataset) -> None:
    """As `info.read_from_directory`, but it also takes a bucket."""
    if storage.is_local(stored.folder):
        info.read_from_directory(stored.folder)
        return
    with description.local_copy(stored.files) as local:
        info.read_from_directory(local)
    set_metadata(info, stored.metadata)
    info._identity = dataclasses.replace(info._identity, data_dir=stored.folder)
    splits = [split.replace(filename_template=None) for split in info.splits.values()]
    info.set_splits(tfds.core.SplitDict(splits))


def set_metadata(info: tfds.core.DatasetInfo, metadata: Mapping[str, Any]) -> None:
    info._metadata = tfds.core.MetadataDict(metadata)


def set_class_names(label: tfds.features.ClassLabel, names: list[str]) -> None:
    """TFDS itself lets nobody change the names, or their number, once they are set."""
    label._num_classes = label._int2str = None
    label.names = names


def is_under_tfds_build() -> bool:
    """That command passes nothing that would tell, and it has no flag for waiting."""
    return _frame_of_tfds_build() is not None


@contextlib.contextmanager
def without_traceback() -> Iterator[None]:
    """`tfds build` catches nothing, so a user's mistake must end it here."""
    try:
        yield
    except (DatasetError, OSError) as error:
        if is_under_tfds_build():
            raise SystemExit(f"error: {explained(error)}") from None
        raise


def _frame_of_tfds_build(function: str | None = None) -> dict[str, Any] | None:
    """The local variables of `tfds build`, or of this function of it, if that is calling us."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_its = frame.f_globals.get("__name__") == _TFDS_BUILD
        if is_its and function in (None, frame.f_code.co_name):
            return dict(frame.f_locals)
    return None


def check(builder: type = dataset_builder.GeneratorBasedBuilder) -> None:
    changed = [name for name, wanted in _METHODS.items() if _parameters(builder, name) != wanted]
    for owner, names in _ATTRIBUTES.items():
        used = inspect.unwrap(vars(owner)["__init__"]).__code__.co_names
        changed += [name for name in names if name not in used]
    if command := sys.modules.get(_TFDS_BUILD):  # Its frames matter only when it runs us.
        for name, parameter in _FRAMES.items():
            if parameter not in _parameters(command, name):
                changed.append(name)
    if changed:
        raise ImportError(
            f"tensorflow-datasets {tfds.__version__} has changed {', '.join(changed)}, which "
            f"imagenet-ilsvrc-tfds builds on. It works with {', '.join(KNOWN_TO_WORK)}: "
            f"pip install tensorflow-datasets=={KNOWN_TO_WORK[-1]}"
        )


def _parameters(owner: object, name: str) -> list[str | None]:
    function = getattr(owner, name, None)
    if function is None:
        return [None]
    return [each for each in inspect.signature(function).parameters if each != "self"]


check()
