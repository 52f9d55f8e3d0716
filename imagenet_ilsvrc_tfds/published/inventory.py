"""What is built, damaged or unfinished. No record is read."""

import dataclasses
from typing import Any, Literal

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.engine import workspace
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.dataset import Damaged, Dataset, DatasetLike
from imagenet_ilsvrc_tfds.records import file_names
from imagenet_ilsvrc_tfds.storage import attempts, swap


@dataclasses.dataclass
class Item:
    """Of an unfinished dataset, `splits` and `shards` are those planned."""

    name: str
    state: Literal["built", "damaged", "unfinished"]
    folder: str
    data_dir: str | None
    size: int
    file_format: str | None = None
    splits: dict[str, int] = dataclasses.field(default_factory=dict)
    shards: int | None = None
    shards_finished: int | None = None
    options: dict[str, Any] | None = None
    sharding: dict[str, int] = dataclasses.field(default_factory=dict)  # As far as is known.
    source: str | None = None
    # Of an unfinished one: how it was run, and the files that its options named.
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
    set_aside: str | None = None  # Where the old dataset lies, if its replacement was cut short.
    classes: int | None = None
    rgb_mean: dict[str, float] | None = None
    notes: dict[str, int] = dataclasses.field(default_factory=dict)
    alias_of: str | None = None
    alias_of_folder: str | None = None  # If that dataset lies in another data_dir.
    verdict: dict[str, Any] | None = None
    faults: list[str] = dataclasses.field(default_factory=list)


def survey(data_dir: storage.PathLike | None) -> list[Item]:
    """A dataset that is being built again is there twice."""
    items = []
    for place in places.within(places.root(data_dir)):
        has_work = place.has_work()
        if place.has(file_names.INFO) or not has_work:
            items.append(_published(place))
        if has_work:
            items.append(_unfinished(place))
    return items


def describe(dataset: DatasetLike, data_dir: storage.PathLike | None) -> Item:
    try:
        place = places.find(dataset, data_dir)
    except places.Unfinished as error:
        return _unfinished(error.place)
    is_work = str(dataset).rstrip("/").endswith(attempts.SUFFIX) and place.has_work()
    return _unfinished(place) if is_work else _published(place)


def _published(place: places.Place) -> Item:
    size = sum(stat.size for stat in storage.store(place.folder).files(place.folder).values())
    item = Item(place.name, "built", place.folder, place.data_dir, size)
    try:
        stored = Dataset(place.folder, may_be_alias=True)
        about = stored.metadata
        item = dataclasses.replace(
            item,
            name=stored.name,
            data_dir=stored.data_dir,
            file_format=stored.manifest.file_format,
            splits=stored.sizes,
            shards=len(stored.manifest.shards),
            options=about["options"],
            sharding=_sharding(stored),
            source=about.get("latents", {}).get("made_from", {}).get("folder"),
            classes=len(stored.class_names),
            rgb_mean=about.get("rgb_mean"),
            alias_of=about.get("alias_of"),
            alias_of_folder=about.get("alias_of_folder"),
            verdict=about.get("verdict"),
            notes={kind: len(notes) for kind, notes in about["notes"].items() if notes},
        )
        stored.require_shards()
    except (DatasetError, PermissionError) as error:
        item.state = "damaged"
        item.faults = error.faults if isinstance(error, Damaged) else [str(error)]
    return item


def _sharding(stored: Dataset) -> dict[str, int]:
    """The count is not stored, but only a count that was asked for makes all splits alike."""
    counts = {split: len(shards) for split, shards in stored.manifest.splits.items()}
    most = max(counts.values())
    alike = all(count == min(most, stored.sizes[split]) for split, count in counts.items())
    return {"num_shards": most} if alike and most > 1 else {}


def _unfinished(place: places.Place) -> Item:
    work = workspace.unfinished(place.folder)
    request = work.request() if work else {}
    files = work.store.files(work.content) if work else {}

    def asked(key: str, kind: type) -> Any:
        """The request is a file that anyone may have edited."""
        return request[key] if isinstance(request.get(key), kind) else None

    def numbers(key: str) -> dict[str, int]:
        return {name: n for name, n in (asked(key, dict) or {}).items() if isinstance(n, int)}

    is_set_aside = not place.has(file_names.INFO) and any(s.old for s in swap.begun(place.folder))
    return Item(
        place.name,
        "unfinished",
        attempts.work_folder(place.folder),
        place.data_dir,
        sum(stat.size for stat in files.values()),
        file_format=asked("file_format", str),
        splits=numbers("splits"),
        shards=asked("shards", int),
        shards_finished=len(list(filter(file_names.is_shard, files))),
        options=asked("options", dict),
        sharding=numbers("sharding"),
        source=asked("source", str),
        settings=asked("settings", dict) or {},
        set_aside=place.folder + swap.SUFFIX if is_set_aside else None,
    )
