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
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from posixpath import basename, dirname, join, normpath, splitext
from typing import NamedTuple

from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, ignoring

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


class Index:
    """A source's images, by folder and by key. With `by_name`, all folders mirror each other."""

    def __init__(self, paths: Iterable[str], *, by_name: bool = False) -> None:
        self._key = functools.cache((lambda _: ()) if by_name else _key)
        self._stem_of = {path: pictures.stem(path) for path in paths}
        self._stems = set(self._stem_of.values())
        self._folder_keys = {folder: self._key(folder) for folder in map(dirname, self._stem_of)}
        self._names = set(map(_unnumbered, itertools.chain(*self._folder_keys.values())))

    @functools.cached_property
    def _at(self) -> dict[tuple[str | Key, str], list[str]]:
        """The images by their folder and stem, and by their folder's key and stem."""
        found: dict[tuple[str | Key, str], list[str]] = {}
        normal = functools.cache(_normal)
        for path, stem in self._stem_of.items():
            folder = dirname(path)
            found.setdefault((normal(folder), stem), []).append(path)
            found.setdefault((self._folder_keys[folder], stem), []).append(path)
        return found

    def stem(self, reference: Reference) -> str:
        """`a.webp.txt` is of `a.webp.jpg` if there is such an image, and otherwise of `a.webp`."""
        name = reference.name if reference.listed else reference.file.rpartition(".")[0]
        whole, short = pictures.folded(name), pictures.stem(name)
        if whole in self._stems and not (reference.listed and short in self._stems):
            return whole
        return short

    def find(self, references: Sequence[Reference]) -> list[str | None]:
        """The path of each reference's image."""
        homes = self._annotation_folder_keys(references)
        found: list[str | None] = []
        for reference in references:
            exact = join(reference.folder, reference.name)
            if reference.listed and exact in self._stem_of:
                found.append(exact)
            else:
                found.append(self._beside_or_mirrored(reference, homes[reference.folder]))
        if not all(found):
            self._add_namesakes(references, homes, found)
        return found

    def _is_foreign(self, name: str) -> bool:
        """Whether no image lies in a folder with such a name. `video3` is like `video2`."""
        return _unnumbered(name) not in self._names

    def _annotation_folder_keys(self, references: Sequence[Reference]) -> dict[str, Key]:
        """The keys of the annotations' folders, less a name that only they all share.

        `out/day1` and `out/day2` lose `out`, and so mirror `raw/day1` and `raw/day2`. But
        `dogs/labels` keeps `dogs`, as it is `labels` that sets it apart from the images.
        """
        keys: dict[str, Key] = {}
        own_names: set[str] = set()
        for folder, listed in {(each.folder, each.listed) for each in references}:
            keys[folder] = self._key(folder)
            if not listed:
                own_names.update(folder.split("/"))
        own_names.difference_update("/".join(self._folder_keys).split("/"))
        if not keys or not all(map(splits.words, own_names)):
            return keys
        for name in set.intersection(*map(set, keys.values())):
            if self._is_foreign(name) and not splits.is_plain(name):
                for folder, key in keys.items():
                    keys[folder] = tuple(filter(name.__ne__, key))
        return keys

    def _listed_folder_key(self, reference: Reference) -> Key:
        """The key of a listed path's folder, without leading names that no image folder has."""
        return tuple(itertools.dropwhile(self._is_foreign, self._key(reference.subfolder)))

    def _beside_or_mirrored(self, reference: Reference, home: Key) -> str | None:
        """The image beside it wins, unless only the mirrored one has the name that it states."""
        stem = self.stem(reference)
        folder = _normal(reference.folder, reference.subfolder)
        beside = self._only(self._at.get((folder, stem), []), reference)
        ending = "/" + basename(reference.name)
        if beside and (f"/{beside}".endswith(ending) or pictures.stem(ending) != stem):
            return beside
        mirrored = self._mirrored(reference, stem, home)
        return mirrored if not beside or f"/{mirrored}".endswith(ending) else beside

    def _mirrored(self, reference: Reference, stem: str, home: Key) -> str | None:
        given = self._listed_folder_key(reference)
        if not given and self._key(reference.subfolder):
            return None
        for key in (home + self._key(reference.subset) + given, home + given, given or home):
            # For `labels/a.xml`, an `a.jpg` at the top is no likelier than `old/a.jpg`.
            if there := [path for path in self._at.get((key, stem), ()) if "/" in path]:
                return self._only(there, reference)
        return None

    def _add_namesakes(
        self, references: Sequence[Reference], homes: dict[str, Key], found: list[str | None]
    ) -> None:
        """A namesake is not taken from another annotation, another split, or a folder of masks."""
        taken = set(filter(None, found))
        stems = list(map(self.stem, references))
        uses: collections.Counter[tuple[str, str]] = collections.Counter()
        resolved, wanted = set(), set()
        for reference, stem, path in zip(references, stems, found, strict=True):
            uses[reference.file, stem] += 1
            if path:
                resolved.add((reference.file, reference.subfolder))
            else:
                wanted.add(stem)
        by_key_end, paired_folders = self._survey(wanted, set(map(pictures.stem, taken)))
        keys = set(self._folder_keys.values())

        for number, (reference, stem) in enumerate(zip(references, stems, strict=True)):
            if found[number]:
                continue
            home, given = homes[reference.folder], self._listed_folder_key(reference)
            own_key = () if reference.listed and not given else home + given
            lies_among_images = not reference.listed and reference.folder in self._folder_keys
            if (own_key and own_key in keys) or lies_among_images:
                continue  # Its images' folder is there, so its image is lost.
            if given != self._key(reference.subfolder) and uses[reference.file, stem] > 1:
                continue  # Only the folder that we cannot find tells it from another.

            choices = list(by_key_end.get((home or given, stem), ()))
            for end in _heads_and_tails(home) - {home}:
                choices += self._at.get((end, stem), ())
            if not reference.listed or (reference.file, reference.subfolder) in resolved:
                choices = [path for path in choices if dirname(path) not in paired_folders]
            choices = self._fitting(choices, reference, given)
            if taken.isdisjoint(choices):
                found[number] = self._only(choices, reference)

    def _only(self, paths: list[str], reference: Reference) -> str | None:
        paths = _likeliest(paths, reference)
        if len(paths) > 1:
            raise _tie(reference, paths, self._stem_of)
        return paths[0] if paths else None

    def _survey(
        self, wanted: set[str], paired: set[str]
    ) -> tuple[dict[tuple[Key, str], list[str]], set[str]]:
        """The `wanted` stems' images by each end of their key, and the folders of `paired` ones."""
        by_key_end = collections.defaultdict(list)
        paired_folders = set()
        for path, stem in self._stem_of.items():
            if stem in paired:
                paired_folders.add(dirname(path))
            if stem in wanted:
                for end in _heads_and_tails(self._folder_keys[dirname(path)]):
                    by_key_end[end, stem].append(path)
        return by_key_end, paired_folders

    def _fitting(self, paths: list[str], reference: Reference, given: Key) -> list[str]:
        """Those whose folder ends as the list gives it, and is not of another split."""
        folder = reference.subfolder if reference.listed else reference.folder
        said = splits.of_folder("/".join(filter(splits.is_plain, folder.split("/"))))
        wanted = splits.named(reference.subset)
        possible, of_its_split = [], []
        for path in paths:
            split = splits.of_folder(dirname(path))
            ends_as_given = not given or self._key(dirname(path))[-len(given) :] == given
            if ends_as_given and (not said or split in (said, None)):
                possible.append(path)
                if wanted and split == wanted:
                    of_its_split.append(path)
        return of_its_split or possible


