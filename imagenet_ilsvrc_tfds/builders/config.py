"""A TFDS config is a source's options with a name."""

import copy
import dataclasses
import hashlib
import json
import re
from typing import Any, Self

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.sources.options import Options

_OF_TFDS = {field.name for field in dataclasses.fields(tfds.core.BuilderConfig)}


@dataclasses.dataclass(eq=False, kw_only=True)
class Config(Options, tfds.core.BuilderConfig):
    name: str
    description: str | None = None

    def __post_init__(self) -> None:
        _check_name(self.name)
        if self.version is not None:
            raise OptionError("A version names the stored format. Give a new name instead.")
        super().__post_init__()

    def options(self) -> dict[str, Any]:
        """The plain fields that a subclass adds are stored too."""
        stored = super().options()
        for field in dataclasses.fields(self):
            if field.name not in stored and field.name not in _OF_TFDS:
                stored[field.name] = json.loads(json.dumps(getattr(self, field.name), default=str))
        return stored

    def renamed(self, name: str) -> Self:
        _check_name(name)
        config = copy.copy(self)
        config.name, config.description = name, None
        return config

    def derived_name(self, preset: "Config", most_examples: int | None) -> str:
        """Such as `standard-1a2b3c4d`. Only differences count, so a new option renames nothing."""
        usual = preset.options()
        changed = {name: value for name, value in self.options().items() if value != usual[name]}
        digest = hashlib.sha256(json.dumps([changed, most_examples], sort_keys=True).encode())
        return f"{preset.name}-{digest.hexdigest()[:8]}"


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise OptionError(
            f"TFDS cannot load the name {name!r}. Use letters, digits, _, - and dots."
        )
