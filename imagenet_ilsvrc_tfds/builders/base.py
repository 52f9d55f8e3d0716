"""What the builders share. Every override of a non-public part of TFDS is in this file.

TFDS's own `download_and_prepare` deletes unfinished work on an error, deletes the old dataset
before it builds the new one, and runs its post-processing hook only after publishing. So it is
replaced here by the same steps in a locked workspace, with the statistics before the rename.
"""

import abc
import functools
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import tensorflow_datasets as tfds
from etils import epath
from tensorflow_datasets.core import dataset_builder

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.builders import metadata, stock
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.engine import direct, plan, runners, workspace
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog
from imagenet_ilsvrc_tfds.engine.direct import Written
from imagenet_ilsvrc_tfds.engine.job import Job
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.files import checksums, storage
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.stats import devices, hook

log = logging.getLogger(__name__)

WRITERS = ("direct", "stock")
_REBUILD = "Rebuild it with --overwrite, or build under another name."


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A builder describes its dataset by `_info`, `_catalog` and `_recipe`."""

    VERSION = tfds.core.Version(manifest.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "First format."}
    PRESETS: ClassVar[Mapping[str, Config]]
    # People add to their own images, so such a source is compared at every build.
    OWN_IMAGES: ClassVar = False

    def __init__(
        self,
        *,
        data_dir: epath.PathLike | None = None,
        workers: int | None = None,
        device: devices.Device = "auto",
        writer: Literal["direct", "stock"] = "direct",
        file_format: str | tfds.core.FileFormat | None = None,
        **kwargs: Any,
    ) -> None:
        """`workers`, `device` and `writer` change how a build runs, not which records it makes."""
        parallel.check_workers(workers)
        for name, value, allowed in (
            ("device", device, devices.DEVICES),
            ("writer", writer, WRITERS),
        ):
            if value not in allowed:
                raise OptionError(f"{name} is {value!r}; expected one of {', '.join(allowed)}.")
        self._workers, self._device, self._writer = workers, device, writer
        self._file_format = _format_name(file_format)
        self._job: Job | None = None
        self._tallies: dict[str, Tally] = {}
        super().__init__(data_dir=storage.absolute(data_dir) if data_dir else None, **kwargs)
        self._original_state.update(
            workers=workers, device=device, writer=writer, file_format=file_format
        )
        self._refresh_info()

    @abc.abstractmethod
    def _catalog(self, source: Source) -> Catalog:
        """Reads the source, and divides it into splits."""

    @abc.abstractmethod
    def _recipe(self, labels: dict[str, int], scratch: Path | None) -> Recipe: ...

    # Configs and info.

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
        return self._info()

    def _refresh_info(self) -> None:
        self.info = self._info()
        if self._is_built():
            self.info.read_from_directory(self.data_dir)
        else:
            self.info.set_file_format(self._file_format)

    def _is_built(self) -> bool:
        return bool((self.data_path / "dataset_info.json").exists())

    def is_prepared(self) -> bool:
        return self._is_built()

    def _class_label(self, count: int | None = None, names: list[str] | None = None) -> Any:
        """A label with what is known before the build, or ready to take the stored names."""
        if self._is_built():
            return tfds.features.ClassLabel()
        return tfds.features.ClassLabel(num_classes=None if names else count, names=names)

    def _set_class_names(self, names: list[str]) -> None:
        features = self.info.features
        label = features["objects"].feature["label"] if "objects" in features else features["label"]
        label._num_classes = label._int2str = None
        label.names = names

    # Loading never refuses.

    def as_dataset(self, *args: Any, **kwargs: Any) -> Any:
        self._warn_if_different()
        return super().as_dataset(*args, **kwargs)

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        self._warn_if_different()
        return super().as_data_source(*args, **kwargs)

    def _warn_if_different(self) -> None:
        if self._is_built() and (difference := self._difference(max_examples=None)):
            log.warning("%s", difference)

    def _difference(self, max_examples: int | None) -> str | None:
        asked = metadata.options(self.builder_config, max_examples)
        lines = metadata.differences(self.info, self.PRESETS["default"], asked, self._file_format)
        return f"{self.data_dir} was built with other options:\n{listing(lines)}" if lines else None

    # Building.

    def download_and_prepare(
        self,
        *,
        download_dir: epath.PathLike | None = None,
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
        self._file_format = _format_name(file_format) or self._file_format
        self._refresh_info()
        if config.download_mode == tfds.download.GenerateMode.UPDATE_DATASET_INFO:
            self._update_dataset_info()
            return
        for name in ("max_examples_per_split", "num_shards", "max_shard_size"):
            if (value := getattr(config, name)) is not None and value < 1:
                raise OptionError(f"{name} is {value}; give 1 or more.")
        if not config.download_mode.overwrite_dataset:
            if self._is_built():
                self._reuse(download_dir, config, compare_source)
                return
            if storage.is_local(self.data_dir) and any(Path(self.data_dir).glob("*")):
                raise DatasetError(f"{self.data_dir} holds no whole dataset. {_REBUILD}")
        try:
            with workspace.building(self.data_dir) as work:
                self._build(work, self._source(download_dir, config), config)
                dataset_builder._save_default_config_name(
                    self.data_path.parent.parent, default_config_name="default"
                )
        finally:
            self._job = None
            self._refresh_info()
        self._post_download_and_prepare_hook()

    def _reuse(
        self, download_dir: epath.PathLike | None, config: Any, compare_source: bool
    ) -> None:
        if difference := self._difference(config.max_examples_per_split):
            raise DatasetError(f"{difference}\n{_REBUILD}")
        files = {path.name: path for path in self.data_path.iterdir()}
        if lost := [
            shard.file
            for shard in manifest.load(self.data_path).shards
            if shard.file not in files or files[shard.file].stat().length != shard.summary.size
        ]:
            raise DatasetError(
                f"{self.data_dir} has lost or cut shards:\n{listing(lost)}\n{_REBUILD}"
            )
        at_hand = config.manual_dir and epath.Path(storage.absolute(config.manual_dir)).exists()
        if compare_source or (self.OWN_IMAGES and at_hand):
            source = self._source(download_dir, config)
            digest = self._plan(source, config.max_examples_per_split).source_digest()
            if digest != self.info.metadata["source"]["digest"]:
                raise DatasetError(
                    f"{source.path} has changed since {self.data_dir} was built (files were "
                    f"added, removed or saved again), or is another source.\n{_REBUILD}"
                )
        storage.store(self.data_dir).recover(self.data_dir)
        log.info("%s is already built.", self.data_dir)

    def _source(self, download_dir: epath.PathLike | None, config: Any) -> Source:
        downloads = download_dir or self.data_dir_root / "downloads"
        path = config.manual_dir or self._manual_dir(self._make_download_manager(downloads, config))
        extract_dir = Path(storage.absolute(config.extract_dir or f"{downloads}/extracted"))
        source = Source(storage.absolute(path), parallel.Pool(self._workers), extract_dir)
        if self.OWN_IMAGES and storage.absolute(self.data_dir).startswith(f"{source.path}/"):
            raise OptionError(f"The data_dir lies inside {source.path}. Choose one outside it.")
        return source

    @staticmethod
    def _manual_dir(dl_manager: tfds.download.DownloadManager) -> epath.Path:
        try:
            return epath.Path(dl_manager.manual_dir)
        except AssertionError as error:  # It has our instructions in it.
            raise DatasetError(str(error)) from None

    def _plan(
        self, source: Source, max_examples: int | None = None, scratch: Path | None = None
    ) -> Job:
        """Decides every record and its place, reading no pixels."""
        catalog = self._catalog(source)
        catalog.splits = {
            split: plan.in_tfds_order(catalog.splits.pop(split), split)[:max_examples]
            for split in SPLITS
            if split in catalog.splits
        }
        recipe = self._recipe({name: i for i, name in enumerate(catalog.classes)}, scratch)
        return Job(catalog, recipe, self.builder_config.on_bad_image == "skip", source.threads)

    def _build(self, work: workspace.Workspace, source: Source, config: Any) -> None:
        file_format = self._file_format or "tfrecord"
        local = storage.is_local(self.data_dir)
        if not local and file_format != "tfrecord":
            raise OptionError(
                f"{file_format} cannot be written to a bucket. Build here, then copy."
            )
        on_beam = local and bool(config.beam_runner or config.beam_options)
        runner: runners.Runner = runners.Threads()
        if on_beam:
            runner = runners.Beam(config.beam_runner, config.beam_options, work.scratch)

        job = self._job = self._plan(source, config.max_examples_per_split, work.scratch)
        job.problems_file = work.problems_file if local else None
        in_full = config.force_checksums_validation
        checksums.compare(job.catalog.archives, self.url_infos, in_full=in_full)
        job.refuse_early()
        stats = self.builder_config.stats
        decoder = devices.open_decoder(self._device, on_beam=on_beam) if stats else None
        if config.max_examples_per_split and self.builder_config.name in self.PRESETS:
            log.warning("This trial will load as %s until you build over it.", self.info.full_name)
        self.info = self._info()
        self.info.set_file_format(file_format)
        self._set_class_names(list(job.catalog.classes))

        if local and self._writer == "direct":
            shard_config = config.get_shard_config()
            written = direct.write(job, work, runner, file_format, self._shard_name, shard_config)
        else:
            written = self._write_with_tfds(job, work, config)
        about = {}
        if decoder and (shards := written.shards.get("train")):
            about = hook.measure(work, shards, file_format, decoder, runner, self._workers)
        # Only now: a build that is resumed must find its shards under their planned names.
        direct.close_gaps(written, Path(work.dataset), self._shard_name)
        options = metadata.options(self.builder_config, config.max_examples_per_split)
        about |= metadata.describe(job, written.tallies, options)
        metadata.save(self.info, epath.Path(work.dataset), written.shards, about)

    def _shard_name(self, split: str, index: int, count: int) -> str:
        template = self._get_filename_template(split)
        return str(template.sharded_filepath(shard_index=index, num_shards=count).name)

    # TFDS's own writer, over the same examples.

    def _write_with_tfds(self, job: Job, work: workspace.Workspace, config: Any) -> Written:
        stock.prepare(job, work)
        if config.num_shards:
            smallest = min(map(len, job.catalog.splits.values()))
            config = config.replace(num_shards=min(config.num_shards, smallest))
        plain = config.replace(max_examples_per_split=None, nondeterministic_order=False)
        with tfds.core.utils.temporary_assignment(self, "_data_dir", work.dataset):
            splits = self._generate_splits(None, plain)
        files = {split.name: [os.fspath(path) for path in split.filepaths] for split in splits}
        return stock.survey(job, files, self.info.file_format.value, self._tallies)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        job = self._job
        if job is None:  # TFDS's own `download_and_prepare` is calling.
            path = storage.absolute(self._manual_dir(dl_manager))
            job = self._plan(
                Source(path, parallel.Pool(self._workers), Path(dl_manager._extract_dir))
            )
            self._set_class_names(list(job.catalog.classes))
        self._tallies = {split: Tally() for split in job.catalog.splits}
        return {split: self._generate_examples(job, split) for split in job.catalog.splits}

    def _generate_examples(self, job: Job, split: str) -> Iterator[tuple[str, Example]]:
        return stock.examples(job, split, self._tallies[split])


def _format_name(file_format: str | tfds.core.FileFormat | None) -> str | None:
    name = getattr(file_format, "value", file_format)
    if name is not None and name not in FILE_FORMATS:
        raise OptionError(f"file_format is {name!r}; expected one of {', '.join(FILE_FORMATS)}.")
    return name
