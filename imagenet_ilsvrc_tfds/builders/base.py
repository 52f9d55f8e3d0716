"""The engine as a TFDS builder. This file overrides and uses non-public parts of TFDS.

TFDS's own `download_and_prepare` deletes unfinished work on an error, deletes the old dataset
before it builds the new one, and runs its post-processing hook only after publishing. So it is
replaced by engine/build.py, which has the statistics done before it publishes.
"""

import abc
import dataclasses
import functools
import inspect
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.builders import existing, metadata, stock, tfds_internals
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.job import Job
from imagenet_ilsvrc_tfds.engine import build
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing, require_tensorflow
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.published import description
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.stats import devices
from imagenet_ilsvrc_tfds.storage import staging

log = logging.getLogger(__name__)

tfds_internals.check()


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder describes its dataset by `catalog` and `recipe`, and `_features` if it has more."""

    VERSION = tfds.core.Version(manifest.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "First format."}
    PRESETS: ClassVar[Mapping[str, Config]]
    HOMEPAGE: ClassVar[str | None] = None
    # People add to their own images, so such a source is compared at every build.
    OWN_IMAGES: ClassVar = False

    @tfds_internals.without_traceback()
    def __init__(
        self,
        *,
        data_dir: storage.PathLike | None = None,
        workers: int | None = None,
        device: devices.Device = "auto",
        writer: Literal["direct", "stock"] = "direct",
        read_order: Literal["auto", "shuffled", "sequential"] = "auto",
        file_format: str | tfds.core.FileFormat | None = None,
        wait: bool = True,
        **kwargs: Any,
    ) -> None:
        """All but `data_dir` and `config` change how a build runs, not which records it makes."""
        wait = wait and not tfds_internals.tfds_build_frame()
        self.settings = build.Settings(
            workers, device, writer, read_order, _name(file_format), wait
        )
        self.stored: Dataset | DatasetError | None = None
        self._feed: stock.Feed | None = None
        if not storage.is_local(default := tfds.core.constants.DATA_DIR):
            data_dir = data_dir or default
        super().__init__(data_dir=storage.absolute(data_dir) if data_dir else None, **kwargs)
        self._data_dir = self._folder
        self._original_state.update(vars(self.settings))
        self._refresh_info()
        if isinstance(self.stored, DatasetError):
            log.warning("%s", self.stored)
        making = tfds_internals.tfds_build_frame("_make_builder")
        if making and making.f_locals.get("overwrite") and self.is_prepared():
            calling = tfds_internals.tfds_build_frame("_make_builders")
            source = calling and calling.f_locals["args"].paths.manual_dir
            existing.require_deletable(self.data_dir, source, str(self.data_dir_root))

    def _info(self) -> tfds.core.DatasetInfo:
        image = tfds.features.Image(encoding_format=self.builder_config.encoding)
        features = {"image": image, **self._features()}
        return self.dataset_info_from_configs(
            description=inspect.getdoc(type(self)),
            homepage=self.HOMEPAGE,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label") if "label" in features else None,
            metadata=tfds.core.MetadataDict(),
        )

    def _features(self) -> dict[str, Any]:
        """The features other than `image`."""
        return {"label": self._class_label(), "name": tfds.features.Text()}

    @abc.abstractmethod
    def catalog(self, source: Source) -> Catalog:
        """Reads the source, and divides it into splits."""

    @abc.abstractmethod
    def recipe(self, catalog: Catalog) -> Recipe: ...

    # Configs and info.

    def _build_data_dir(self, given_data_dir: str | None) -> tuple[str, str]:
        """Gives TFDS's constructor `os.devnull` to read. It would hand a bucket to TensorFlow,
        and fail on a damaged dataset that we are about to replace."""
        root, self._folder = super()._build_data_dir(given_data_dir)
        return root, os.devnull

    @classmethod
    def get_builder_config(cls, name: str, version: object = None) -> Config | None:
        return cls.PRESETS.get(name)

    def _create_builder_config(self, builder_config: Any, version: object) -> Config:
        name = builder_config if isinstance(builder_config, str) else "default"
        if builder_config is None or isinstance(builder_config, str):
            if name.partition(":")[0] not in self.PRESETS:
                raise OptionError(
                    f"{self.name}/{name} is not built in this data_dir, and is not a preset "
                    f"({', '.join(self.PRESETS)})."
                )
            return self.PRESETS[name.partition(":")[0]]
        preset = self.PRESETS.get(builder_config.name)
        if not isinstance(builder_config, type(self.PRESETS["default"])):
            raise OptionError(f"config must be a {type(self.PRESETS['default']).__name__}.")
        if preset and preset.options() != builder_config.options():
            raise OptionError(f"{preset.name!r} is a preset's name. Give other options another.")
        return preset or builder_config

    @functools.cached_property
    def info(self) -> tfds.core.DatasetInfo:
        info = self._info()
        info.initialize_from_bucket = lambda: None  # TFDS's public bucket has none of ours.
        return info

    @property
    def MAX_SIMULTANEOUS_DOWNLOADS(self) -> None:
        """The first thing that `--download_only` asks, before it fetches `checksums.tsv`'s URLs."""
        if tfds_internals.tfds_build_frame("_download"):
            raise SystemExit(f"error: Nothing is downloaded.\n{self.MANUAL_DOWNLOAD_INSTRUCTIONS}")

    def _refresh_info(self) -> None:
        self.stored = None
        if self.is_prepared():
            try:
                self.stored = Dataset(self.data_dir)
            except DatasetError as damage:
                self.stored = damage
        self.info = self._info()
        if not isinstance(self.stored, Dataset):
            self.info.set_file_format(self.settings.file_format)
        elif storage.is_local(self.data_dir):
            self.info.read_from_directory(self.data_dir)
        else:
            self._read_info_from_bucket(self.stored)

    def _read_info_from_bucket(self, stored: Dataset) -> None:
        with description.local_copy(stored.files) as copy:
            self.info.read_from_directory(copy)
        self.info._metadata = tfds.core.MetadataDict(stored.metadata)
        self.info._identity = dataclasses.replace(self.info._identity, data_dir=self.data_dir)
        splits = [split.replace(filename_template=None) for split in self.info.splits.values()]
        self.info.set_splits(tfds.core.SplitDict(splits))

    def is_prepared(self) -> bool:
        return storage.stat(f"{self.data_dir}/{description.INFO}") is not None

    def _class_label(self, count: int | None = None, names: list[str] | None = None) -> Any:
        """A label with what is known before the build, or ready to take the stored names."""
        if isinstance(self.stored, Dataset):
            return tfds.features.ClassLabel()
        return tfds.features.ClassLabel(num_classes=None if names else count, names=names)

    def reset_info(self, file_format: str, class_names: list[str]) -> None:
        """Forgets the stored dataset, to describe the one that is about to be written."""
        self.stored = None
        self.info = self._info()
        self.info.set_file_format(file_format)
        self._set_class_names(class_names)

    def _set_class_names(self, names: list[str]) -> None:
        features = self.info.features
        label = features["objects"].feature["label"] if "objects" in features else features["label"]
        label._num_classes = label._int2str = None
        label.names = names

    # Loading refuses damage, but only warns of other options.

    def as_dataset(self, *args: Any, **kwargs: Any) -> Any:
        self._before_loading()
        return super().as_dataset(*args, **kwargs)

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        self._before_loading()
        return super().as_data_source(*args, **kwargs)

    def _before_loading(self) -> None:
        if isinstance(self.stored, DatasetError):
            raise self.stored
        if difference := self.other_options(max_examples=None):
            log.warning("%s was built with other options:\n%s", self.data_dir, difference)

    def other_options(self, max_examples: int | None) -> str:
        if not isinstance(self.stored, Dataset):
            return ""
        asked, defaults = self.stored_options(max_examples), self.PRESETS["default"]
        file_format = self.settings.file_format
        return listing(existing.differences(self.stored, defaults, asked, file_format))

    def stored_options(self, max_examples: int | None) -> dict[str, Any]:
        return metadata.options(self.builder_config, self.PRESETS["default"], max_examples)

    # Building.

    @tfds_internals.without_traceback()
    def download_and_prepare(
        self,
        *,
        download_dir: storage.PathLike | None = None,
        download_config: tfds.download.DownloadConfig | None = None,
        file_format: str | tfds.core.FileFormat | None = None,
        permissions: object = None,
        compare_source: bool = False,
    ) -> None:
        """Builds the dataset, or checks that the one that is there is the one asked for.

        `compare_source` also refuses a dataset whose source has changed since it was built.
        """
        if super().download_and_prepare.__module__.endswith("testing.mocking"):
            return  # `tfds.testing.mock_data` has switched building off.
        config = download_config or tfds.download.DownloadConfig()
        if file_format:
            self.settings = dataclasses.replace(self.settings, file_format=_name(file_format))
        if self.is_prepared() or config.download_mode.overwrite_dataset:
            staging.recover(self.data_dir)
        self._refresh_info()
        if config.download_mode == tfds.download.GenerateMode.UPDATE_DATASET_INFO:
            self._update_dataset_info()
            return
        job, has_built = Job(self, config, download_dir), False
        try:
            if not (self.is_prepared() and job.is_built()):
                job.require_destination()
                has_built = build.build(job)
        finally:
            self._refresh_info()
        if has_built:
            self._post_download_and_prepare_hook()
        else:
            self._reuse(job, compare_source)

    def _reuse(self, job: Job, compare_source: bool) -> None:
        stored = job.require_as_asked()
        given = job.download.manual_dir and storage.absolute(job.download.manual_dir)
        at_hand = given and (not storage.is_local(given) or os.path.exists(given))
        if compare_source or (self.OWN_IMAGES and at_hand):
            with parallel.Pool(self.settings.workers) as pool:
                plan = build.make_plan(job, Source(job.source, pool))
                existing.require_same_source(stored, plan, job.source)
        log.info("%s is already built.", self.data_dir)
        metadata.announce([], stored.metadata.get("verdict"))

    def manual_dir(self, download_dir: Any, download: Any) -> storage.PathLike:
        """The source, where the `DownloadConfig` names none."""
        downloads = download_dir or f"{self.data_dir_root}/downloads"
        if not storage.is_local(downloads):
            return f"{downloads}/manual"
        try:  # TFDS's test case answers in this manager's place.
            return Path(self._make_download_manager(downloads, download).manual_dir)
        except AssertionError as error:  # It has our instructions in it.
            raise DatasetError(str(error)) from None

    # TFDS's own writer, over the same examples.

    def generate_splits(self, feed: stock.Feed, folder: str, download: Any) -> dict[str, list[str]]:
        """Returns each split's files."""
        require_tensorflow("The stock writer")
        assign = tfds.core.utils.temporary_assignment
        try:
            os.makedirs(folder, exist_ok=True)
            with assign(self, "_data_dir", folder), assign(self, "_feed", feed):
                splits = self._generate_splits(None, download)
        except (DatasetError, MemoryError):
            raise
        except Exception as error:  # TensorFlow has errors of its own for a full disk.
            raise DatasetError(f"{folder}: TFDS's writer failed ({error}).") from error
        return {split.name: [os.fspath(path) for path in split.filepaths] for split in splits}

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        feed = self._feed
        if feed is None:  # TFDS's own `download_and_prepare` is calling.
            job = Job(self, tfds.download.DownloadConfig(manual_dir=dl_manager.manual_dir))
            feed = stock.Feed(
                build.make_plan(job, Source(job.source, parallel.Pool(1))), stats=False
            )
            self._set_class_names(list(feed.plan.catalog.classes))
        return {split: self._generate_examples(feed, split) for split in feed.plan.catalog.splits}

    def _generate_examples(self, feed: stock.Feed, split: str) -> Iterator[tuple[str, Example]]:
        return feed.examples(split)


def _name(file_format: str | tfds.core.FileFormat | None) -> str | None:
    return getattr(file_format, "value", file_format)
