"""Which picture an annotation, or a row of a list, is of. It has that picture's stem.

Stems repeat from folder to folder, so the picture is sought beside the annotation, then in the
same place, and only then in a place around or within it. An annotation whose picture is lost
finds none, and not a namesake elsewhere.
"""

import collections
import functools
import itertools
import logging
import posixpath
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import places
from imagenet_ilsvrc_tfds.sources.own.places import Place

log = logging.getLogger(__name__)


class Mention(NamedTuple):
    """A file's word of a picture. Unless it lists many, its own name counts: `name` goes stale."""

    file: str
    name: str
    listed: bool

    def __str__(self) -> str:
        return f"{self.name} in {self.file}" if self.listed else self.file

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
    index = _Index(paths, mentions, by_name)
    found = [index.exact(mention) for mention in mentions]
    if all(found):
        return found
    near = _Near(index, mentions, found)
    doubtful = []
    for number, mention in enumerate(mentions):
        if not found[number] and (path := near.find(mention)):
            found[number] = path
            said = index.place(posixpath.join(mention.folder, mention.subfolder))
            if said and said != index.places[posixpath.dirname(path)]:
                doubtful.append(f"{mention}: {path}")
    if doubtful:
        log.warning(
            "Paired by name, though their folders differ (%s):\n%s",
            *(f"{len(doubtful):,}", listing(doubtful, 3)),
        )
    return found


class _Index:
    """The pictures by their stem, and their folder or place."""

    def __init__(self, paths: Iterable[str], mentions: Sequence[Mention], by_name: bool) -> None:
        self.place = functools.cache((lambda _: ()) if by_name else places.place)
        self.pictures = [(path, posixpath.dirname(path), stem(path)) for path in paths]
        self.places = {folder: self.place(folder) for _, folder, _ in self.pictures}
        self.at: dict[tuple[str | Place, str], list[str]] = {}
        for path, folder, name in self.pictures:
            self.at.setdefault((_normal(folder), name), []).append(path)
            self.at.setdefault((self.places[folder], name), []).append(path)
        self._series = {_series(part) for place in self.places.values() for part in place}
        self._idle = self._idle_parts(mentions)

    def is_foreign(self, part: str) -> bool:
        """Whether no picture lies in a folder like this. `video3` is like `video2`."""
        return _series(part) not in self._series

    def _idle_parts(self, mentions: Sequence[Mention]) -> set[str]:
        """A folder `out` that holds all the annotations tells nothing. `dogs/labels` does."""
        own = {name for m in mentions if not m.listed for name in m.folder.split("/")}
        own -= {name for folder in self.places for name in folder.split("/")}
        if not mentions or not all(map(places.essence, own)):
            return set()
        shared = set.intersection(*(set(self.place(f)) for f in {m.folder for m in mentions}))
        return {part for part in shared if self.is_foreign(part) and not places.split_named(part)}

    def home(self, mention: Mention) -> Place:
        return tuple(part for part in self.place(mention.folder) if part not in self._idle)

    def given(self, mention: Mention) -> Place:
        """The place that a list gives, less the start that it had on another machine."""
        return tuple(itertools.dropwhile(self.is_foreign, self.place(mention.subfolder)))

    def exact(self, mention: Mention) -> str | None:
        name, home, given = mention.stem, self.home(mention), self.given(mention)
        if beside := self.at.get((_normal(mention.folder, mention.subfolder), name)):
            return _the_one(beside, mention)
        if not given and self.place(mention.subfolder):
            return None
        meant = [(*home, mention.split, *given)] if mention.split else []
        for place in (*meant, home + given, given or home):
            # The top folder has no name to compare, so it is no likelier than those within it.
            if there := [path for path in self.at.get((place, name), ()) if "/" in path]:
                return _the_one(there, mention)
        return None


class _Near:
    """For the mentions that are left: pictures in a place around or within their own."""

    def __init__(
        self, index: _Index, mentions: Sequence[Mention], found: Sequence[str | None]
    ) -> None:
        self._index = index
        self._choices = functools.cache(self._find_choices)
        self._taken = set(filter(None, found))
        self._lists_met = {(m.file, m.subfolder) for m, p in zip(mentions, found, strict=True) if p}
        self._uses = collections.Counter((m.file, m.stem) for m in mentions)
        self._pictured = set(index.places.values())
        self._annotated = {_series(part) for m in mentions for part in index.home(m)}
        names = set(map(stem, self._taken))
        self._spoken_for = {folder for _, folder, name in index.pictures if name in names}

        wanted = {m.stem for m, path in zip(mentions, found, strict=True) if not path}
        self._within: dict[tuple[Place, str], list[str]] = collections.defaultdict(list)
        for path, folder, name in index.pictures:
            for end in _ends(index.places[folder]) if name in wanted else ():
                self._within[end, name].append(path)

    def find(self, mention: Mention) -> str | None:
        home, given = self._index.home(mention), self._index.given(mention)
        if mention.listed:
            own = given and home + given
            stale = given != self._index.place(mention.subfolder)
            lost = stale and self._uses[mention.file, mention.stem] > 1
        else:
            own, lost = home, mention.folder in self._index.places
        if lost or (own and own in self._pictured):  # Its folder is there, without its picture.
            return None
        may_be_stale = mention.listed and (mention.file, mention.subfolder) not in self._lists_met
        choices = self._choices(home, given, mention.stem, mention.split, may_be_stale)
        if said := places.split_of(mention.name if mention.listed else mention.file):
            choices = [path for path in choices if places.split_of(path) in (said, None)]
        return _the_one(choices, mention) if choices else None

    def _find_choices(
        self, home: Place, given: Place, name: str, split: str | None, may_be_stale: bool
    ) -> list[str]:
        around = (p for end in _ends(home) - {home} for p in self._index.at.get((end, name), ()))
        choices = []
        for path in (*self._within.get((home or given, name), ()), *around):
            folder = posixpath.dirname(path)
            place = self._index.places[folder]
            free = folder not in self._spoken_for and self._differ_idly(home, place)
            if (free or may_be_stale) and place[len(place) - len(given) :] == given:
                choices.append(path)
        if split:
            choices = [path for path in choices if places.split_of(path) == split] or choices
        return choices if self._taken.isdisjoint(choices) else []

    def _differ_idly(self, home: Place, place: Place) -> bool:
        """Whether the folders that one has and the other lacks are unknown on the other's side."""
        ours, theirs = collections.Counter(home), collections.Counter(place)
        return all(map(self._index.is_foreign, ours - theirs)) and self._annotated.isdisjoint(
            map(_series, theirs - ours)
        )


def _series(part: str) -> str:
    return part.rstrip("0123456789 ")


def _normal(*folders: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", posixpath.join(*folders)))


def _ends(place: Place) -> set[Place]:
    return {end for cut in range(len(place) + 1) for end in (place[:cut], place[cut:])}


def _the_one(choices: list[str], mention: Mention) -> str:
    """The name inside tells `a.jpg` from `A.jpg`, and its suffix a photograph from its mask."""
    name = posixpath.basename(mention.name if mention.listed else mention.file)
    own = name.rpartition(".")[0] or name
    suffix = posixpath.splitext(mention.name)[1].lower()
    choices = [path for path in choices if path.lower().endswith(suffix)] or choices
    choices = [path for path in choices if f"/{own}." in f"/{path}"] or choices
    if len(choices) > 1:
        first, second, *_ = sorted(choices)
        raise DatasetError(
            f"{mention} could be of {first} or of {second}. "
            "Leave one, or its folder, out with --ignore."
        )
    return choices[0]
