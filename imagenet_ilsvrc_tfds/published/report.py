"""The HTML page about a dataset: its metadata, and an equal share of each class's images."""

import base64
import collections
import difflib
import functools
import heapq
import importlib.resources
import io
import itertools
import json
import statistics
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import jinja2

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.options import Option, checks_options
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record

_THUMBNAIL = 200
_THUMBNAIL_WITH_OBJECTS = 400
_NOTES_SHOWN = 200
_NAMED_BARS = 40  # With more classes than this, the plot is a profile without names.
_NOTE_ORDER = "suspect", "skipped", "left_out", "repaired", "boxes_dropped", "boxes_mended"


@checks_options
def write_report(
    dataset: DatasetLike,
    out: storage.PathLike,
    *,
    data_dir: storage.PathLike | None = None,
    samples: Annotated[
        int | None, Option("per split (default: 1,000, or all of a small dataset)")
    ] = None,
    classes: Annotated[
        Sequence[str] | None, Option("show only these classes", metavar="NAME", several=True)
    ] = None,
) -> None:
    """Writes the page to `out`, with `samples` images of each split, from `classes` or from all.

    By default that is 1,000 images, or every image of a small dataset.
    """
    stored = Dataset(dataset, data_dir)
    about = stored.metadata
    names = about["readable_names"]
    chosen = _labels(stored, [classes] if isinstance(classes, str) else classes)
    splits = [
        {
            "name": split,
            "images": size,
            "shards": len(stored.manifest.splits[split]),
            "size": storage.size_text(sum(s.summary.size for s in stored.manifest.splits[split])),
            "balance": _balance(about["class_counts"][split], names),
        }
        for split, size in stored.sizes.items()
    ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["thousands"] = "{:,}".format
    environment.filters["ticks"] = _ticks
    template = importlib.resources.files(__package__).joinpath("report.html").read_text("utf-8")
    page = environment.from_string(template).render(
        name=stored.name,
        about=about,
        first_label=f"Label 0 is {names[0].partition(',')[0]}.",
        file_format=stored.manifest.file_format,
        counted="images" if stored.has_labels else "boxes",
        splits=splits,
        groups=_groups(stored, samples, chosen),
        options={name: json.dumps(v, ensure_ascii=False) for name, v in about["options"].items()},
        notes={k.replace("_", " ").capitalize(): about["notes"].get(k) for k in _NOTE_ORDER},
        notes_shown=_NOTES_SHOWN,
    )
    places.write_output(out, page.encode(errors="replace"))


def _labels(stored: Dataset, classes: Sequence[str] | None) -> set[int] | None:
    """A class is known by its name, and by each of its readable ones."""
    if not classes:
        return None
    known = collections.defaultdict(set)
    for label, readable in enumerate(stored.metadata["readable_names"]):
        for name in (stored.class_names[label], readable, *readable.split(", ")):
            known[name.casefold().replace("_", " ")].add(label)
    labels: set[int] = set()
    for name in classes:
        if (key := name.casefold().replace("_", " ")) not in known:
            near = ", ".join(difflib.get_close_matches(key, known, cutoff=0))
            raise OptionError(f"{stored.name} has no class {name!r}. The nearest are: {near}.")
        labels |= known[key]
    return labels


def _groups(stored: Dataset, samples: int | None, chosen: set[int] | None) -> list[dict[str, Any]]:
    """Each class that has images to show, with those of all splits side by side."""
    names, counts = stored.metadata["readable_names"], stored.metadata["class_counts"]
    picked = (
        (split, label, record)
        for split in stored.sizes
        for label, record in pick(stored, split, samples, chosen)
    )
    shown = collections.defaultdict(list)
    for sample in parallel.imap(functools.partial(_sample, names), picked, parallel.cores()):
        shown[sample["label"]].append(sample)
    classless = shown.pop(NO_CLASS, None)
    groups = [
        {
            "label": label,
            "title": names[label],
            "name": stored.class_names[label],
            "count": sum(some[label] for some in counts.values()),
            "samples": shown[label],
        }
        for label in sorted(shown)
    ]
    title = "without a label" if stored.has_labels else "no objects"
    return groups + ([{"label": None, "title": title, "samples": classless}] if classless else [])


def _ticks(most: int) -> list[int]:
    """Round numbers from 0 that reach `most` in at most five steps."""
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step = next(step for step in steps if 5 * step >= most)
    return list(range(0, most + step, step))


def _balance(counts: list[int], names: list[str]) -> dict[str, Any]:
    bars = list(zip(names, counts, strict=True))
    named = len(bars) <= _NAMED_BARS
    return {
        "named": named,
        "bars": bars if named else sorted(bars, key=lambda bar: -bar[1]),
        "most": max(counts),
        "median": round(statistics.median(counts)),
        "least": min(counts),
        "empty": counts.count(0),
    }


def _sample(names: list[str], picked: tuple[str, int, Record]) -> dict[str, Any]:
    split, label, record = picked
    image = codec.open_image(io.BytesIO(record.image))
    width, height = image.size
    side = _THUMBNAIL_WITH_OBJECTS if record.label is None else _THUMBNAIL
    with memory.room_for(width, height):
        image.draft("RGB", (side, side))
        image = codec.to_rgb(image)
        image.thumbnail((side, side))
    thumbnail = io.BytesIO()
    image.save(thumbnail, "JPEG", quality=75)  # Without EXIF, as a model sees it.
    return {
        "split": split,
        "label": label,
        "name": record.name,
        "width": width,
        "height": height,
        "jpeg": base64.b64encode(thumbnail.getvalue()).decode(),
        "boxes": [
            {"corners": corners, "text": names[label], "hue": label * 137 % 360}
            for corners, label in zip(record.boxes, record.box_labels, strict=True)
        ],
    }


WHOLE_UP_TO = 3000  # Images in all splits.
PER_SPLIT = 1000
# The records are shuffled, so this many hold nearly every class, and a rare one costs no full pass.
_MOST_READ = 30_000


def pick(
    stored: Dataset, split: str, samples: int | None, classes: set[int] | None
) -> Iterator[tuple[int, Record]]:
    """Records in the stored order, each with the class to show it under."""
    size, total = stored.sizes[split], sum(stored.sizes.values())
    counts = dict(enumerate(stored.metadata["class_counts"][split]))
    # A wrong label is an original's fault, so augmented copies make way when room is short.
    copies = stored.metadata["options"].get("copies", 1) if split == "train" else 1
    whole = total - size + size // copies <= WHOLE_UP_TO
    originals_only = copies > 1 and samples is None and total > WHOLE_UP_TO
    if originals_only:
        size, counts = size // copies, {label: n // copies for label, n in counts.items()}
    wanted = min(size, samples if samples is not None else WHOLE_UP_TO if whole else PER_SPLIT)

    if not any(counts.values()):
        counts[NO_CLASS] = size
    elif not stored.has_labels:  # A twentieth is for images without objects.
        counts[NO_CLASS] = wanted // 20
    if classes is not None:
        counts = {label: count for label, count in counts.items() if label in classes}
    if wanted == size and classes is None:
        room = collections.Counter(dict.fromkeys(counts, size))
    else:
        room = _equal_shares(counts, wanted)

    left = min(wanted, room.total())
    if not left:
        return
    span = stored.splits[split]
    if not (classes or whole):
        span = span.part(0, min(len(span), max(_MOST_READ, 4 * wanted) * copies))
    for record in span.records():
        if originals_only and record.name.rpartition("#")[2].isdigit():
            continue
        labels = record.box_labels or [NO_CLASS if record.label is None else record.label]
        if open_labels := [label for label in labels if room[label]]:
            label = min(open_labels, key=counts.__getitem__)
            yield label, record
            room[label] -= 1
            if not (left := left - 1):
                return


def _equal_shares(counts: dict[int, int], total: int) -> collections.Counter[int]:
    """Gives one to each class in turn, passing over those that have no more."""
    turns = (zip(range(min(n, total)), itertools.repeat(label)) for label, n in counts.items())
    given = itertools.islice(heapq.merge(*turns), total)
    return collections.Counter(label for _, label in given)
