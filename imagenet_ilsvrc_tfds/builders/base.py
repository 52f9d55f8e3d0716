"""The engine as a TFDS builder. Every use of a non-public part of TFDS is in this file.

TFDS's own `download_and_prepare` deletes unfinished work on an error, deletes the old dataset
before it builds the new one, and runs its post-processing hook only after publishing. So it is
replaced here by the same steps in a claimed workspace, with the statistics before publishing.
"""

import abc
import contextlib
import dataclasses
import functools
import inspect
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.builders import (
    existing,
    metadata,
    steps,
    stock,
    tfds_command,
    tfds_versions,
)
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.settings import Settings
from imagenet_ilsvrc_tfds.engine import plan, runners, workspace
from imagenet_ilsvrc_tfds.engine.build import Written
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.job import Job
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.files import checksums, storage
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.stats import devices

log = logging.getLogger(__name__)

tfds_versions.check()


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder describes its dataset by `_catalog` and `_recipe`, and `_info` if it has more."""

    VERSION = tfds.core.Version(manifest.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "First format."}
    PRESETS: ClassVar[Mapping[str, Config]]
    # People add to their own images, so such a source is compared at every build.
    OWN_IMAGES: ClassVar = False

    @tfds_command.without_traceback()
    def __init__(
        self,
        *,
        data_dir: storage.PathLike | None = None,
        workers: int | None = None,
        device: devices.Device = "auto",
        writer: Literal["direct", "stock"] = "direct",
        read_order: Literal["auto", "shuffled", "sequential"] = "auto",
        file_format: str | tfds.core.FileFormat | None = None,
        **kwargs: Any,
    ) -> None:
        """All but `data_dir` and `config` change how a build runs, not which records it makes."""
        self._settings = Settings(workers, device, writer, read_order, _name(file_format))
        self._stored: Dataset | DatasetError | None = None
        self._feed: stock.Feed | None = None
        if not storage.is_local(default := tfds.core.constants.DATA_DIR):
            data_dir = data_dir or default
        super().__init__(data_dir=storage.absolute(data_dir) if data_dir else None, **kwargs)
        self._data_dir = self._folder
        self._original_state.update(vars(self._settings))
        self._refresh_info()
        if isinstance(self._stored, DatasetError):
            log.warning("%s", self._stored)

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "image": tfds.features.Image(encoding_format="jpeg"),
            "label": self._class_label(),
            "name": tfds.features.Text(),
        }
        return self.dataset_info_from_configs(
            description=inspect.getdoc(type(self)),
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("image", "label"),
            metadata=tfds.core.MetadataDict(),
        )

    @abc.abstractmethod
    def _catalog(self, source: Source) -> Catalog:
        """Reads the source, and divides it into splits."""

    @abc.abstractmethod
    def _recipe(self, labels: dict[str, int]) -> Recipe: ...

    # Configs and info.

    def _build_data_dir(self, given_data_dir: str | None) -> tuple[str, str]:
        """TFDS's constructor is shown no dataset: it would hand a bucket to TensorFlow, and fail
        on a damaged one that we are about to replace."""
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
        if tfds_command.is_calling("_download"):
            raise SystemExit(f"error: Nothing is downloaded.\n{self.MANUAL_DOWNLOAD_INSTRUCTIONS}")

    def _refresh_info(self) -> None:
        self._stored = None
        if storage.store(self.data_dir).stat(f"{self.data_dir}/dataset_info.json"):
            try:
                self._stored = Dataset(self.data_dir)
            except DatasetError as damage:
                self._stored = damage
        self.info = self._info()
        if not isinstance(self._stored, Dataset):
            self.info.set_file_format(self._settings.file_format)
        elif storage.is_local(self.data_dir):
            self.info.read_from_directory(self.data_dir)
        else:
            self._read_info_from_bucket(self._stored)

    def _read_info_from_bucket(self, stored: Dataset) -> None:
        with tempfile.TemporaryDirectory() as copy:
            for name in "dataset_info.json", *stored.manifest.files:
                Path(copy, name).write_bytes(storage.read_bytes(f"{self.data_dir}/{name}"))
            self.info.read_from_directory(copy)
        self.info._metadata = tfds.core.MetadataDict(stored.metadata)
        self.info._identity = dataclasses.replace(self.info._identity, data_dir=self.data_dir)
        splits = [split.replace(filename_template=None) for split in self.info.splits.values()]
        self.info.set_splits(tfds.core.SplitDict(splits))

    def is_prepared(self) -> bool:
        return storage.store(self.data_dir).stat(f"{self.data_dir}/dataset_info.json") is not None

    def _class_label(self, count: int | None = None, names: list[str] | None = None) -> Any:
        """A label with what is known before the build, or ready to take the stored names."""
        if isinstance(self._stored, Dataset):
            return tfds.features.ClassLabel()
        return tfds.features.ClassLabel(num_classes=None if names else count, names=names)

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
        if isinstance(self._stored, DatasetError):
            raise self._stored
        if difference := self._difference(max_examples=None):
            log.warning("%s was built with other options:\n%s", self.data_dir, difference)

    def _difference(self, max_examples: int | None) -> str:
        if not isinstance(self._stored, Dataset):
            return ""
        asked, defaults = self._options(max_examples), self.PRESETS["default"]
        file_format = self._settings.file_format
        return listing(existing.differences(self._stored, defaults, asked, file_format))

    def _options(self, max_examples: int | None) -> dict[str, Any]:
        return metadata.options(self.builder_config, self.PRESETS["default"], max_examples)

    # Building.

    @tfds_command.without_traceback()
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
            self._settings = dataclasses.replace(self._settings, file_format=_name(file_format))
        store = storage.store(self.data_dir)
        store.recover(self.data_dir)
        self._refresh_info()
        if config.download_mode == tfds.download.GenerateMode.UPDATE_DATASET_INFO:
            self._update_dataset_info()
            return
        if not config.download_mode.overwrite_dataset:
            if self._stored:
                self._reuse(self._stored, download_dir, config, compare_source)
                return
            if store.files(self.data_dir) or store.folders(self.data_dir):
                raise DatasetError(f"{self.data_dir} holds no whole dataset. {existing.REBUILD}")
        try:
            with (
                workspace.building(self.data_dir) as work,
                self.planning(config, download_dir) as (job, source),
            ):
                self._build(job, source, work, config)
        finally:
            self._refresh_info()
        self._post_download_and_prepare_hook()

    def _reuse(
        self, stored: Dataset | DatasetError, download_dir: Any, config: Any, compare_source: bool
    ) -> None:
        if isinstance(stored, DatasetError):
            raise DatasetError(f"{stored}\n{existing.REBUILD}")
        if difference := self._difference(config.max_examples_per_split):
            raise DatasetError(
                f"{self.data_dir} was built with other options:\n{difference}\n{existing.REBUILD}"
            )
        existing.reuse(stored, config.num_shards)
        given = config.manual_dir and storage.absolute(config.manual_dir)
        at_hand = given and (not storage.is_local(given) or os.path.exists(given))
        if compare_source or (self.OWN_IMAGES and at_hand):
            with self.planning(config, download_dir) as (job, source):
                existing.require_same_source(stored, job, source)
        log.info("%s is already built.", self.data_dir)

    @contextlib.contextmanager
    def planning(
        self, config: Any, download_dir: Any = None, *, only_looking: bool = False
    ) -> Iterator[tuple[Job, str]]:
        """What a build with this `DownloadConfig` would write, and the path that it would read."""
        for name in ("max_examples_per_split", "num_shards", "max_shard_size"):
            if (value := getattr(config, name)) is not None and value < 1:
                raise OptionError(f"{name} is {value}; give 1 or more.")
        given = config.manual_dir or self._manual_dir(download_dir, config)
        path = steps.source_path(given, self._data_dir_root)
        if self.OWN_IMAGES and self.data_dir.startswith(f"{path}/") and not only_looking:
            raise OptionError(f"The data_dir lies inside {path}. Choose one outside it.")
        with parallel.Pool(self._settings.workers) as pool:
            job = steps.planned(
                Source(path, pool, only_looking=only_looking),
                self.builder_config,
                self._catalog,
                self._recipe,
                config.max_examples_per_split,
                self._settings.read_order,
            )
            existing.refuse_as_source(self.data_dir, job)
            yield job, path

    def _manual_dir(self, download_dir: Any, config: Any) -> storage.PathLike:
        downloads = download_dir or f"{self._data_dir_root}/downloads"
        if not storage.is_local(downloads):
            return f"{downloads}/manual"
        try:  # TFDS's test case answers in this manager's place.
            return Path(self._make_download_manager(downloads, config).manual_dir)
        except AssertionError as error:  # It has our instructions in it.
            raise DatasetError(str(error)) from None

    def sharding(self, config: Any) -> plan.Sharding:
        file_format, shards = self._settings.file_format or "tfrecord", config.get_shard_config()
        return plan.Sharding(
            file_format,
            lambda split, i, count: f"{self.name}-{split}.{file_format}-{i:05d}-of-{count:05d}",
            shards.get_number_shards,
            None if shards.num_shards else shards.max_shard_size,
        )

    def _build(self, job: Job, source: str, work: workspace.Workspace, config: Any) -> None:
        in_full = config.force_checksums_validation
        checksums.compare(job.catalog.archives, self.url_infos, in_full=in_full)
        job.refuse_early(work)
        if self.OWN_IMAGES and isinstance(self._stored, Dataset):
            existing.announce(self._stored, job, self._difference(config.max_examples_per_split))
        if config.max_examples_per_split and self.builder_config.name in self.PRESETS:
            log.warning("This trial will load as %s until you build over it.", self.info.full_name)
        sharding, options = self.sharding(config), self._options(config.max_examples_per_split)
        self._stored = None
        self.info = self._info()
        self.info.set_file_format(sharding.file_format)
        self._set_class_names(list(job.catalog.classes))

        stock_asked = self._settings.writer == "stock"
        if stock_asked and not storage.is_local(work.root):
            log.warning("The stock writer takes no bucket. Ours writes the same records.")
        if stock_asked and storage.is_local(work.root):
            written = self._write_with_tfds(job, work, config)
        else:
            runner: runners.Runner = runners.Processes(job.pool)
            if config.beam_runner or config.beam_options:
                runner = runners.Beam(config.beam_runner, config.beam_options)
            request = {"options": options, "file_format": sharding.file_format, "source": source}
            request |= {"num_shards": config.num_shards, "max_shard_size": config.max_shard_size}
            device = self._settings.device if self.builder_config.stats else None
            written = steps.write(job, work, self.data_dir, request, sharding, runner, device)
        metadata.save(self.info, work, written, metadata.describe(job, written, options))
        metadata.save_default_config(self.data_dir)

    # TFDS's own writer, over the same examples.

    def _write_with_tfds(self, job: Job, work: workspace.Workspace, config: Any) -> Written:
        if self._settings.device == "gpu" or config.beam_runner or config.beam_options:
            log.warning("The stock writer runs on this machine's CPU alone, statistics included.")
        work.keep_only(())
        room = sum(map(job.recipe.estimate, job.entries())) * job.recipe.growth
        storage.require_space(work.root, int(room), "for the dataset")
        if config.num_shards:
            smallest = min(map(len, job.catalog.splits.values()))
            config = config.replace(num_shards=min(config.num_shards, smallest))
        plain = config.replace(max_examples_per_split=None, nondeterministic_order=False)
        feed = stock.Feed(job, self.builder_config.stats)
        assign = tfds.core.utils.temporary_assignment
        try:
            with assign(self, "_data_dir", work.content), assign(self, "_feed", feed):
                splits = self._generate_splits(None, plain)
        except (DatasetError, MemoryError):
            raise
        except Exception as error:  # TensorFlow has errors of its own for a full disk.
            raise DatasetError(f"{work.content}: TFDS's writer failed ({error}).") from error
        files = {split.name: [os.fspath(path) for path in split.filepaths] for split in splits}
        return feed.survey(files, self.info.file_format.value)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        feed = self._feed
        if feed is None:  # TFDS's own `download_and_prepare` is calling.
            config = tfds.download.DownloadConfig(manual_dir=dl_manager.manual_dir)
            with self.planning(config) as (job, _):
                feed = stock.Feed(dataclasses.replace(job, pool=parallel.Pool(1)), stats=False)
            self._set_class_names(list(job.catalog.classes))
        return {split: self._generate_examples(feed, split) for split in feed.job.catalog.splits}

    def _generate_examples(self, feed: stock.Feed, split: str) -> Iterator[tuple[str, Example]]:
        return feed.examples(split)


def _name(file_format: str | tfds.core.FileFormat | None) -> str | None:
    return getattr(file_format, "value", file_format)
