"""Which picture an annotation, or a row of a list, is of. It has that picture's stem.

Stems repeat from folder to folder, so the picture is sought beside the annotation, then in the
same place, and only then in a place around or within it. An annotation whose picture is lost
finds none, and not a namesake elsewhere.
"""

import collections
import functools
import posixpath
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from imagenet_ilsvrc_tfds.builders import pictures, places
from imagenet_ilsvrc_tfds.builders.places import Place
from imagenet_ilsvrc_tfds.errors import DatasetError


class Mention(NamedTuple):
    """A file's word of a picture. Unless it lists many, its own name counts: `name` goes stale."""

    file: str
    name: str
    listed: bool

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)

    @property
    def subfolder(self) -> str:
        """The folder that a list gives."""
        return posixpath.dirname(self.name) if self.listed else ""

    @property
    def split(self) -> str | None:
        """The split that a list's own name tells."""
        return places.split_mentioned(posixpath.basename(self.file)) if self.listed else None

    @property
    def stem(self) -> str:
        return stem(self.name if self.listed else self.file.rpartition(".")[0])


def stem(path: str) -> str:
    name = unicodedata.normalize("NFC", posixpath.basename(path)).lower()
    return name.rpartition(".")[0] if name.endswith(pictures.SUFFIXES) else name


def pair(
    paths: Iterable[str], mentions: Sequence[Mention], *, by_name: bool = False
) -> list[str | None]:
    """The path of each mention's picture. With `by_name`, all folders are one place."""
    pairing = _Pairing(paths, mentions, by_name)
    found = [pairing.exact(mention) for mention in mentions]
    pairing.close(mentions, found)
    return [path or pairing.near(m) for m, path in zip(mentions, found, strict=True)]


class _Pairing:
    def __init__(self, paths: Iterable[str], mentions: Sequence[Mention], by_name: bool) -> None:
        self._by_name = by_name
        self._paths = [(path, posixpath.dirname(path), stem(path)) for path in paths]
        self._places = {folder: self._place(folder) for _, folder, _ in self._paths}
        self._idle = _idle_parts(mentions, self._places)
        self._near = functools.cache(self._near_choices)
        self._at: dict[tuple[str | Place, str], list[str]] = {}
        for path, folder, name in self._paths:
            self._at.setdefault((_normal(folder), name), []).append(path)
            self._at.setdefault((self._places[folder], name), []).append(path)

    def _place(self, folder: str) -> Place:
        return () if self._by_name else places.place(folder)

    def _home(self, mention: Mention) -> Place:
        return tuple(part for part in self._place(mention.folder) if part not in self._idle)

    def exact(self, mention: Mention) -> str | None:
        name = mention.stem
        if beside := self._at.get((_normal(mention.folder, mention.subfolder), name)):
            return _the_one(beside, mention)
        for place in self._places_meant(mention):
            # The top folder has no name to compare, so it is no likelier than those within it.
            if there := [path for path in self._at.get((place, name), ()) if "/" in path]:
                return _the_one(there, mention)
        return None

    def _places_meant(self, mention: Mention) -> Iterator[Place]:
        """A list's paths may start anywhere above it."""
        home, given = self._home(mention), self._place(mention.subfolder)
        for start in range(max(len(given), 1)):
            if mention.split:
                yield (*home, mention.split, *given[start:])
            yield home + given[start:]
            if given:
                yield given[start:]

    def close(self, mentions: Sequence[Mention], found: Sequence[str | None]) -> None:
        """Notes what the exact pairs show: which folders and names are spoken for."""
        pairs = [(mention, path) for mention, path in zip(mentions, found, strict=True) if path]
        self._taken = {path for _, path in pairs}
        self._lists_met = {(m.file, m.subfolder) for m, _ in pairs if m.listed}
        self._beside = {m.folder for m, path in pairs if m.folder == posixpath.dirname(path)}
        names = set(map(stem, self._taken))
        self._spoken_for = {folder for _, folder, name in self._paths if name in names}

        wanted = {m.stem for m, path in zip(mentions, found, strict=True) if not path}
        self._within: dict[tuple[Place, str], list[str]] = collections.defaultdict(list)
        for path, folder, name in self._paths:
            for end in _ends(self._places[folder]) if name in wanted else ():
                self._within[end, name].append(path)

    def near(self, mention: Mention) -> str | None:
        if not mention.listed and mention.folder in self._beside:
            return None
        may_be_stale = mention.listed and (mention.file, mention.subfolder) not in self._lists_met
        choices = self._near(self._home(mention), mention.stem, mention.split, may_be_stale)
        return _the_one(choices, mention) if choices else None

    def _near_choices(
        self, home: Place, name: str, split: str | None, may_be_stale: bool
    ) -> list[str]:
        around = (path for end in _ends(home) - {home} for path in self._at.get((end, name), ()))
        choices = [*self._within.get((home, name), ()), *around]
        if split:
            choices = [path for path in choices if places.split_of(path) == split] or choices
        if may_be_stale:
            return choices if self._taken.isdisjoint(choices) else []
        return [path for path in choices if posixpath.dirname(path) not in self._spoken_for]


def _normal(*folders: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", posixpath.join(*folders)))


def _ends(place: Place) -> set[Place]:
    return {end for cut in range(len(place) + 1) for end in (place[:cut], place[cut:])}


def _idle_parts(mentions: Sequence[Mention], pictured: Mapping[str, Place]) -> set[str]:
    """A folder such as `out` that holds all the annotations tells nothing.

    `video3` does if there is a `video2`, and so does `dogs` in `dogs/labels`.
    """

    def series(part: str) -> str:
        return part.rstrip("0123456789 ")

    folders = {mention.folder for mention in mentions}
    own = {name for m in mentions if not m.listed for name in m.folder.split("/")}
    own -= {name for folder in pictured for name in folder.split("/")}
    if not folders or not all(map(places.essence, own)):
        return set()
    used = {series(part) for place in pictured.values() for part in place}
    shared = set.intersection(*(set(places.place(folder)) for folder in folders))
    return {part for part in shared if series(part) not in used and not places.split_named(part)}


def _the_one(choices: list[str], mention: Mention) -> str:
    """The name inside tells `a.jpg` from `A.jpg`, and its suffix a photograph from its mask."""
    name = posixpath.basename(mention.name if mention.listed else mention.file)
    own = name.rpartition(".")[0] or name
    suffix = posixpath.splitext(mention.name)[1].lower()
    choices = [path for path in choices if path.lower().endswith(suffix)] or choices
    choices = [path for path in choices if f"/{own}." in f"/{path}"] or choices
    if len(choices) > 1:
        first, second, *_ = sorted(choices)
        about = f"{mention.name} in {mention.file}" if mention.listed else mention.file
        raise DatasetError(
            f"{about} could be of {first} or of {second}. "
            "Leave one, or its folder, out with --ignore."
        )
    return choices[0]
