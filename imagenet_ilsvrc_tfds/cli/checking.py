"""The command `check`."""

import argparse
import json
from typing import Any

from imagenet_ilsvrc_tfds.checking import BUILDERS, findings
from imagenet_ilsvrc_tfds.cli import building, flags
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files import storage

_LISTS = {
    "unusable": "Unusable",
    "suspect": "Suspect, but would be kept",
    "repaired": "Would be repaired",
    "left_out": "Would be left out",
    "boxes_mended": "Boxes that would be mended",
    "boxes_dropped": "Boxes that would be dropped",
}


def add_commands(commands: flags.Commands) -> None:
    about = "Say what a build would do. Writes nothing."
    parser = flags.add_command(commands, "check", about, _check)
    parser.add_argument(
        "--for",
        dest="command",
        choices=BUILDERS,
        default="build",
        help="the command that would read the source (default: build); it takes that one's flags",
    )
    building.add_arguments(parser, needs_name=False)
    flags.add_presets(parser, BUILDERS["build"].PRESETS)
    parser.add_argument("--deep", action="store_true", help="decode every image")
    parser.add_argument("--checksums", action="store_true", help="hash the 2012 tars in full")
    flags.add_options(parser, *(type(builder.PRESETS["default"]) for builder in BUILDERS.values()))


def _check(args: argparse.Namespace) -> int:
    presets = BUILDERS[args.command].PRESETS
    every = {name for each in BUILDERS.values() for name in each.PRESETS["default"].options()}
    foreign = sorted((every & vars(args).keys()) - presets["default"].options().keys())
    if foreign or args.config not in (None, *presets):
        flag = (foreign or ["config"])[0].replace("_", "-")
        raise OptionError(f"{args.command} has no --{flag}. Name the command with --for.")
    builder, download = building.request(BUILDERS[args.command], args)
    found = findings(builder, download, deep=args.deep, checksums=args.checksums)
    print(json.dumps(found, indent=1) if args.json else _as_text(found, args.deep))
    return 0 if found["ok"] else 1


def _as_text(found: dict[str, Any], deep: bool) -> str:
    lines = [f"Layout: {found['layout']}, {found['classes']:,} classes"]
    lines += ["Images:"] if found["images"] else []
    for split, count in found["images"].items():
        lines.append(f"  {split:<11}{count['found']:>9,} of ILSVRC's {count['official']:,}")
    lines.append("Planned splits:")
    for split, count in found["splits"].items():
        boxed = f", {count['with_box_file']:,} with a box file" if count["with_box_file"] else ""
        lines.append(f"  {split:<11}{count['images']:>9,}{boxed}")
    space = found["space"]
    free = "" if space["free"] is None else f", {storage.size_text(space['free'])} free"
    lines.append(
        f"Space: about {storage.size_text(space['needed'])} needed{free} in {space['data_dir']}"
    )
    for key, title in _LISTS.items():
        if found[key]:
            lines.append(f"{title} ({len(found[key]):,}):")
            lines += [f"  {note['name']}: {note['reason']}" for note in found[key]]
    if not found["ok"]:
        lines.append("A build would fail.")
    else:
        lines.append(
            "Ready to build." + ("" if deep else " No image was read; --deep decodes them all.")
        )
    return "\n".join(lines)
