"""The commands that build, one for each builder."""

import argparse
import dataclasses
import functools
import json
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.checking import BUILDERS
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.engine.build import WRITERS
from imagenet_ilsvrc_tfds.engine.plan import READ_ORDERS
from imagenet_ilsvrc_tfds.errors import counted, in_short
from imagenet_ilsvrc_tfds.published import description, inventory, places
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, manifest
from imagenet_ilsvrc_tfds.stats.devices import DEVICES

_HELP = {
    "build": """Build imagenet_ilsvrc from an ImageNet download, or from a built dataset.
        SOURCE [flags]
        ~/imagenet --config standard
        ~/imagenet --config standard --name for_torch --file-format array_record""",
    "folders": """Build class_folders from images with one class each.
        SOURCE --name NAME [flags]
        ~/gestures --name gestures
        ~/food --name food --split train=meta/train.txt --split test=meta/test.txt""",
    "boxes": """Build labelled_boxes from images and their annotations.
        SOURCE --name NAME [flags]
        ~/pandas --name pandas --train-fraction 0.8""",
    "eval-set": """Build imagenet_eval from ImageNet-V2, -A, -R, -Sketch or the like.
        SOURCE --name NAME [flags]
        imagenet-r.tar --name r""",
}
_LABEL_ORDERS = {
    "devkit": "devkit order, which does not fit pretrained models (--config standard does)",
    "wnid": "sorted WNID order, as pretrained models expect",
}


def add_commands(commands: flags.Commands) -> None:
    for name, builder_class in BUILDERS.items():
        run = functools.partial(_build, builder_class)
        parser = flags.add_command(commands, name, run, _HELP[name])
        add_arguments(parser, needs_name=builder_class.OWN_IMAGES)
        flags.add_options(parser, {name: builder_class.PRESETS["default"]})


def add_arguments(parser: argparse.ArgumentParser, *, needs_name: bool) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="what to read; it is never written to")
    derived = "" if needs_name else " (default: the preset's, or one made of the options)"
    add("--name", required=needs_name, help=f"the dataset's name, for tfds.load{derived}")
    if not needs_name:
        flags.add_presets(parser, BUILDERS["build"].PRESETS)
    add("--overwrite", action="store_true", help="replace the dataset once the new one is whole")
    add("--wait", action="store_true", help="wait for another build of it, and use its result")
    add("--json", action="store_true", help="print the result for a script")
    running = parser.add_argument_group("how the build runs")
    flags.add_workers(running)
    add = running.add_argument
    add("--device", choices=DEVICES, default="auto", help="where the statistics are computed")
    add("--read-order", choices=READ_ORDERS, default="auto", help="sequential suits slow disks")
    add("--writer", choices=WRITERS, default="direct", help="stock is TFDS's own, slower one")
    add(
        "--beam-pipeline-options",
        "--beam_pipeline_options",
        metavar="KEY=VALUE,...",
        help="run on Apache Beam, as with `tfds build`",
    )
    add = parser.add_argument_group("the dataset's files").add_argument
    add("--file-format", choices=FILE_FORMATS, help="default: tfrecord; the other suits PyTorch")
    add("--num-shards", type=int, metavar="N", help="shards per split")
    add("--max-shard-size-mb", type=int, default=1024, metavar="N", help="default: 1024")
    add("--max-examples-per-split", type=int, metavar="N", help="build a small trial")


def request(builder_class: type[Builder], args: argparse.Namespace) -> tuple[Builder, Any]:
    """The builder and the `DownloadConfig` that the arguments ask for."""
    builder = builder_class(
        data_dir=args.data_dir,
        config=_config(builder_class, args),
        workers=args.workers,
        device=args.device,
        writer=args.writer,
        read_order=args.read_order,
        file_format=args.file_format,
        wait=args.wait,
    )
    modes = tfds.download.GenerateMode
    mode = modes.REUSE_CACHE_IF_EXISTS if args.overwrite else modes.REUSE_DATASET_IF_EXISTS
    return builder, tfds.download.DownloadConfig(
        manual_dir=args.source,
        download_mode=mode,
        num_shards=args.num_shards,
        max_shard_size=args.max_shard_size_mb << 20,
        max_examples_per_split=args.max_examples_per_split,
        beam_options=_beam_options(args.beam_pipeline_options),
    )


