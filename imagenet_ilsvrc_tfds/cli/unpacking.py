"""The command `unpack`."""

import argparse
import json

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.unpacking.flow import unpack

_HELP = """Make the folders that PyTorch's trainers expect, from a download or a built dataset.
    SOURCE OUT [flags]
    ~/Downloads /data/imagenet
    imagenet_ilsvrc/standard /scratch/imagenet"""


def add_commands(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "unpack", _unpack, _HELP)
    parser.add_argument("source", metavar="SOURCE", help="what to read; it is never written to")
    parser.add_argument("out", metavar="OUT", help="the folder to make")
    flags.add_options_of(unpack, parser)
    parser.add_argument("--json", action="store_true", help="print the result for a script")


def _unpack(args: argparse.Namespace) -> int:
    counts = unpack(args.source, args.out, data_dir=args.data_dir, **flags.given(unpack, args))
    folder = storage.absolute(args.out)
    if args.json:
        result = {"ok": True, "folder": folder, "images": counts, "warnings": args.warnings}
        print(json.dumps(result, indent=2))
    else:
        for name, count in counts.items():
            print(f"{folder}/{name}: {count:,} images")
    return 0
