"""Which image an annotation, or a row of a list, refers to. It has that image's file name.

Names repeat from folder to folder, so the image is sought in this order:

1. beside the annotation: `day1/a.xml` and `day1/a.jpg`;
2. in the mirrored folder: `labels/day1/a.xml` and `images/day1/a.jpg`;
3. as a namesake whose path only adds or drops folders at one end: `day1/a.xml` and
   `day1/left/a.jpg`.

Two images that fit stop the build. An annotation whose image is lost finds none.
"""

import collections
import functools
import itertools
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from posixpath import basename, dirname, join, normpath, splitext
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import splits

log = logging.getLogger(__name__)

# A folder's path without words such as `images` and `labels`. Mirrored folders have the same key.
Key = tuple[str, ...]


class Reference(NamedTuple):
    """A reference to an image: by `name` if it is `listed`, or else by the stem of `file`."""

    file: str
    name: str
    listed: bool
    subset: str = ""  # A list's split, which may be the name of its images' folder.

    def __str__(self) -> str:
        return f"{self.name} in {self.file}" if self.listed else self.file

    @property
    def folder(self) -> str:
        return dirname(self.file)

    @property
    def subfolder(self) -> str:
        return dirname(self.name) if self.listed else ""

    @property
    def stem(self) -> str:
        return pictures.stem(self.name if self.listed else self.file.rpartition(".")[0])


class Index:
    """A source's images, by folder and by key. With `by_name`, all folders mirror each other."""

    def __init__(self, paths: Iterable[str], *, by_name: bool = False) -> None:
        self._key = functools.cache((lambda _: ()) if by_name else _key)
        self._images = [(path, dirname(path), pictures.stem(path)) for path in paths]
        self._keys = {folder: self._key(folder) for _, folder, _ in self._images}
        self._names = {_unnumbered(name) for key in self._keys.values() for name in key}
        self._at: dict[tuple[str | Key, str], list[str]] = {}
        for path, folder, stem in self._images:
            self._at.setdefault((_normal(folder), stem), []).append(path)
            self._at.setdefault((self._keys[folder], stem), []).append(path)

    def find(self, references: Sequence[Reference]) -> list[str | None]:
        """The path of each reference's image."""
        homes = self._annotation_folder_keys(references)
        found = [self._beside_or_mirrored(r, homes[r.folder]) for r in references]
        return found if all(found) else self._with_namesakes(references, homes, found)

    def _is_foreign(self, name: str) -> bool:
        """Whether no image lies in a folder with such a name. `video3` is like `video2`."""
        return _unnumbered(name) not in self._names

    def _annotation_folder_keys(self, references: Sequence[Reference]) -> dict[str, Key]:
        """The keys of the annotations' folders, less a name such as `out` that all of them share.

        If a folder has a generic name, as `labels` in `dogs/labels` does, nothing is removed.
        """
        keys = {folder: self._key(folder) for folder in {r.folder for r in references}}
        names = {name for r in references if not r.listed for name in r.folder.split("/")}
        names -= {name for folder in self._keys for name in folder.split("/")}
        if not keys or not all(map(splits.words, names)):
            return keys
        shared = set.intersection(*map(set, keys.values()))
        unneeded = {name for name in shared if self._is_foreign(name) and not splits.is_plain(name)}
        return {folder: tuple(n for n in key if n not in unneeded) for folder, key in keys.items()}

    def _listed_folder_key(self, reference: Reference) -> Key:
        """The key of a listed path's folder, without leading names that no image folder has."""
        return tuple(itertools.dropwhile(self._is_foreign, self._key(reference.subfolder)))

    def _beside_or_mirrored(self, reference: Reference, home: Key) -> str | None:
        """The image beside it wins, unless only the mirrored one has the name that it states."""
        folder = _normal(reference.folder, reference.subfolder)
        beside = _only(self._at.get((folder, reference.stem), []), reference)
        ending = "/" + basename(reference.name)
        if beside and (f"/{beside}".endswith(ending) or pictures.stem(ending) != reference.stem):
            return beside
        mirrored = self._mirrored(reference, home)
        return mirrored if not beside or f"/{mirrored}".endswith(ending) else beside

    def _mirrored(self, reference: Reference, home: Key) -> str | None:
        given, stem = self._listed_folder_key(reference), reference.stem
        if not given and self._key(reference.subfolder):
            return None
        for key in (home + self._key(reference.subset) + given, home + given, given or home):
            # The top folder has no name to mirror, so it is no likelier than those within it.
            if there := [path for path in self._at.get((key, stem), ()) if "/" in path]:
                return _only(there, reference)
        return None

    def _with_namesakes(
        self, references: Sequence[Reference], homes: dict[str, Key], found: list[str | None]
    ) -> list[str | None]:
        """A namesake is not taken from another annotation, another split, or a folder of masks."""
        taken, keys = set(filter(None, found)), set(self._keys.values())
        stems = set(map(pictures.stem, taken))
        paired_folders = {folder for _, folder, stem in self._images if stem in stems}
        resolved = {
            (r.file, r.subfolder) for r, path in zip(references, found, strict=True) if path
        }
        uses = collections.Counter((r.file, r.stem) for r in references)
        wanted = {r.stem for r, path in zip(references, found, strict=True) if not path}
        by_key_end = collections.defaultdict(list)
        for path, folder, stem in self._images:
            for end in _heads_and_tails(self._keys[folder]) if stem in wanted else ():
                by_key_end[end, stem].append(path)

        doubtful = []
        for number, r in enumerate(references):
            home, given = homes[r.folder], self._listed_folder_key(r)
            own = () if r.listed and not given else home + given
            has_own_folder = (own and own in keys) or (not r.listed and r.folder in self._keys)
            is_vague = given != self._key(r.subfolder) and uses[r.file, r.stem] > 1
            if found[number] or has_own_folder or is_vague:
                continue
            around = (
                p
                for end in _heads_and_tails(home) - {home}
                for p in self._at.get((end, r.stem), ())
            )
            choices = [*by_key_end.get((home or given, r.stem), ()), *around]
            if not r.listed or (r.file, r.subfolder) in resolved:
                choices = [path for path in choices if dirname(path) not in paired_folders]
            choices = self._fitting(choices, r, given)
            if choices and taken.isdisjoint(choices):
                found[number] = path = _only(choices, r) or ""
                if self._key(f"{r.folder}/{r.subfolder}") not in ((), self._key(dirname(path))):
                    doubtful.append(f"{r}: {path}")
        if doubtful:
            log.warning("Paired by name, though their folders differ:\n%s", listing(doubtful, 3))
        return found

    def _fitting(self, paths: list[str], reference: Reference, given: Key) -> list[str]:
        """Those whose folder ends as the list gives it, and is not of another split."""
        paths = [p for p in paths if not given or self._key(dirname(p))[-len(given) :] == given]
        split_of = {path: splits.of_folder(dirname(path)) for path in paths}
        folder = reference.subfolder if reference.listed else reference.folder
        if said := splits.of_folder("/".join(filter(splits.is_plain, folder.split("/")))):
            paths = [path for path in paths if split_of[path] in (said, None)]
        wanted = splits.named(reference.subset)
        return [path for path in paths if wanted and split_of[path] == wanted] or paths


