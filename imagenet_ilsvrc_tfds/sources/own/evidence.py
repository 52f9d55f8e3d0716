"""What the user and the source state about each image's split, and whether they agree."""

import collections
import enum
import logging
import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, counted, in_short
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own.splits import HELD_OUT, TRAINVAL, named

log = logging.getLogger(__name__)

WAYS = ("auto", "lists", "folders", "none")
STRAY = "in no split; --split NAME=PATH gives it one, and --splits none uses no splits"


class Rank(enum.IntEnum):
    """What can put an image in a split. The lowest wins."""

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
        self.folder_splits: set[str] = set()

    def allows(self, rank: Rank) -> bool:
        """Whether --splits lets this kind of claim count."""
        way = "folders" if rank == Rank.FOLDER else "lists"
        return rank < Rank.LIST or self._way in ("auto", way)

    def add(self, images: Iterable[str], rank: Rank, origin: str, split: str | None) -> None:
        if origin in self.stated and rank in (Rank.LIST, Rank.ANNOTATION):
            rank, split = Rank.STATED_FILE, self.stated[origin]
        if split and self.allows(rank):
            claim = (Claim(rank, origin, split),)
            for image in images:
                self._claims[image] += claim
            if rank == Rank.LIST:
                self._lists["train" if split == TRAINVAL else split] = origin
            elif rank == Rank.FOLDER:
                self.folder_splits.add(split)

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
        if self.allows(Rank.FOLDER) and "train" not in self.stated.values():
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
                f"--splits {self._way} finds no split. Give each with --split NAME=PATH."
            )


def _decide(image: str, claims: list[Claim]) -> Claim:
    """The best claim wins. Another split is an error if the ranks tie, or the best says train."""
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


def _warn_of_held_out(splits: Mapping[str, list[str]], classes: Collection[str]) -> None:
    """A training image may lie in `train/val/`, or in a `test/` that `data.yaml` gives to train."""
    top = posixpath.commonpath([image for images in splits.values() for image in images])
    for folder in sorted(set(map(posixpath.dirname, splits["train"]))):
        names = (name for name in folder.removeprefix(top).split("/") if name not in classes)
        if any(named(name) in HELD_OUT for name in names):
            log.warning("%s is taken for train. If it is held out, give it with --split.", folder)
            return
