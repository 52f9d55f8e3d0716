"""Which split each image is in. A folder, list or file is a split if a word of its name is one."""

import collections
import enum
import functools
import logging
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, counted, in_short
from imagenet_ilsvrc_tfds.sources import pictures

log = logging.getLogger(__name__)

WAYS = ("auto", "lists", "folders", "none")
TRAINVAL = "trainval"  # Train and validation together. What validation lacks is train.
HELD_OUT = ("validation", "test")
STRAY = "in no split; --split NAME=PATH gives it one, and --splits none uses no splits"

_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_SPLIT_WORD = re.compile(
    "(?:(?P<trainval>trainval)|(?P<train>train(?:ing)?)|(?P<validation>val(?:id(?:ation)?)?)"
    "|(?P<test>test(?:ing)?))(?:set|data|images|imgs|list)?"
)
# Words that only say what kind of file a folder holds.
_KIND_WORD = re.compile(
    "(image|img|picture|pic|photo|frame|jpe?g|png|annotation|annot|anno|ann|label|instance|xml"
    "|json|txt|bbox|voc|pascal|coco|yolo|labelme|obj|data|dataset|set|list|split|main|file)s?"
    "|b?boxes|jpegimages|imagesets|autosplit"
)
_SPLITS = (TRAINVAL, "train", "validation", "test")


@functools.lru_cache(1 << 12)
def words(name: str) -> tuple[str, ...]:
    """The words that tell a name from others: `WIDER_Val_images` gives wider, validation."""
    found = [word.lower() for word in _WORD.findall(unicodedata.normalize("NFC", name))]
    telling = (word for word in found or [name.strip(".")] if not _KIND_WORD.fullmatch(word))
    return tuple(_spelt_out(word) for word in telling if word)


def _spelt_out(word: str) -> str:
    return str(match.lastgroup) if (match := _SPLIT_WORD.fullmatch(word)) else word


def named(name: str) -> str | None:
    """The split that a name stands for, as `cars_val` does. `train_test` stands for none."""
    found = set(words(name)).intersection(_SPLITS)
    return TRAINVAL if found == {"train", "validation"} else min(found) if len(found) == 1 else None


def other_words(name: str) -> list[str]:
    return [word for word in words(name) if word not in _SPLITS and not word.isdecimal()]


def is_plain(name: str) -> bool:
    """Whether a name says nothing but its split, as `val2017` and `test_images` do."""
    return sum(word in _SPLITS for word in words(name)) == 1 and not other_words(name)


def of_folder(folder: str) -> str | None:
    """The split of the first plain name on a path, or else of the first that has one."""
    names = sorted(folder.split("/"), key=lambda n: not is_plain(n) or named(n) == TRAINVAL)
    return next(filter(None, map(named, names)), None)


def of_folders(
    paths: Iterable[str], declared: Mapping[str, str], labels: Iterable[str]
) -> dict[str, tuple[str, str]]:
    """For the folder of each file, the folder that gives its split, and that split.

    A parent of all the files is ignored. So is `train` beside `bus`, if both are class names.
    """
    folders = {posixpath.dirname(path) for path in paths}
    top = posixpath.commonpath(folders)
    inner = {folder: folder.removeprefix(top).strip("/") for folder in folders}
    are_classes = (
        len({words(f.partition("/")[0]) for f in inner.values()} & {*map(words, labels)}) > 1
    )
    found = {}
    for folder, path in inner.items():
        path = path.partition("/")[2] if are_classes else path
        if given := next((above for above in pictures.upward(folder) if above in declared), None):
            found[folder] = given, declared[given]
        elif split := of_folder(path):
            found[folder] = folder, split
    return found


def preferring_plain(names: Mapping[str, str]) -> dict[str, str]:
    """The split of each path, by its name. Beside `val`, a `cat_val` or `val_old` is none."""
    plain = {named(name) for name in names.values() if is_plain(name)}
    plain |= {"train"} if TRAINVAL in plain else set()
    found = {path: named(name) for path, name in names.items()}
    return {
        p: split
        for p, split in found.items()
        if split and (is_plain(names[p]) or split not in plain)
    }


class Rank(enum.IntEnum):
    """What can put an image in a split. The first counts."""

    STATED_FILE = 0  # By --split.
    STATED_FOLDER = 1
    LIST = 2
    ANNOTATION = 3  # The name of COCO's file, or CVAT's subset.
    FOLDER = 4


class Claim(NamedTuple):
    rank: Rank
    origin: str
    split: str


class Evidence:
    """Collects all that the user and the source say about each image's split, and then decides."""

    def __init__(self, contents: pictures.Contents, stated: Mapping[str, str], way: str) -> None:
        self.stated: dict[str, str] = {}
        for path, split in stated.items():
            if (other := self.stated.setdefault(contents.paths[path], split)) != split:
                raise OptionError(f"--split gives {path} to both {other} and {split}. Choose one.")
        self.origins: dict[str, set[str]] = collections.defaultdict(set)  # By split.
        self.contents, self._way = contents, way
        self._claims: dict[str, tuple[Claim, ...]] = collections.defaultdict(tuple)
        self._lists: dict[str, str] = {}  # One list of each split that has any.
        self.with_folders: set[str] = set()

    def counts(self, rank: Rank) -> bool:
        return rank < Rank.LIST or self._way in (
            "auto",
            "folders" if rank == Rank.FOLDER else "lists",
        )

    def add(self, images: Iterable[str], rank: Rank, origin: str, split: str | None) -> None:
        if origin in self.stated and rank in (Rank.LIST, Rank.ANNOTATION):
            rank, split = Rank.STATED_FILE, self.stated[origin]
        if split and self.counts(rank):
            claim = (Claim(rank, origin, split),)
            for image in images:
                self._claims[image] += claim
            if rank == Rank.LIST:
                self._lists["train" if split == TRAINVAL else split] = origin
            elif rank == Rank.FOLDER:
                self.with_folders.add(split)

    def add_stated_folder(self, image: str, path: str) -> str:
        """Adds and returns the innermost folder around `path` that --split names, if any."""
        around = (*pictures.upward(posixpath.dirname(path)), ".") if self.stated else ()
        folder = next((folder for folder in around if folder in self.stated), "")
        self.add([image], Rank.STATED_FOLDER, folder, self.stated.get(folder))
        return folder

    def describe(self, labels: list[str]) -> dict[str, Any]:
        """Where the labels and each split came from, for the dataset's metadata."""
        origins = {"labels": labels} | {
            split: sorted(self.origins[split]) for split in self.origins
        }
        return {"origins": {key: in_short(some) for key, some in origins.items()}}

    def assign(
        self, images: Iterable[str], classes: Collection[str], *, refuse_strays: bool
    ) -> dict[str, list[str]]:
        """The images by split. Where there are no splits, all are in `train`."""
        splits: dict[str, list[str]] = collections.defaultdict(list)
        rest, unlisted = [], {}
        for image in images:
            claims = sorted(self._claims.get(image, ()))
            rank, _, split = claims[0] if claims else (Rank.FOLDER, "", "train")
            if rank >= Rank.LIST and split in self.stated.values():
                self.contents.leave_out([image], "not among the images that --split names")
            elif rank > Rank.LIST and split in self._lists:
                unlisted[image] = self._lists[split]
            elif claims:
                _, origin, split = _decide(image, claims)
                splits[split].append(image)
                self.origins[split].add(origin)
            else:
                rest.append(image)
        self._require_found(splits)
        self.contents.leave_out(unlisted, "in no split's list")
        for path, count in collections.Counter(unlisted.values()).items():
            message = "%s is taken for a split's list, and lacks %s. If it is none, --ignore it."
            log.warning(message, path, counted(count, "image"))
        if rest and "train" in splits:
            if refuse_strays:
                raise DatasetError(
                    f"The source has its own splits, but {rest[0]} lies in none. Give its split "
                    "with --split NAME=PATH, leave it out with --ignore, or divide all the images "
                    "at random with --splits none."
                )
            self.contents.leave_out(rest, STRAY)
        elif rest:
            if splits and not self.stated:
                origins = in_short(sorted(set().union(*self.origins.values())))
                message = "Held out: %s. The other images, such as %s, are taken for train."
                log.warning(message, origins, rest[0])
            splits["train"], self.origins["train"] = rest, {"the rest" if splits else "the source"}
        if len(splits) == 1 and not self.stated and "train" not in splits:
            log.warning("All the images are of %s, so they are divided afresh.", *splits)
            return {"train": splits.popitem()[1]}
        if "train" not in splits:
            raise DatasetError(
                f"{self.contents.root.where} has splits, but no train with labels. Give it with "
                "--split train=PATH, or divide all the images at random: --splits none, and "
                "no --split."
            )
        if self.counts(Rank.FOLDER) and "train" not in self.stated.values():
            _warn_of_held_out(splits, classes)
        return dict(splits)

    def _require_found(self, splits: Collection[str]) -> None:
        for path, split in self.stated.items():
            if path not in self.origins.get(split, ()):
                given = next(text for text, own in self.contents.paths.items() if own == path)
                raise DatasetError(
                    f"--split {split}={given} gives no image that has labels. Expected a folder of "
                    "images, or a list, table or annotation file that names images in the source. "
                    "For images that lie elsewhere, give their folder."
                )
        if self._way in ("lists", "folders") and not splits:
            raise DatasetError(
                f"--splits {self._way} finds no split: none has train, val or test in its name. "
                "Give each with --split NAME=PATH."
            )


def _warn_of_held_out(splits: Mapping[str, list[str]], classes: Collection[str]) -> None:
    """A training image may lie in `train/val/`, or in a `test/` that `data.yaml` gives to train."""
    top = posixpath.commonpath([image for images in splits.values() for image in images])
    for folder in sorted(set(map(posixpath.dirname, splits["train"]))):
        names = (name for name in folder.removeprefix(top).split("/") if name not in classes)
        if any(is_plain(name) and named(name) in HELD_OUT for name in names):
            log.warning("%s is taken for train. If it is held out, give it with --split.", folder)
            return


def _decide(image: str, claims: list[Claim]) -> Claim:
    """A list may take images out of a folder for train, but not put held-out ones into train."""
    if claims[0].rank < Rank.LIST:
        claims = [claim for claim in claims if claim.rank < Rank.LIST]
    if any(claim.split == "validation" for claim in claims):
        claims = [claim for claim in claims if claim.split != TRAINVAL]
    first, *others = (c._replace(split="train") if c.split == TRAINVAL else c for c in claims)
    for other in others:
        if other.split != first.split and (other.rank == first.rank or first.split == "train"):
            raise DatasetError(
                f"{image} is in both {first.origin} and {other.origin}, so in {first.split} and "
                f"{other.split}. Say what counts with --split NAME=PATH, --splits lists, "
                "--splits folders or --splits none, or leave one out with --ignore."
            )
    return first
