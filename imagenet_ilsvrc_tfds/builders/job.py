"""What the engine asks about one build, answered from a TFDS builder and its `DownloadConfig`."""

import dataclasses
import functools
import logging
from typing import TYPE_CHECKING, Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders import existing, metadata, stock
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.plan import Plan, Sharding
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.engine.writing import Written
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.published import description, places
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources.ilsvrc import verdict
from imagenet_ilsvrc_tfds.storage import staging

if TYPE_CHECKING:
    from imagenet_ilsvrc_tfds.builders.base import Builder

log = logging.getLogger(__name__)


class Job:
    def __init__(self, builder: "Builder", download: Any, download_dir: Any = None) -> None:
        for name in ("max_examples_per_split", "num_shards", "max_shard_size"):
            if (value := getattr(download, name)) is not None and value < 1:
                raise OptionError(f"{name} is {value}; give 1 or more.")
        self.builder, self.download, self._download_dir = builder, download, download_dir
        self.target: str = builder.data_dir
        self.settings = builder.settings
        if self.settings.writer == "stock" and not storage.is_local(self.target):
            log.warning("The stock writer takes no bucket. Ours writes the same records.")
            self.settings = dataclasses.replace(self.settings, writer="direct")
        self.options: dict[str, Any] = builder.stored_options(download.max_examples_per_split)
        for sentence in builder.builder_config.idle_options():
            log.warning("%s", sentence)
        beam = download.beam_runner, download.beam_options
        self.beam = beam if any(beam) else None
        file_format, shards = self.settings.file_format or "tfrecord", download.get_shard_config()
        self.sharding = Sharding(
            file_format,
            lambda split, *place: description.shard_name(builder.name, split, file_format, *place),
            shards.get_number_shards,
            None if shards.num_shards else shards.max_shard_size,
        )
        self._info_path = f"{self.target}/{description.INFO}"
        self._to_replace = download.download_mode.overwrite_dataset and storage.stat(
            self._info_path
        )

    @functools.cached_property
    def source(self) -> str:
        given = self.download.manual_dir or self.builder.manual_dir(
            self._download_dir, self.download
        )
        return places.source_path(given, str(self.builder.data_dir_root))

    def is_built(self) -> bool:
        """An overwrite replaces only the dataset that was there when it was asked for."""
        found = storage.stat(self._info_path)
        if not found and not self.download.download_mode.overwrite_dataset:
            existing.require_empty(self.target)
        return bool(found) and found != self._to_replace

    def require_destination(self) -> None:
        """What would stop the build at its `data_dir`, as far as looking can tell."""
        storage.require_writable(staging.work_folder(self.target))
        if not storage.stat(f"{metadata.config_folder(self.target)}/metadata.json"):
            storage.require_writable(metadata.config_folder(self.target))
        if self.builder.OWN_IMAGES and self.target.startswith(f"{self.source}/"):
            raise OptionError(f"The data_dir lies inside {self.source}. Choose one outside it.")

    def require_as_asked(self) -> Dataset:
        """The dataset that is there, if it is whole and has the options that are asked for."""
        stored = self.builder.stored
        if not isinstance(stored, Dataset):
            raise DatasetError(f"{stored}\n{existing.REBUILD}")
        if difference := self.builder.other_options(self.download.max_examples_per_split):
            raise DatasetError(
                f"{self.target} was built with other options:\n{difference}\n{existing.REBUILD}"
            )
        existing.require_whole(stored, self.download.num_shards)
        return stored

    def request(self) -> dict[str, Any]:
        """What a later run needs to know of this one."""
        return {
            "options": self.options,
            "file_format": self.sharding.file_format,
            "source": self.source,
            "num_shards": self.download.num_shards,
            "max_shard_size": self.download.max_shard_size,
        }

    def catalog(self, source: Source) -> Catalog:
        catalog = self.builder.catalog(source)
        existing.refuse_as_source(self.target, catalog)
        return catalog

    def recipe(self, catalog: Catalog) -> Recipe:
        return self.builder.recipe(catalog)

    def review(self, plan: Plan) -> None:
        """The last checks and warnings before anything is written."""
        builder, trial = self.builder, self.download.max_examples_per_split
        in_full = self.download.force_checksums_validation
        verdict.compare_archives(plan.catalog.archives, builder.url_infos, in_full=in_full)
        if builder.OWN_IMAGES and isinstance(builder.stored, Dataset):
            existing.announce(builder.stored, plan.catalog, builder.other_options(trial))
        if trial and builder.builder_config.name in builder.PRESETS:
            log.warning(
                "This trial will load as %s until you build over it.", builder.info.full_name
            )
        builder.reset_info(self.sharding.file_format, list(plan.catalog.classes))

    def write_with_tfds(self, plan: Plan, work: Workspace) -> Written:
        if self.settings.device == "gpu" or self.beam:
            log.warning("The stock writer runs on this machine's CPU alone, statistics included.")
        work.keep_only(())
        storage.require_space(work.root, sum(s.size for s in plan.shards), "for the dataset")
        download = self.download.replace(max_examples_per_split=None, nondeterministic_order=False)
        if download.num_shards:
            smallest = min(map(len, plan.catalog.splits.values()))
            download = download.replace(num_shards=min(download.num_shards, smallest))
        feed = stock.Feed(plan, self.options["stats"])
        return feed.survey(self.builder.generate_splits(feed, work.content, download))

    def describe(self, plan: Plan, written: Written, work: Workspace) -> None:
        """Puts the metadata beside the shards."""
        about = metadata.describe(plan, written, self.options)
        metadata.save(self.builder.info, work, written, about)
        metadata.save_default_config(self.target)
