"""Reading a dataset's shards. All that does so on several cores goes through `map_shards`."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.boxes.geometry import Corners
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Member
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example, listing
from imagenet_ilsvrc_tfds.records.manifest import StoredShard

R = TypeVar("R")

NO_CLASS = -1  # The label of every image of the split `unlabelled`.


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    image: bytes
    label: int | None  # None where each box has a class of its own. It may be NO_CLASS.
    boxes: list[Corners]  # ymin, xmin, ymax, xmax in 0..1.
    box_labels: list[int]
    difficult: list[bool] | None = None  # One per box, if the dataset keeps VOC's flag.

    @classmethod
    def parse(cls, record: bytes, unnamed: str) -> "Record":
        """`unnamed` is the name of a record that has none, as a subclass's need not."""
        features = example.decode(record)
        if not features.get("image"):
            raise BadFile("it has no feature `image`", unnamed)
        label = features["label"][0] if "label" in features else None
        values = iter(features.get("bboxes") or features.get("objects/bbox", []))
        boxes = list(zip(values, values, values, values, strict=True))
        box_labels = features.get("objects/label", []) if label is None else [label] * len(boxes)
        flags = features.get("objects/is_difficult")
        difficult = None if flags is None else list(map(bool, flags))
        name = name_of(features) or unnamed
        return cls(name, features["image"][0], label, boxes, box_labels, difficult)


def name_of(features: example.Features) -> str | None:
    return listing.text(features, "name") or listing.text(features, "file_name")


@dataclasses.dataclass(frozen=True)
class Span:
    """Consecutive records of one split: a shard, a part of one, or several."""

    folder: str
    file_format: str
    split: str
    shards: Sequence[StoredShard]  # Those that hold the records.
    first: int  # The place in the split of the first shard's first record.
    places: range  # Of its own records in the split.

    def __len__(self) -> int:
        return len(self.places)

    @property
    def size(self) -> int:
        """About how many bytes its records have."""
        records = sum(shard.summary.records for shard in self.shards)
        payload = sum(shard.summary.payload for shard in self.shards)
        return payload * len(self) // max(records, 1)

    def path(self, shard: StoredShard) -> str:
        return f"{self.folder}/{shard.file}"

    def part(self, start: int, stop: int) -> "Span":
        """Its records from the place `start` to before `stop`."""
        kept = [
            (first, s) for first, s in self._starts() if start - s.summary.records < first < stop
        ]
        shards, first = [shard for _, shard in kept], kept[0][0] if kept else start
        return dataclasses.replace(self, shards=shards, first=first, places=range(start, stop))

    def by_shard(self, most_records: float = math.inf) -> list["Span"]:
        """A span for each shard. One with more than `most_records` is cut into equal parts."""
        spans = []
        for first, shard in self._starts():
            records = shard.summary.records
            parts = max(1, math.ceil(records / most_records))
            edges = [first + records * part // parts for part in range(parts + 1)]
            for start, stop in itertools.pairwise(edges):
                places = range(start, stop)
                spans.append(dataclasses.replace(self, shards=[shard], first=first, places=places))
        return spans

    def _starts(self) -> Iterator[tuple[int, StoredShard]]:
        sizes = (shard.summary.records for shard in self.shards)
        return zip(itertools.accumulate(sizes, initial=self.first), self.shards, strict=False)

    def records(self) -> Iterator[Record]:
        return self.parsed(Record.parse)

    def parsed(self, parse: Callable[[bytes, str], R]) -> Iterator[R]:
        """`parse` gets each record, and a name for it in case it has none."""
        read = FILE_FORMATS[self.file_format].read
        for first, shard in self._starts():
            start = max(self.places.start - first, 0)
            stop = min(self.places.stop - first, shard.summary.records)
            path, place = self.path(shard), first + start
            found = storage.stat(path)
            if found and found.size == shard.summary.size:
                for record in read(path, start, stop):
                    yield parse(record, f"{self.split}_{place}")
                    place += 1
            if place != first + stop:
                raise BadFile("records are missing or changed; verify the dataset", path)


def map_shards(
    function: Callable[[Span, parallel.Tick], R],
    spans: Sequence[Span],
    title: str,
    *,
    workers: int | None = None,
    decodes: bool = False,
) -> list[R]:
    """Calls `function` for each span on all cores, and returns the results in order.

    The function ticks for each record, which moves the progress bar. It and its results are
    pickled. Whether it `decodes` the images tells if a small job is worth starting processes for.
    """
    records, size = sum(map(len, spans)), sum(span.size for span in spans)
    seconds = parallel.seconds(records, size, decodes=decodes)
    with parallel.Pool(workers) as pool:
        return pool.run(function, spans, parallel.Progress(title, records), seconds=seconds)


def small_features(
    keys: Sequence[str], span: Span, tick: parallel.Tick
) -> list[tuple[example.Features, Member]]:
    """For `map_shards`, on whole shards: these features of each record, and where its image is."""
    rows: list[tuple[example.Features, Member]] = []
    for shard in span.shards:
        rows += listing.records(open_file(span.path(shard)), "image", keys, Listings())
    tick(len(rows))
    return rows


def whole_splits(
    folder: str, file_format: str, splits: dict[str, list[StoredShard]]
) -> dict[str, Span]:
    spans = {}
    for split, shards in splits.items():
        records = sum(shard.summary.records for shard in shards)
        spans[split] = Span(folder, file_format, split, shards, 0, range(records))
    return spans


def each_shard(spans: Iterable[Span], most_records: float = math.inf) -> list[Span]:
    return [part for span in spans for part in span.by_shard(most_records)]
