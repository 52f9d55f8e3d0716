"""The command `check`."""

import argparse
import json
from typing import Any

from imagenet_ilsvrc_tfds.builders.ilsvrc.config import PRESETS, IlsvrcConfig
from imagenet_ilsvrc_tfds.checking import check
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage

_LISTS = {
    "unusable": "Unusable",
    "repaired": "Would be repaired",
    "left_out": "Would be left out",
    "boxes_mended": "Boxes that would be mended",
    "boxes_dropped": "Boxes that would be dropped",
}


def add_commands(commands: flags.Commands) -> None:
    about = "Say what a build of an ImageNet download would do. Writes nothing."
    parser = flags.add_command(commands, "check", about, _check)
    parser.add_argument("source", metavar="SOURCE")
    flags.add_presets(parser, PRESETS)
    parser.add_argument("--deep", action="store_true", help="decode every image")
    parser.add_argument("--checksums", action="store_true", help="hash the 2012 tars in full")
    parser.add_argument("--json", action="store_true", help="print the findings for a script")
    flags.add_workers(parser)
    flags.add_options(parser, IlsvrcConfig)


def _check(args: argparse.Namespace) -> int:
    try:
        findings = check(
            args.source,
            config=flags.config_from(args, PRESETS[args.config], PRESETS),
            data_dir=args.data_dir,
            deep=args.deep,
            checksums=args.checksums,
            workers=args.workers,
        )
    except (DatasetError, OSError) as error:
        if args.json:
            print(json.dumps({"ok": False, "error": str(error)}, indent=1))
        raise
    print(json.dumps(findings, indent=1) if args.json else _as_text(findings, args.deep))
    return 0 if findings["ok"] else 1


def _as_text(findings: dict[str, Any], deep: bool) -> str:
    lines = [f"Layout: {findings['layout']}, {findings['classes']:,} classes", "Images:"]
    for split, count in findings["images"].items():
        lines.append(f"  {split:<11}{count['found']:>9,} of ILSVRC's {count['official']:,}")
    lines.append("Planned splits:")
    for split, count in findings["splits"].items():
        lines.append(
            f"  {split:<11}{count['images']:>9,}, {count['with_box_file']:,} with a box file"
        )
    space = findings["space"]
    free = "" if space["free"] is None else f", {storage.size_text(space['free'])} free"
    lines.append(
        f"Space: about {storage.size_text(space['needed'])} needed{free} in {space['data_dir']}"
    )
    for key, title in _LISTS.items():
        if findings[key]:
            lines.append(f"{title} ({len(findings[key]):,}):")
            lines += [f"  {note['name']}: {note['reason']}" for note in findings[key]]
    if not findings["ok"]:
        lines.append("A build would fail.")
    else:
        lines.append(
            "Ready to build." + ("" if deep else " No image was read; --deep decodes them all.")
        )
    return "\n".join(lines)