def _key(folder: str) -> Key:
    """`images/train/day1`, `Train/day1/labels` and `train2017_xml/day1` have one key."""
    names = (" ".join(splits.words(name)) for name in folder.split("/"))
    return tuple(re.sub(r"^(train|validation|test) \d{4}$", r"\1", name) for name in names if name)


def _unnumbered(name: str) -> str:
    return name.rstrip("0123456789 ")


def _normal(*folders: str) -> str:
    return normpath(unicodedata.normalize("NFC", join(*folders)))


def _heads_and_tails(key: Key) -> set[Key]:
    return {end for cut in range(len(key) + 1) for end in (key[:cut], key[cut:])}


def _only(paths: list[str], reference: Reference) -> str | None:
    """Picks one image, preferring the stated suffix and then the exact case. A tie is an error."""
    name = reference.name if reference.listed else basename(reference.file)
    suffix = splitext(reference.name)[1].lower()
    paths = [path for path in paths if path.lower().endswith(suffix)] or paths
    for exact in (name, basename(name)):
        paths = [p for p in paths if f"/{exact.rpartition('.')[0] or exact}." in f"/{p}"] or paths
    if len(paths) > 1:
        first, second, *_ = sorted(paths)
        raise DatasetError(
            f"{reference} could be of {first} or of {second}. "
            "Leave one, or its folder, out with --ignore."
        )
    return paths[0] if paths else None
