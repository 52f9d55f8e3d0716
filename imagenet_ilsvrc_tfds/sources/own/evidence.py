"""What the user and the source state about each image's split, and whether they agree."""

import collections
import enum
import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, in_short
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, ignoring, stating
from imagenet_ilsvrc_tfds.sources.own.splits import TRAINVAL

WAYS = ("auto", "lists", "folders", "none")
IN_NO_SPLIT = "in no split"
IN_NO_LIST = "in no split's list"
NOT_STATED = "not among the images that --split names"

BY_LISTS = Reading("the lists give the splits", {"splits": "lists"})
BY_FOLDERS = Reading("the folders give the splits", {"splits": "folders"})
AT_RANDOM = Reading("all the images are to be divided at random", {"splits": "none"})


class Rank(enum.IntEnum):
    """What can put an image in a split. The lowest wins."""

    STATED_FILE = 0  # By --split.
    STATED_FOLDER = 1
    LIST = 2
    ANNOTATION = 3  # The name of COCO's file, or CVAT's subset.
    FOLDER = 4
    COPY = 5  # An annotation file in a format that is not the one in use.


class Claim(NamedTuple):
    rank: Rank
    origin: str
    split: str


class Evidence:
    """Collects all that the user and the source say about each image's split, and then decides."""

    def __init__(self, contents: Contents, stated: Mapping[str, str], way: str) -> None:
        self.contents, self.way = contents, way
        self.stated: dict[str, str] = {}
        for path, split in stated.items():
            other = self.stated.setdefault(contents.paths[path], split)
            if other != split:
                raise OptionError(f"--split gives {path} to both {other} and {split}. Choose one.")
        # Where each kind of claim comes from, by split: {Rank.LIST: {"test": {"meta/test.txt"}}}.
        self.claimed: dict[Rank, dict[str, set[str]]] = collections.defaultdict(dict)
        self.origins: dict[str, set[str]] = collections.defaultdict(set)  # Of the claims that won.
        self._claims: dict[str, tuple[Claim, ...]] = collections.defaultdict(tuple)

    @property
    def folder_splits(self) -> set[str]:
        return set(self.claimed[Rank.FOLDER])

    def allows(self, rank: Rank) -> bool:
        """Whether --splits lets this kind of claim count."""
        way = "folders" if rank == Rank.FOLDER else "lists"
        return rank < Rank.LIST or self.way in ("auto", way)

    def has_claim(self, image: str) -> bool:
        return image in self._claims

    def add(self, images: Iterable[str], rank: Rank, origin: str, split: str | None) -> None:
        if origin in self.stated and rank in (Rank.LIST, Rank.ANNOTATION):
            rank, split = Rank.STATED_FILE, self.stated[origin]
        if split and self.allows(rank):
            claim = (Claim(rank, origin, split),)
            for image in images:
                self._claims[image] += claim
            self.claimed[rank].setdefault(_stored_as(split), set()).add(origin)

    def add_stated_folder(self, image: str, path: str) -> str:
        """Adds and returns the innermost folder around `path` that --split names, if any."""
        if self.stated:
            for folder in (*pictures.upward(posixpath.dirname(path)), "."):
                if folder in self.stated:
                    self.add([image], Rank.STATED_FOLDER, folder, self.stated[folder])
                    return folder
        return ""

    def describe(self, label_files: list[str]) -> dict[str, Any]:
        """Where the labels and each split came from, for the dataset's metadata."""
        origins = {"labels": in_short(label_files)}
        for split, paths in self.origins.items():
            origins[split] = in_short(sorted(paths))
        return {"origins": origins}

    def assign(self, images: Iterable[str]) -> dict[str, list[str]]:
        """The images by split. Where there are no splits, all are in `train`."""
        splits: dict[str, list[str]] = collections.defaultdict(list)
        unclaimed = []
        stated = set(self.stated.values())
        for image in images:
            claims = sorted(self._claims.get(image, ()))
            rank, _, split = claims[0] if claims else (Rank.FOLDER, "", "train")
            if rank >= Rank.LIST and _stored_as(split) in stated:
                self.contents.excused[image] = NOT_STATED
            elif rank > Rank.LIST and split in self.claimed[Rank.LIST]:
                self.contents.unlisted[image] = IN_NO_LIST
            elif claims:
                _, origin, split = self._decide(image, claims)
                splits[split].append(image)
                self.origins[split].add(origin)
            else:
                unclaimed.append(image)
        self._require_found(splits)

        if "train" in splits:
            self.contents.strays.update(dict.fromkeys(unclaimed, IN_NO_SPLIT))
        elif unclaimed:
            self.origins["train"] = {"the rest" if splits else "the source"}
            splits["train"] = unclaimed
        elif len(splits) == 1 and not self.stated:
            split, paths = splits.popitem()
            self.contents.warnings.append(
                f"All the images are of {split}, so they are divided afresh."
            )
            splits["train"] = paths
        else:
            raise AmbiguousSource(
                f"{self.contents.root.where} has splits, but no train with labels. "
                "--split train=PATH gives it one.",
                AT_RANDOM,
            )
        return dict(splits)

    def _decide(self, image: str, claims: list[Claim]) -> Claim:
        """The best claim wins, and the others must agree with it.

        It may divide the train of a lower rank, though: `val.txt` may name images in `train/`,
        so long as there is no `val/`.
        """
        if claims[0].rank < Rank.LIST:
            claims = [claim for claim in claims if claim.rank < Rank.LIST]
        if len(claims) > 1 and any(claim.split == "validation" for claim in claims):
            claims = [claim for claim in claims if claim.split != TRAINVAL]
        best, *others = claims
        split = _stored_as(best.split)
        for other in others:
            if _stored_as(other.split) == split:
                continue
            divides_train = _stored_as(other.split) == "train" and other.rank > best.rank
            is_news = other.rank < Rank.LIST or split not in self.claimed[other.rank]
            if not (divides_train and is_news):
                raise self._conflict(image, best, other)
        return best._replace(split=split)

    def _conflict(self, image: str, one: Claim, other: Claim) -> AmbiguousSource:
        problem = (
            f"{image} is in both {one.origin} and {other.origin}, so in {_stored_as(one.split)} "
            f"and {_stored_as(other.split)}. --split NAME=PATH names what counts."
        )
        if one.rank < Rank.LIST:
            return AmbiguousSource(problem)
        readings = []
        if self.folder_splits:
            readings.append(BY_FOLDERS)
        if Rank.FOLDER in (one.rank, other.rank):
            readings.append(BY_LISTS)
        elif one.origin != other.origin:
            readings += self._folds()
            # `val_old.txt` is the likelier to go, and a list for train the least likely.
            for claim in sorted((one, other), key=_likelihood):
                readings.append(ignoring(f"{claim.origin} does not count", claim.origin))
        return AmbiguousSource(problem, *readings, AT_RANDOM)

    def _folds(self) -> list[Reading]:
        """With `train1.txt`, `test1.txt`, `train2.txt` and `test2.txt`, the first fold."""
        lists = self.claimed[Rank.LIST]
        if len(lists) < 2 or min(map(len, lists.values())) < 2:
            return []
        first = {min(paths): split for split, paths in sorted(lists.items())}
        return [stating(f"{' and '.join(first)} count", first)]

    def _require_found(self, splits: Collection[str]) -> None:
        for given, path in self.contents.paths.items():
            split = self.stated.get(path)
            if split and path not in self.origins.get(split, ()):
                raise DatasetError(
                    f"--split {split}={given} gives no image that has labels. Expected a folder of "
                    "images, or a list, table or annotation file that names images in the source. "
                    "For images that lie elsewhere, give their folder."
                )
        if self.way in ("lists", "folders") and not splits:
            raise DatasetError(
                f"--splits {self.way} finds no split. Give each with --split NAME=PATH."
            )


def _stored_as(split: str) -> str:
    return "train" if split == TRAINVAL else split


def _likelihood(claim: Claim) -> tuple[bool, bool]:
    return not names.LEFTOVER.search(claim.origin), _stored_as(claim.split) == "train"
