"""The commands that build, one for each builder."""

import argparse
import dataclasses
import functools
import json
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.builder_table import BUILDERS
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.image_latents import ImageLatents, LatentsConfig
from imagenet_ilsvrc_tfds.cli import flags, suggestions, summary
from imagenet_ilsvrc_tfds.options import declared
from imagenet_ilsvrc_tfds.published import inventory, places
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import file_names, manifest

USUAL_SHARD_MB = 1024
_HELP = {
    "build": """Build imagenet_ilsvrc from an ImageNet download, or from a built dataset.
        SOURCE [flags]
        ~/imagenet --config standard
        ~/imagenet --config standard --name small --resize 256""",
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
    "latents": """Build image_latents, for a diffusion trainer, from a built dataset.
        DATASET --recipe {edm2,repa} --size S --name NAME [flags]
        imagenet_ilsvrc/standard --recipe repa --size 256 --name repa256 --mirror""",
}


def add_commands(commands: flags.Commands) -> None:
    for name, builder_class in BUILDERS.items():
        run = functools.partial(_build, builder_class)
        parser = flags.add_command(commands, name, run, _HELP[name])
        parser.set_defaults(parser=parser)
        add_arguments(parser, needs_name=len(builder_class.PRESETS) == 1)
        flags.add_config_options(parser, {name: type(builder_class.PRESETS["default"])})

    parser = flags.add_command(commands, "latents", _build_latents, _HELP["latents"])
    parser.add_argument("--name", required=True, help="the dataset's name, for tfds.load")
    _add_how(parser, has_other_writers=False)
    flags.add_config_options(parser, {"latents": LatentsConfig})


def add_arguments(parser: argparse.ArgumentParser, *, needs_name: bool) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="what to read; it is never written to")
    derived = "" if needs_name else " (default: the preset's, or one made of the options)"
    add("--name", required=needs_name, help=f"the dataset's name, for tfds.load{derived}")
    if not needs_name:
        presets = BUILDERS["build"].PRESETS
        each = " ".join(f"{name}: {preset.description}" for name, preset in presets.items())
        add("--config", choices=presets, help=f"the preset to start from. {each}")
    _add_how(parser, has_other_writers=True)


def _add_how(parser: argparse.ArgumentParser, *, has_other_writers: bool) -> None:
    add = parser.add_argument
    add("--overwrite", action="store_true", help="replace the dataset once the new one is whole")
    add("--json", action="store_true", help="print the result for a script")
    running = parser.add_argument_group("how the build runs")
    if has_other_writers:
        flags.add_options_of(Builder.__init__, running)
        running.add_argument(
            "--beam-pipeline-options",
            "--beam_pipeline_options",
            metavar="KEY=VALUE,...",
            help="run on Apache Beam, as with `tfds build`",
        )
    else:
        flags.add_options_of(Builder.__init__, running, without=["writer", "read_order"])
        parser.set_defaults(beam_pipeline_options=None)
    add = parser.add_argument_group("the dataset's files").add_argument
    add("--num-shards", type=int, metavar="N", help="shards per split")
    add(
        "--max-shard-size-mb",
        type=int,
        default=USUAL_SHARD_MB,
        metavar="N",
        help="default: %(default)s",
    )
    add("--max-examples-per-split", type=int, metavar="N", help="build a small trial")


def builder_and_download(
    builder_class: type[Builder], args: argparse.Namespace
) -> tuple[Builder, Any]:
    """The builder and the `DownloadConfig` that the arguments ask for."""
    settings = flags.given(Builder.__init__, args)
    builder = builder_class(data_dir=args.data_dir, config=_config(builder_class, args), **settings)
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
    stored = _source_dataset(source) if builder_class is BUILDERS["build"] else None
    if not stored or stored.builder_name != builder_class.name:
        return _with_flags(builder_class, presets[chosen or "default"], {}, args)

    name = stored.name.partition("/")[2]
    inherited = {} if chosen else stored.metadata["options"]
    nearest = "standard" if inherited.get("label_order") == "wnid" else "default"
    preset = presets.get(chosen or name.partition("-")[0], presets[nearest])
    config = _with_flags(builder_class, preset, inherited, args)
    if config.name == name and not args.name and args.file_format:
        return config.renamed(f"{name}-{args.file_format}")
    return config


def _with_flags(
    builder_class: type[Builder],
    preset: Config,
    inherited: dict[str, Any],
    args: argparse.Namespace,
) -> Config:
    """The preset with the given flags. Other options than a preset's get a name of their own."""
    values = inherited | vars(args)
    given = {each.name: values[each.name] for each in declared(type(preset)) if each.name in values}
    config, trial = dataclasses.replace(preset, **given), args.max_examples_per_split
    if args.name is not None:
        return config.renamed(args.name)
    for name, other in builder_class.PRESETS.items():
        if not trial and other.options() == config.options():
            return config.renamed(name)
    return config.renamed(config.derived_name(preset, trial))


def _source_dataset(source: str) -> Dataset | None:
    """The dataset of ours in this folder or its version folder, if there is one."""
    for folder in source, f"{source}/{manifest.FORMAT_VERSION}":
        if all(map(places.Place(folder).has, [file_names.MANIFEST, file_names.INFO])):
            return Dataset(folder, may_be_alias=True)
    return None


def _build(builder_class: type[Builder], args: argparse.Namespace) -> int:
    builder, download = builder_and_download(builder_class, args)
    with suggestions.printing_commands(args, is_built=builder.is_prepared()):
        builder.download_and_prepare(download_config=download, compare_source=True)
    if args.json:
        item = inventory.describe(builder.data_dir, None)
        result = {"ok": True, **dataclasses.asdict(item), "warnings": args.warnings}
        print(json.dumps(result, indent=2))
    else:
        data_dir = str(builder.data_dir_root) if args.data_dir else None
        summary.show(Dataset(builder.data_dir), data_dir)
    return 0


def _build_latents(args: argparse.Namespace) -> int:
    args.source = places.find(args.dataset, args.data_dir).folder
    return _build(ImageLatents, args)


def _beam_options(text: str | None) -> Any:
    if not text:
        return None
    from apache_beam.options.pipeline_options import PipelineOptions

    return PipelineOptions([f"--{option.strip().lstrip('-')}" for option in text.split(",")])