def _key(folder: str) -> Key:
    """`images/train/day1`, `Train/day1/labels` and `train2017_xml/day1` have one key."""
    key = []
    for name in folder.split("/"):
        if words := " ".join(splits.words(name)):
            key.append(re.sub(r"^(train|validation|test) \d{4}$", r"\1", words))
    return tuple(key)


def _unnumbered(name: str) -> str:
    return name.rstrip("0123456789 ")


def _normal(*folders: str) -> str:
    return normpath(unicodedata.normalize("NFC", join(*folders)))


def _heads_and_tails(key: Key) -> set[Key]:
    ends = set()
    for cut in range(len(key) + 1):
        ends |= {key[:cut], key[cut:]}
    return ends


def _likeliest(paths: list[str], reference: Reference) -> list[str]:
    """Prefers the stated suffix, then the stated folder, and then the exact case."""
    if len(paths) > 1:
        name = reference.name if reference.listed else basename(reference.file)
        suffix = splitext(reference.name)[1].lower()
        paths = [path for path in paths if path.lower().endswith(suffix)] or paths
        paths = [path for path in paths if name.endswith(f"/{path}")] or paths
        for exact in (name, basename(name)):
            start = f"/{exact.rpartition('.')[0] or exact}."
            paths = [path for path in paths if start in f"/{path}"] or paths
    return paths


def _tie(reference: Reference, paths: list[str], every: Collection[str]) -> AmbiguousSource:
    def is_likely_image(path: str) -> tuple[bool, bool]:
        folder = dirname(path)
        is_aside = names.LEFTOVER.search(folder) or names.MASK.search(folder)
        return not (is_aside or names.ASIDE.fullmatch(basename(folder))), pictures.is_jpeg(path)

    first, second, *_ = sorted(paths)
    readings = []
    for path, other in itertools.permutations(sorted((first, second), key=is_likely_image)):
        folder = dirname(path)
        if folder == dirname(other):
            twins = _twins(splitext(path)[1], splitext(other)[1], every) or [path]
            readings.append(ignoring(f"files such as {path} are no part of the dataset", *twins))
        else:
            unwanted = path if not folder or other.startswith(f"{folder}/") else folder
            readings.append(ignoring(f"{unwanted} is no part of the dataset", unwanted))
    if reference.listed:
        unused = ignoring(f"{reference.file} does not count", reference.file)
        readings.insert(0 if all(is_likely_image(first) + is_likely_image(second)) else 2, unused)
    return AmbiguousSource(f"{reference} could be of {first} or of {second}.", *readings)


def _twins(suffix: str, other_suffix: str, paths: Collection[str]) -> list[str]:
    """Each `a.png` that has an `a.jpg` beside it."""
    twins = []
    for path in paths if suffix != other_suffix else ():
        if path.endswith(suffix) and path.removesuffix(suffix) + other_suffix in paths:
            twins.append(path)
    return twins
