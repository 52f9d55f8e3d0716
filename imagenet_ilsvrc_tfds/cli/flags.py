"""Flags that several commands have, and a flag for each field of a config."""

import argparse
import collections
import dataclasses
import hashlib
import inspect
import json
import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from imagenet_ilsvrc_tfds.builders.config import Config

C = TypeVar("C", bound=Config)
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_METAVARS: dict[object, str] = {int: "N", float: "X", object: "FILE"}
_METAVARS |= {"like": "DATASET", "label_column": "COLUMN", "split": "NAME=PATH"}
# Given again, these add to their value.
REPEATABLE = ("split", "labels", "ignore")

log = logging.getLogger(__name__)


class _Store(argparse.Action):
    """A flag that is given again with another value: refused for files and lists, else reported."""

    _given_in: argparse.Namespace | None = None

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        first = getattr(args, self.dest) if self._given_in is args else value
        self._given_in = args
        if first != value and (self.nargs or self.metavar == "FILE"):
            parser.error(f"{flag} is given twice, as {first} and as {value}. Give it once.")
        if first != value:
            log.warning("%s is given twice, so %s is used and not %s.", flag, value, first)
        setattr(args, self.dest, value)


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int], text: str
) -> argparse.ArgumentParser:
    """The lines of `text` say what the command does, then its arguments, and then examples."""
    about, arguments, *examples = inspect.cleandoc(text).splitlines()
    lines = [f"%(prog)s {arguments}", "", "examples:", *(f"  %(prog)s {e}" for e in examples)]
    # No abbreviations: a flag added later would break the scripts that use them.
    parser = commands.add_parser(
        name, help=about, description=about, usage="\n".join(lines), allow_abbrev=False
    )
    parser.register("action", None, _Store)
    parser.set_defaults(run=run)
    where = "TFDS's folder of datasets (default: $TFDS_DATA_DIR, or ~/tensorflow_datasets)"
    parser.add_argument("--data-dir", "--data_dir", metavar="FOLDER", help=where)
    if arguments.startswith("DATASET"):
        parser.add_argument("dataset", metavar="DATASET", help="a TFDS name, or a version folder")
    return parser


def add_workers(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: all cores)")


def add_presets(parser: argparse.ArgumentParser, presets: Mapping[str, Config]) -> None:
    each = " ".join(f"{name}: {preset.description}" for name, preset in presets.items())
    parser.add_argument("--config", choices=presets, help=f"the preset to start from. {each}")


def add_options(parser: argparse.ArgumentParser, configs: Mapping[str, Config]) -> None:
    """A flag for each option, in sorted order, grouped by the commands that have it."""
    fields: dict[str, dataclasses.Field[Any]] = {}
    users = collections.defaultdict(list)
    for command, config in configs.items():
        for field in config.option_fields():
            fields.setdefault(field.name, field)
            users[field.name].append(command)
    groups = {
        commands: parser.add_argument_group(f"options that change the dataset ({commands})")
        for commands in dict.fromkeys(map(", ".join, users.values()))
    }
    for _, field in sorted(fields.items()):
        group = groups[", ".join(users[field.name])]
        kind, about = field.metadata["kind"], field.metadata["about"]
        details: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if kind is not bool:
            details = {key: field.metadata[key] for key in ("choices", "nargs")}
            details["type"] = str if kind is object else kind
            if not details["choices"]:
                details["metavar"] = _METAVARS.get(field.name) or _METAVARS.get(kind, "NAME")
        if field.name in REPEATABLE:
            details["action"] = "extend" if details["nargs"] else "append"
        shown = f" (default: {field.default})" if field.default else ""
        flag = "--" + field.name.replace("_", "-")
        group.add_argument(flag, default=argparse.SUPPRESS, help=about + shown, **details)


def config_from(
    args: argparse.Namespace,
    preset: C,
    presets: Mapping[str, Config],
    inherited: Mapping[str, Any] | None = None,
) -> C:
    """The preset with the given flags. Other options than a preset's get a name of their own."""
    values = {**(inherited or {}), **vars(args)}
    given = {f.name: values[f.name] for f in preset.option_fields() if f.name in values}
    config = dataclasses.replace(preset, **given, name="unnamed", description=None)
    trial = getattr(args, "max_examples_per_split", None)
    same = [name for name, other in presets.items() if other.options() == config.options()]
    if args.name is not None or (same and not trial):
        return dataclasses.replace(config, name=same[0] if args.name is None else args.name)
    # Only what differs is hashed, so that an option added later renames nothing.
    changed = {k: value for k, value in config.options().items() if value != preset.options()[k]}
    digest = hashlib.sha256(json.dumps([changed, trial], sort_keys=True).encode()).hexdigest()
    return dataclasses.replace(config, name=f"{preset.name}-{digest[:8]}")