def _config(builder_class: type[Builder], args: argparse.Namespace) -> Config:
    """Without --config, a source that is one of our datasets gives the options to start from."""
    presets, chosen = builder_class.PRESETS, getattr(args, "config", None)
    source = places.source_path(args.source, places.root(args.data_dir))
    stored = None if builder_class.OWN_IMAGES else _source_dataset(source)
    if not stored or stored.builder_name != builder_class.name:
        return flags.config_from(args, presets[chosen or "default"], presets)
    name = stored.name.partition("/")[2]
    options = {} if chosen else stored.metadata["options"]
    wnids = options.get("label_order") == "wnid"
    preset = presets.get(
        chosen or name.partition("-")[0], presets["standard" if wnids else "default"]
    )
    config = flags.config_from(args, preset, presets, options)
    if config.name == name and not args.name and args.file_format:
        return dataclasses.replace(config, name=f"{name}-{args.file_format}")
    return config


def _source_dataset(source: str) -> Dataset | None:
    """The dataset of ours in this folder or its version folder, if there is one."""
    for folder in source, f"{source}/{manifest.FORMAT_VERSION}":
        if all(map(places.Place(folder).has, [manifest.FILE_NAME, description.INFO])):
            return Dataset(folder, may_be_alias=True)
    return None


def _build(builder_class: type[Builder], args: argparse.Namespace) -> int:
    builder, download = request(builder_class, args)
    builder.download_and_prepare(download_config=download, compare_source=True)
    if args.json:
        item = inventory.describe(builder.data_dir, None)
        result = {"ok": True, **dataclasses.asdict(item), "warnings": args.warnings}
        print(json.dumps(result, indent=2))
    else:
        _print_summary(
            Dataset(builder.data_dir), str(builder.data_dir_root) if args.data_dir else None
        )
    return 0


def _beam_options(text: str | None) -> Any:
    if not text:
        return None
    from apache_beam.options.pipeline_options import PipelineOptions

    return PipelineOptions([f"--{option.strip().lstrip('-')}" for option in text.split(",")])


def _split_summary(dataset: Dataset, split: str) -> str:
    """For the user's own images, it has what would show a mistake."""
    about, size = dataset.metadata, dataset.sizes[split]
    if "origins" not in about:
        return f"{size:,}"
    labels = about["class_counts"][split]
    counts = {"image": size, "class": sum(map(bool, labels))}
    if dataset.has_boxes:
        counts |= {"box": sum(labels), "negative": about.get("negatives", {}).get(split, 0)}
    text = ", ".join(counted(number, noun) for noun, number in counts.items())
    return f"{text}; from {about['origins'].get(split, 'the source')}"


def _print_summary(dataset: Dataset, data_dir: str | None) -> None:
    about = dataset.metadata
    print(f"{dataset.name} is in {dataset.folder}")
    for split in dataset.sizes:
        print(f"  {split:<11}{_split_summary(dataset, split)}")
    if "rgb_mean" in about:
        print("  rgb_mean  ", "  ".join(f"{c} {mean:.3f}" for c, mean in about["rgb_mean"].items()))
    options, names = about["options"], dataset.class_names
    order = _LABEL_ORDERS.get(options.get("label_order", ""))
    if order and options.get("classes"):
        order = f"{order.partition(',')[0]}, renumbered from 0"
    which = f" in {order}" if order else f": {in_short(names, 8)}"
    print(f"  labels     {len(names):,}{which}")
    if "origins" in about:
        print(f"             from {about['origins']['labels']}")
    if summary := about.get("verdict", {}).get("summary"):
        print(summary)
    function = "load" if dataset.manifest.file_format == "tfrecord" else "data_source"
    place = f", data_dir={data_dir!r}" if data_dir else ""
    print(f"Load it with:\n  tfds.{function}({dataset.name!r}{place})")
