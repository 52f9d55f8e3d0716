"""Which of the duplicates that `find_duplicates` has found a report shows side by side."""

import heapq
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.shards import Record

GROUPS_SHOWN = 200
_TWINS_SHOWN = 4  # Of a group.
_REMEDY = "Make it with `imagenet-ilsvrc duplicates DATASET --near --json`."


class Twin(NamedTuple):
    stored: Dataset
    split: str
    position: int  # In the split.
    name: str
    place: str  # For people: the split, and the dataset if there are two.
    label: str | None
    distance: int | None  # From the group's first image.
    mirrored: bool

    def read(self) -> Record:
        if 0 <= self.position < self.stored.sizes.get(self.split, 0):
            (record,) = (
                self.stored.splits[self.split].part(self.position, self.position + 1).records()
            )
            if record.name == self.name:
                return record
        raise DatasetError(
            f"The list of duplicates is of another build of {self.stored.name}: {self.name} is "
            f"not where it says. {_REMEDY}"
        )


class Group(NamedTuple):
    size: int
    labels_differ: bool
    twins: list[Twin]  # The first few.


def pick(stored: Dataset, given: Mapping[str, Any] | storage.PathLike) -> tuple[int, list[Group]]:
    """How many groups there are, and those that most need a person's eye: the least alike."""
    where = "`duplicates`" if isinstance(given, Mapping) else storage.absolute(given)
    try:
        found = given if isinstance(given, Mapping) else json.loads(storage.read_bytes(where))
        datasets = _datasets(stored, found["datasets"])
        shown = heapq.nlargest(GROUPS_SHOWN, found["groups"], key=_interest)
        return len(found["groups"]), [_group(group, datasets) for group in shown]
    except MALFORMED as error:
        raise DatasetError(f"{where} is no list of duplicates ({error!r}). {_REMEDY}") from None


def _datasets(stored: Dataset, folders: Mapping[str, str]) -> dict[str, Dataset]:
    """By the names that the list calls them. The report's own may have moved since."""
    if stored.name not in folders and stored.folder not in folders.values():
        raise DatasetError(
            f"The list of duplicates is of {' and '.join(folders)}, not {stored.name}. {_REMEDY}"
        )
    datasets = {}
    for title, folder in folders.items():
        is_own = title == stored.name or folder == stored.folder
        datasets[title] = stored if is_own else Dataset(folder)
    return datasets


def _interest(group: Mapping[str, Any]) -> tuple[int, bool]:
    distances = [pair["distance"] for pair in group.get("pairs", [])]
    return max(distances, default=0), group["labels_differ"]


def _group(group: Mapping[str, Any], datasets: dict[str, Dataset]) -> Group:
    from_first = {}
    for pair in group.get("pairs", []):
        first, second = pair["images"]
        if first == 0:
            from_first[second] = int(pair["distance"]), bool(pair["mirrored"])
    # Of a large group, the first image and those furthest from it.
    others = sorted(range(1, len(group["images"])), key=lambda n: -from_first.get(n, (0,))[0])
    twins = []
    for number in [0, *others][:_TWINS_SHOWN]:
        image = group["images"][number]
        stored, split, label = datasets[image["dataset"]], image["split"], image["label"]
        place = f"{image['dataset']} {split}" if len(datasets) > 1 else split
        if label in stored.class_names:
            label = stored.metadata["readable_names"][stored.class_names.index(label)]
        distance, mirrored = from_first.get(number, (None, False))
        position = int(image["index"])
        twins.append(Twin(stored, split, position, image["name"], place, label, distance, mirrored))
    return Group(len(group["images"]), group["labels_differ"], twins)
