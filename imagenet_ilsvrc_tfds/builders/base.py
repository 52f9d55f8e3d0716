"""What all our builders share. A builder works out a `Request`, and flow.py carries it out.

TFDS's own `download_and_prepare` deletes unfinished work on an error, deletes the old dataset
before it builds the new one, and runs its post-processing hook only after publishing. So it is
replaced.
"""

import dataclasses
import inspect
import logging
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.builders import (
    adapter,
    existing,
    flow,
    from_tfds,
    generated,
    metadata,
    reuse,
)
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.request import Description, Request, WriterName
from imagenet_ilsvrc_tfds.engine import workspace
from imagenet_ilsvrc_tfds.engine.spec import ReadOrder, Spec
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options, declared
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, file_names, manifest
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.sources import checksums, outline
from imagenet_ilsvrc_tfds.sources.checksums import Published
from imagenet_ilsvrc_tfds.sources.reading import Reader
from imagenet_ilsvrc_tfds.stats.devices import Device
from imagenet_ilsvrc_tfds.storage import staging

log = logging.getLogger(__name__)

_PACKAGE = __name__.partition(".")[0]


class Builder(adapter.Adapter, skip_registration=True):  # type: ignore[call-arg]
    """A builder describes its dataset by its `READER`, its presets and its `_features`."""

    VERSION = tfds.core.Version(manifest.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "First format."}
    READER: ClassVar[Reader]
    HOMEPAGE: ClassVar[str | None] = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """As in TFDS, a builder may list its configs in `BUILDER_CONFIGS` alone."""
        super().__init_subclass__(**kwargs)
        if "BUILDER_CONFIGS" in vars(cls) and "PRESETS" not in vars(cls):
            cls.PRESETS = {config.name: config for config in cls.BUILDER_CONFIGS}

    @adapter.without_traceback()
    @checks_options
    def __init__(
        self,
        *,
        data_dir: storage.PathLike | None = None,
        workers: Workers = None,
        device: Annotated[Device, Option("where statistics or latents are computed")] = "auto",
        writer: Annotated[WriterName, Option("stock is TFDS's own, slower one")] = "direct",
        read_order: Annotated[ReadOrder, Option("sequential suits slow disks")] = "auto",
        file_format: Annotated[
            str | tfds.core.FileFormat | None,
            Option("default: tfrecord. tfds.data_source and Grain need the other", FILE_FORMATS),
        ] = None,
        wait: Annotated[bool, Option("wait for another build of it, and use its result")] = True,
        **kwargs: Any,
    ) -> None:
        """All but `data_dir` and `config` change how a build runs, not which records it makes."""
        self._settings: dict[str, Any] = {
            "workers": workers,
            "device": device,
            "writer": writer,
            "read_order": read_order,
            "file_format": from_tfds.format_name(file_format),
            "wait": wait and not adapter.is_under_tfds_build(),
        }
        self._stored: Dataset | DatasetError | None = None
        self._label: tfds.features.ClassLabel | None = None
        self._running: Request | None = None  # While TFDS's own writer is at work.
        self._feed: generated.Feed | None = None
        super().__init__(data_dir, self._settings, **kwargs)
        self._asked_config: Config = self.builder_config
        self._read_stored()
        if isinstance(self._stored, DatasetError):
            log.warning("%s", self._stored)

    # The description.

    def _info(self) -> tfds.core.DatasetInfo:
        content = self._content()
        features = content | self._features()
        return self.dataset_info_from_configs(
            description=inspect.getdoc(type(self)),
            homepage=self.HOMEPAGE,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=(next(iter(content)), "label") if "label" in features else None,
            metadata=tfds.core.MetadataDict(),
        )

    def _content(self) -> dict[str, Any]:
        """The features that hold the picture."""
        return {"image": tfds.features.Image(encoding_format=self.builder_config.encoding)}

    def _features(self) -> dict[str, Any]:
        """The features other than `image`."""
        return {"label": self._class_label(), "name": tfds.features.Text()}

    def _class_label(self, count: int | None = None, names: list[str] | None = None) -> Any:
        """The feature that gets the source's classes. Give it what is known before the build."""
        if isinstance(self._stored, Dataset):  # It takes the stored names.
            count = names = None
        self._label = tfds.features.ClassLabel(num_classes=None if names else count, names=names)
        return self._label

    def _read_stored(self) -> None:
        self._stored = None
        if places.Place(self.data_dir).has(file_names.INFO):
            try:
                self._stored = Dataset(self.data_dir)
            except DatasetError as damage:
                self._stored = damage
        self.info = self._info()
        if isinstance(self._stored, Dataset):
            adapter.read_info(self.info, self._stored)
        else:
            self.info.set_file_format(self._settings["file_format"])

    def _fresh_description(self, file_format: str) -> Description:
        """That of the dataset to be written, with nothing of one that is stored."""
        stored, self._stored, self._label = self._stored, None, None
        info, self._stored = self._info(), stored
        info.set_file_format(file_format)
        return Description(info, self._label, self.BUILDER_CONFIGS[0].name)

    # Loading.

    def as_dataset(self, *args: Any, **kwargs: Any) -> Any:
        self._require_loadable()
        return super().as_dataset(*args, **kwargs)

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        self._require_loadable()
        return super().as_data_source(*args, **kwargs)

    def _require_loadable(self) -> None:
        if isinstance(self._stored, DatasetError):
            raise self._stored
        if self._stored is None:
            return
        has = self._defaults() | self._stored.metadata["options"]
        if difference := existing.other_options(has, self.builder_config.options()):
            raise DatasetError(
                f"{self.data_dir} was built with other options:\n{difference}\nTo load it as it "
                f"is, use tfds.load({self._stored.name!r}). For these, build under another name."
            )
        if has["max_examples_per_split"] and self.builder_config.name in self.PRESETS:
            log.warning("%s is only a trial. Build the whole dataset over it.", self._stored.name)

    def _defaults(self) -> dict[str, Any]:
        """What the options that a dataset does not store were, as they did not exist yet."""
        defaults = {each.name: each.default for each in declared(type(self.builder_config))}
        return defaults | {"max_examples_per_split": None}

    # Building.

    @adapter.without_traceback()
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

        `compare_source` lists the whole source for that, even if it looks the same at a glance.
        """
        if self.is_mocked():
            return
        download = download_config or tfds.download.DownloadConfig()
        if file_format:
            self._settings["file_format"] = from_tfds.format_name(file_format)
        if download.download_mode == tfds.download.GenerateMode.UPDATE_DATASET_INFO:
            self.update_stored_info()
            return
        self._choose_name(download)  # It decides the folder that is looked at next.
        if self.is_prepared() or download.download_mode.overwrite_dataset:
            staging.recover(self.data_dir, workspace.LAYOUT)
        request = self.request(download, permissions)
        is_there = existing.is_built(request)
        needs_source = compare_source or not is_there
        if needs_source and not request.source and not self._has_own_splits():
            source = storage.absolute(self.default_manual_dir(download_dir, download))
            request = dataclasses.replace(request, source=source)
        try:
            is_new = not is_there and self._build(request, download_dir, download)
        finally:
            self._read_stored()
        if is_new:
            self.call_hook_after_publishing()
        else:
            reuse.require_as_asked(request, compare_source=compare_source)

    def _build(self, request: Request, download_dir: Any, download: Any) -> bool:
        """Returns False if another process has built the dataset meanwhile."""
        if self._needs_tfds_writer(request):
            return self._build_with_tfds(request, download_dir, download)
        return flow.build(request)

    def request(self, download: Any, permissions: object = None) -> Request:
        """What this builder and a `DownloadConfig` ask for."""
        self._choose_name(download)
        config, settings, data_dir = self.builder_config, self._settings, str(self.data_dir_root)
        for sentence in config.idle_options():
            log.warning("%s", sentence)
        spec = from_tfds.spec(self.name, config, settings, download)
        source = places.source_path(download.manual_dir, data_dir) if download.manual_dir else ""
        overwrite = download.download_mode.overwrite_dataset or self._outgrows_trial(spec, source)
        urls = (self.url_infos or {}).values()
        return Request(
            name=f"{self.name}/{config.name}",
            source=source,
            reader=self.READER,
            options=config,
            defaults=self._defaults(),
            spec=spec,
            description=self._fresh_description(spec.sharding.file_format),
            data_dir=data_dir,
            target=self.data_dir,
            overwrite=overwrite,
            replaces=storage.stat(f"{self.data_dir}/{file_names.INFO}") if overwrite else None,
            file_format=settings["file_format"],
            sharding=from_tfds.sharding(download),
            permissions=permissions,
            workers=settings["workers"],
            device=settings["device"],
            wait=settings["wait"],
            settings=from_tfds.flags(settings, download),
            published_archives={u.filename: Published(int(u.size), u.checksum) for u in urls},
            hash_archives=download.force_checksums_validation,
        )

    def _choose_name(self, download: Any) -> None:
        """A preset's name promises the whole dataset, so a trial of one gets a name of its own."""
        from_tfds.check(download)
        config, most = self._asked_config, download.max_examples_per_split
        if most and config.name in self.PRESETS:
            config = config.renamed(config.derived_name(config, most))
        if config.name != self.builder_config.name:
            self.switch_config(config)
            self._read_stored()
            if most:
                log.warning("This is a trial, so its name is %s/%s.", self.name, config.name)

    def _outgrows_trial(self, spec: Spec, source: str) -> bool:
        """Whether this is the whole build of a trial that is stored. That needs no flag."""
        if not (isinstance(self._stored, Dataset) and source) or spec.most_per_split:
            return False
        has = self._defaults() | self._stored.metadata["options"]
        is_alike = not existing.other_options(has, self.builder_config.options())
        return is_alike and bool(has["max_examples_per_split"])

    # The route through TFDS's own writer.

    def _has_own_splits(self) -> bool:
        return type(self)._split_generators is not Builder._split_generators

    def _needs_tfds_writer(self, request: Request) -> bool:
        """Our writer knows only the examples and the features that our own recipes make."""
        has_own_examples = type(self)._generate_examples is not Builder._generate_examples
        ours: Any = next(c for c in type(self).__mro__ if c.__module__.startswith(f"{_PACKAGE}."))
        our_features = ours._content(self) | ours._features(self)
        has_own_features = set(request.description.info.features.keys()) != set(our_features)
        if self._has_own_splits() or has_own_examples or has_own_features:
            return True
        if self._settings["writer"] != "stock":
            return False
        if not storage.is_local(request.target):
            log.warning("The stock writer takes no bucket. Ours writes the same records.")
            return False
        if request.spec.device == "gpu" or request.spec.beam:
            log.warning("The stock writer runs on this machine's CPU alone, statistics included.")
        return True

    def _build_with_tfds(self, request: Request, download_dir: Any, download: Any) -> bool:
        """As `flow.build`, with TFDS's writer in the place of ours."""
        with flow.claimed(request) as staged:
            if staged is None:
                return False
            work = workspace.Workspace(staged.attempt.folder)
            source_outline = outline.of(request.source) if request.source else ""
            self.info, self._running, self._feed = request.description.info, request, None
            if storage.is_local(request.target):
                folder, downloads = work.for_tfds, download_dir or f"{request.data_dir}/downloads"
            else:
                folder, downloads = str(work.scratch), download_dir or work.scratch / "downloads"
            try:
                files = self.run_tfds_writer(folder, downloads, download)
            finally:
                self._running = None
            written = generated.take_in(request, files, self._feed, work)
            about = metadata.describe(
                request, self._feed and self._feed.plan, written, source_outline
            )
            flow.publish(request, staged, written, metadata.small_files(request, written, about))
        return True

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        request = self._running
        if request is None:  # TFDS's own `download_and_prepare` is calling.
            request = self.request(tfds.download.DownloadConfig())
            self.info = request.description.info
        request = dataclasses.replace(request, source=request.source or str(dl_manager.manual_dir))
        with parallel.Pool(request.workers) as pool:
            plan = flow.list_and_plan(request, Source(request.source, pool))
        self._feed = feed = generated.Feed(plan, request.workers)
        checksums.compare(
            plan.catalog.archives, request.published_archives, in_full=request.hash_archives
        )
        if request.description.label:
            adapter.set_class_names(request.description.label, list(plan.catalog.classes))
        return {split: self._generate_examples(feed, split) for split in plan.catalog.splits}

    def _generate_examples(self, feed: generated.Feed, split: str) -> Iterator[tuple[str, Example]]:
        """Yields each example with its key. The image is encoded bytes, and the label a number."""
        return feed.examples(split)
