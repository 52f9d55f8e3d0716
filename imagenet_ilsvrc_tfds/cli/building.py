"""The commands `build`, `folders` and `boxes`."""

import argparse
import functools
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import WRITERS, Builder
from imagenet_ilsvrc_tfds.builders.class_folders.builder import ClassFolders
from imagenet_ilsvrc_tfds.builders.labelled_boxes.builder import LabelledBoxes
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import ImagenetIlsvrc
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.stats.devices import DEVICES

_BUILDERS: dict[str, tuple[type[Builder], str]] = {
    "build": (ImagenetIlsvrc, "Build imagenet_ilsvrc from an ImageNet download."),
    "folders": (ClassFolders, "Build class_folders from one folder of images per class."),
    "boxes": (LabelledBoxes, "Build labelled_boxes from images and their annotations."),
}
_LABEL_ORDERS = {
    "devkit": "devkit order, which does not fit pretrained models (--config standard does)",
    "wnid": "sorted WNID order, as pretrained models expect",
}


def add_commands(commands: flags.Commands) -> None:
    for name, (builder_class, about) in _BUILDERS.items():
        parser = flags.add_command(commands, name, about, functools.partial(_build, builder_class))
        add = parser.add_argument
        add("source", metavar="SOURCE", help="what to read; it is never written to")
        if builder_class.OWN_IMAGES:
            add("--name", required=True, help="the dataset's name, for tfds.load")
            parser.set_defaults(config="default")
        else:
            add(
                "--name",
                help="the config's name (default: the preset's, or one made of the options)",
            )
            flags.add_presets(parser, builder_class.PRESETS)
        add(
            "--overwrite", action="store_true", help="replace the dataset once the new one is whole"
        )
        flags.add_workers(parser)
        add("--device", choices=DEVICES, default="auto", help="where the statistics are computed")
        add("--file-format", choices=FILE_FORMATS, help="default: tfrecord")
        add("--num-shards", type=int, metavar="N", help="shards per split")
        add("--max-shard-size-mb", type=int, default=1024, metavar="N", help="default: 1024")
        add("--max-examples-per-split", type=int, metavar="N", help="build a small trial")
        add("--writer", choices=WRITERS, default="direct", help="stock is TFDS's own, slower one")
        add(
            "--beam-pipeline-options",
            "--beam_pipeline_options",
            metavar="KEY=VALUE,...",
            help="run on Apache Beam, as with `tfds build`",
        )
        flags.add_options(parser, type(builder_class.PRESETS["default"]))


def _build(builder_class: type[Builder], args: argparse.Namespace) -> int:
    presets = builder_class.PRESETS
    builder = builder_class(
        data_dir=args.data_dir,
        config=flags.config_from(args, presets[args.config], presets),
        workers=args.workers,
        device=args.device,
        writer=args.writer,
        file_format=args.file_format,
    )
    modes = tfds.download.GenerateMode
    config = tfds.download.DownloadConfig(
        manual_dir=args.source,
        download_mode=modes.REUSE_CACHE_IF_EXISTS
        if args.overwrite
        else modes.REUSE_DATASET_IF_EXISTS,
        num_shards=args.num_shards,
        max_shard_size=args.max_shard_size_mb << 20,
        max_examples_per_split=args.max_examples_per_split,
        beam_options=_beam_options(args.beam_pipeline_options),
    )
    builder.download_and_prepare(download_config=config, compare_source=True)
    _print_summary(Dataset(builder), str(builder.data_dir_root) if args.data_dir else None)
    return 0


def _beam_options(text: str | None) -> Any:
    if not text:
        return None
    from apache_beam.options.pipeline_options import PipelineOptions

    return PipelineOptions([f"--{option.strip().lstrip('-')}" for option in text.split(",")])


def _print_summary(dataset: Dataset, data_dir: str | None) -> None:
    about = dataset.metadata
    print(f"{dataset.name} is in {dataset.folder}")
    for split, size in dataset.sizes.items():
        print(f"  {split:<11}{size:,}")
    if "rgb_mean" in about:
        print("  rgb_mean  ", "  ".join(f"{c} {mean:.3f}" for c, mean in about["rgb_mean"].items()))
    options, names = about["options"], dataset.class_names
    order = _LABEL_ORDERS.get(options.get("label_order", ""))
    if order and options["classes"]:
        order = f"{order.partition(',')[0]}, renumbered from 0"
    listed = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
    print(
        f"  labels     {len(names):,} in {order}"
        if order
        else f"  labels     {len(names):,}: {listed}"
    )
    function = "load" if dataset.manifest.file_format == "tfrecord" else "data_source"
    place = f", data_dir={data_dir!r}" if data_dir else ""
    print(f"Load it with:\n  tfds.{function}({dataset.name!r}{place})")
