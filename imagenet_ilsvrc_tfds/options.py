"""An option is declared once, where it is a parameter or a field:

    quality: Annotated[int, Option("JPEG quality of shrunk images", within=(1, 100))] = 90

That gives its type, its default, its check, and the flag `--quality` with its help.
"""

import dataclasses
import functools
import inspect
import math
import numbers
import types
import typing
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, NamedTuple, ParamSpec, TypeVar

from imagenet_ilsvrc_tfds.errors import OptionError

P = ParamSpec("P")
R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class Option:
    help: str
    choices: Collection[str] | None = None
    within: tuple[float, float] = (0, math.inf)  # For a number.
    # The rest is for the command line.
    metavar: str | None = None
    flags: tuple[str, ...] = ()  # Its spellings, if they do not follow from its name.
    parse: Callable[[str], Any] | None = None
    required: bool = False  # The flag must be given, although the field has a default.
    several: bool = False  # One flag takes several values.
    repeatable: bool = False  # Given again, the flag adds to its value.


class Declared(NamedTuple):
    """An option, with what its parameter or field says of it."""

    name: str
    kind: type  # bool, int, float or str. One that takes several forms is `object`.
    default: Any
    option: Option

    def checked(self, value: Any) -> Any:
        """The value as its kind. The owner of an option of several forms checks that itself."""
        if (value is None and self.default is None) or self.kind is object:
            return value
        if expected := self._unmet_by(value):
            raise OptionError(f"{self.name} is {value!r}; expected {expected}.")
        return self.kind(value)

    def _unmet_by(self, value: Any) -> str | None:
        if choices := self.option.choices:
            return None if value in tuple(choices) else f"one of {', '.join(choices)}"
        if self.kind is bool:
            return None if isinstance(value, bool) else "True or False"
        if self.kind is str:
            return None if isinstance(value, str) else "text"
        low, high = self.option.within
        is_number = isinstance(value, numbers.Integral if self.kind is int else numbers.Real)
        if is_number and not isinstance(value, bool) and low <= value <= high and value != math.inf:
            return None
        expected = "a whole number" if self.kind is int else "a number"
        if low > -math.inf:
            expected += f" from {low}"
        if high < math.inf:
            expected += f" to {high}"
        return expected


def declared(function: Callable[..., Any]) -> tuple[Declared, ...]:
    """The options among the parameters of a function, or the fields of a dataclass."""
    found = []
    for name, parameter in inspect.signature(function).parameters.items():
        if typing.get_origin(parameter.annotation) is Annotated:
            hint, option = typing.get_args(parameter.annotation)
            if typing.get_origin(hint) is Literal:
                hint, option = str, dataclasses.replace(option, choices=typing.get_args(hint))
            found.append(Declared(name, _kind(hint), parameter.default, option))
    return tuple(found)


def _kind(hint: Any) -> type:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    forms = set(typing.get_args(hint)) - {types.NoneType} if is_union else {hint}
    return next((kind for kind in (bool, int, float, str) if forms == {kind}), object)


def checks_options(function: Callable[P, R]) -> Callable[P, R]:
    """Makes a function check the options that it is given, before it does any work."""

    @functools.wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> R:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        for each in declared(function):
            # A switch may be any value that is true or false, as elsewhere in Python.
            if each.name in given and each.kind is not bool:
                each.checked(given[each.name])
        return function(*args, **kwargs)

    return checking


Workers = Annotated[int | None, Option("processes (default: all cores)", within=(1, math.inf))]
