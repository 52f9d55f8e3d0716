"""Turns the readings of an ambiguous source into commands, with the user's own flags."""

import argparse
import contextlib
import itertools
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, flag_words

_NO_FLAGS = ("run", "parser", "source", "command", "warnings", "write_table")
# A table that says all takes the place of these.
_IN_THE_TABLE = ("labels", "label_column", "class_folders", "split", "splits", "accept")


@contextlib.contextmanager
def printing_commands(args: argparse.Namespace, *, is_built: bool) -> Iterator[None]:
    """`args.parser` must be the command's parser, which knows its name and its defaults."""
    try:
        yield
    except AmbiguousSource as doubt:
        raise Invocation(args, is_built=is_built).stop(doubt) from None


class Invocation:
    """The command that is running: `folders`, `boxes`, or `check` for one of those."""

    def __init__(self, args: argparse.Namespace, *, is_built: bool) -> None:
        self._source = args.source
        self._is_check = "command" in args
        self._builder = args.command if self._is_check else args.parser.prog.split()[-1]
        self._flags = {}
        for name, value in vars(args).items():
            if name not in _NO_FLAGS and value != args.parser.get_default(name):
                self._flags[name] = value
        self._adds_overwrite = is_built and not args.overwrite
        if self._adds_overwrite:  # With other options, the name could not be used otherwise.
            self._flags["overwrite"] = True

    def again(self, changes: Mapping[str, Any]) -> str:
        return self._line(self._flags | dict(changes), is_check=self._is_check)

    def writing_table(self) -> str:
        """Into the current folder, under a name that is free and is not read unasked."""
        name = re.sub(r"\W+", "-", posixpath.basename(os.path.abspath(self._source))).strip("-")
        numbers = itertools.chain([""], map(str, itertools.count(2)))
        files = (f"{name or 'source'}-table{number}.csv" for number in numbers)
        file = next(itertools.filterfalse(os.path.lexists, files))
        return self._line(self._flags | {"write_table": file}, is_check=True)

    def building_from(self, table: str) -> str:
        flags = {"name": "mine"}
        for name, value in self._flags.items():
            if name not in (*_IN_THE_TABLE, "deep", "checksums", "strict", "config"):
                flags[name] = value
        return self._line(flags | {"labels": table}, is_check=False)

    def _line(self, flags: Mapping[str, Any], *, is_check: bool) -> str:
        source = f"./{self._source}" if self._source.startswith("-") else self._source
        words = ["check", source, "--for", self._builder] if is_check else [self._builder, source]
        for name, value in flags.items():
            words += flag_words(name, value)
        return shlex.join(["imagenet-ilsvrc", *words])

    def stop(self, doubt: AmbiguousSource) -> DatasetError:
        message = doubt.message(self.again)
        if self._builder == "folders":
            start = "Or" if doubt.readings else "You can"
            message += (
                f"\n\n{start} write our reading as a table, correct it, and give it to --labels:\n"
                f"  {self.writing_table()}"
            )
        if self._adds_overwrite:
            message += "\n\nA dataset of this name is built already. --overwrite replaces it."
        error = DatasetError(message)
        readings = []
        for meaning, options in doubt.readings:
            readings.append({"if": meaning, "options": options, "command": self.again(options)})
        error.found = {"readings": readings}
        return error
