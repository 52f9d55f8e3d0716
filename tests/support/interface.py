"""Prints the public names, their arguments and the flags of the package that it can import.

tests/formats has its output for each release.
"""

import argparse
import dataclasses
import inspect
import json
from unittest import mock

import imagenet_ilsvrc_tfds as package
from imagenet_ilsvrc_tfds.cli.main import main


def arguments(function):
    return {
        name: {
            "kind": p.kind.name,
            **({} if p.default is p.empty else {"default": repr(p.default)}),
        }
        for name, p in inspect.signature(function).parameters.items()
    }


def names():
    found = {}
    for name in package.__all__:
        value = getattr(package, name)
        if not isinstance(value, type) or dataclasses.is_dataclass(value):
            found[name] = arguments(value)
        elif issubclass(value, Exception):
            found[name] = {}
        else:
            found[name] = arguments(value.__init__)
        if hasattr(value, "download_and_prepare"):
            found[f"{name}.download_and_prepare"] = arguments(value.download_and_prepare)
    return found


def flags():
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        parse.return_value = argparse.Namespace(run=lambda _: 0)
        main([])
    (commands,) = parse.call_args.args[0]._subparsers._group_actions
    return {
        command: {
            flag: {
                "nargs": action.nargs,
                "required": action.required,
                "default": repr(action.default),
                "choices": action.choices and list(action.choices),
            }
            for action in parser._actions
            for flag in action.option_strings or [action.metavar]
        }
        for command, parser in commands.choices.items()
    }


if __name__ == "__main__":
    print(json.dumps({"names": names(), "flags": flags()}))
