"""Makes a flag of each option that a function or a config declares (options.py)."""

import argparse
import collections
import inspect
import logging
from collections.abc import Callable, Container, Mapping
from typing import Any, TypeAlias

from imagenet_ilsvrc_tfds.options import Declared, declared

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

log = logging.getLogger(__name__)

_METAVARS: dict[type, str] = {int: "N", float: "X", str: "NAME", object: "FILE"}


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


def add_options_of(
    function: Callable[..., Any], parser: argparse._ActionsContainer, without: Container[str] = ()
) -> None:
    """A flag for each option of a function. A switch is off unless it is given."""
    for each in declared(function):
        if each.name in without:
            continue
        if each.kind is bool:
            _add(parser, each, action="store_true")
        elif each.default is inspect.Parameter.empty:
            _add(parser, each, required=True)
        else:
            _add(parser, each, default=each.default)


def given(function: Callable[..., Any], args: argparse.Namespace) -> dict[str, Any]:
    """The values of the function's options, as far as the arguments have them."""
    return {each.name: getattr(args, each.name) for each in declared(function) if each.name in args}


def add_config_options(parser: argparse.ArgumentParser, configs: Mapping[str, type]) -> None:
    """`configs` are by command. A flag that is not given is absent, so that a preset can decide."""
    options: dict[str, Declared] = {}
    commands = collections.defaultdict(list)
    for command, config in configs.items():
        for each in declared(config):
            options.setdefault(each.name, each)
            commands[each.name].append(command)
    groups = {}
    for users in dict.fromkeys(map(", ".join, commands.values())):
        groups[users] = parser.add_argument_group(f"options that change the dataset ({users})")
    for name, each in sorted(options.items()):
        switch = {"action": argparse.BooleanOptionalAction} if each.kind is bool else {}
        _add(groups[", ".join(commands[name])], each, default=argparse.SUPPRESS, **switch)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add(parser: argparse._ActionsContainer, each: Declared, **details: Any) -> None:
    option, about = each.option, each.option.help
    if each.kind is not bool:
        details["type"] = str if each.kind is object else each.kind
        if option.parse:
            details["type"] = _reporting(option.parse)
        details["choices"], details["nargs"] = option.choices, "+" if option.several else None
        if not option.choices:
            details["metavar"] = option.metavar or _METAVARS[each.kind]
    if option.required:
        details["required"] = True
    if option.repeatable:
        details["action"] = "extend" if option.several else "append"
    if (
        each.default not in (None, False, inspect.Parameter.empty)
        and details.get("action") != "store_true"
    ):
        about += f" (default: {each.default})"
    parser.add_argument(
        *option.flags or [flag_of(each.name)], dest=each.name, help=about, **details
    )


def _reporting(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse shows an error's own message only for its own kind of error."""

    def parsed(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed
