"""The command `check`."""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builder_table import BUILDERS
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.checking import check, findings, findings_and_table
from imagenet_ilsvrc_tfds.cli import building, flags, suggestions, summary
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, counted, listing

# What would be left out or dropped has been shown already, as a warning.
_LISTS = {
    "unusable": "Unusable",
    "suspect": "Suspect, but would be kept",
    "repaired": "Would be repaired",
    "boxes_mended": "Boxes that would be mended",
}


def add_commands(commands: flags.Commands) -> None:
    text = """Say what a build would do, and check your copy. Writes no dataset.
        SOURCE [--for COMMAND] [flags]
        ~/imagenet --config standard --deep
        ~/pandas --for boxes
        ~/gestures --for folders --write-table gestures.csv"""
    parser = flags.add_command(commands, "check", _check, text)
    parser.set_defaults(parser=parser)
    parser.add_argument(
        "--for",
        dest="command",
        choices=BUILDERS,
        default="build",
        help="the command that would read the source (default: build); it takes that one's flags",
    )
    flags.add_options_of(check, parser, without=["workers"])  # A build has that one too.
    parser.add_argument("--strict", action="store_true", help="exit with 1 if there is a warning")
    building.add_arguments(parser, needs_name=False)
    configs = {name: type(each.PRESETS["default"]) for name, each in BUILDERS.items()}
    flags.add_config_options(parser, configs)


def _check(args: argparse.Namespace) -> int:
    presets = BUILDERS[args.command].PRESETS
    every = {name for each in BUILDERS.values() for name in each.PRESETS["default"].options()}
    foreign = sorted((every & vars(args).keys()) - presets["default"].options().keys())
    if foreign or args.config not in (None, *presets):
        flag = (foreign or ["config"])[0].replace("_", "-")
        raise OptionError(f"{args.command} has no --{flag}. Name the command with --for.")
    builder, download = building.builder_and_download(BUILDERS[args.command], args)
    request = builder.request(download)
    if args.write_table:
        return _write_table(request, args)
    with suggestions.printing_commands(args, is_built=builder.is_prepared()):
        try:
            found = findings(request, deep=args.deep, checksums=args.checksums)
        except DatasetError as error:
            if error.found and not args.json:
                print(*_overview(error.found), sep="\n")
            raise
    found["warnings"] = args.warnings
    print(json.dumps(found, indent=1) if args.json else _as_text(found, args.deep))
    if not found["ok"]:
        return 1
    if args.strict and args.warnings:
        print("error: --strict allows no warning.", file=sys.stderr)
        return 1
    return 0


def _write_table(request: Request, args: argparse.Namespace) -> int:
    """The table is what was asked for, so a source that stops fails only with --strict."""
    found = findings_and_table(request, args.write_table, deep=args.deep)
    found["warnings"] = args.warnings
    if args.json:
        print(json.dumps(found, indent=1))
    else:
        if "splits" in found:
            print(_as_text(found, args.deep))
        else:
            print(f"{found['error']}\nA build would stop.")
        invocation = suggestions.Invocation(args, is_built=False)
        print(
            f"Wrote {counted(found['table']['rows'], 'row')} to {args.write_table}. An image with "
            "no label, or with the split `none`, is left out. Correct the table, and then:\n"
            f"  {invocation.building_from(found['table']['path'])}"
        )
    return int(args.strict and bool(args.warnings or not found["ok"]))


def _overview(found: dict[str, Any]) -> Iterator[str]:
    yield f"Layout: {found['layout']}, {counted(found['classes'], 'class')}"
    if found["images"]:
        yield "Images:"
    for split, count in found["images"].items():
        yield f"  {split:<11}{count['found']:>9,} of ILSVRC's {count['official']:,}"


def _as_text(found: dict[str, Any], deep: bool) -> str:
    lines = [*_overview(found), "Planned splits:"]
    width = summary.column_width(found["splits"])
    for split, count in found["splits"].items():
        boxed = f", {count['with_box_file']:,} with a box file" if count["with_box_file"] else ""
        lines.append(f"  {split:<{width}}{count['images']:>9,}{boxed}")
    space = found["space"]
    free = "" if space["free"] is None else f", {storage.size_text(space['free'])} free"
    lines.append(
        f"Space: about {storage.size_text(space['needed'])} needed{free} in {space['data_dir']}"
    )
    for key, title in _LISTS.items():
        if notes := [f"{note['name']}: {note['reason']}" for note in found[key]]:
            lines.append(f"{title} ({len(notes):,}):\n{listing(notes)}")
    if agreement := (found["verdict"] or {}).get("summary"):
        lines.append(agreement)
    if not found["ok"]:
        if not found["unusable"]:  # Otherwise the error would only repeat that list.
            lines.append(found["error"])
        return "\n".join([*lines, "A build would fail."])
    warned = f", with {counted(len(found['warnings']), 'warning')}" if found["warnings"] else ""
    hint = "" if deep else " --deep decodes every image."
    return "\n".join([*lines, f"Ready to build{warned}.{hint}"])
