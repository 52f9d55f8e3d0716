"""The HTML page about a dataset: its metadata, and an equal share of each class's images."""

import base64
import collections
import difflib
import functools
import importlib.resources
import io
import json
import statistics
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import jinja2

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.options import Option, checks_options
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.published import places, report_samples, report_twins
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record

_THUMBNAIL = 200
_THUMBNAIL_WITH_OBJECTS = 400
_THUMBNAIL_OF_TWIN = 280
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
    duplicates: Annotated[
        Mapping[str, Any] | storage.PathLike | None,
        Option("show the twins in this output of `duplicates --json` side by side"),
    ] = None,
) -> None:
    """Writes the page to `out`, with `samples` images of each split, from `classes` or from all.

    By default that is 1,000 images, or every image of a small dataset. `duplicates` is what
    `find_duplicates` has returned, or a JSON file of that.
    """
    stored = Dataset(dataset, data_dir)
    stored.require_images()
    about = stored.metadata
    names = about["readable_names"]
    chosen = _labels(stored, [classes] if isinstance(classes, str) else classes)
    twins = None if duplicates is None else _twins(stored, duplicates)
    options, notes = {}, {}
    for option, value in about["options"].items():
        options[option] = json.dumps(value, ensure_ascii=False)
    for kind in _NOTE_ORDER:
        notes[kind.replace("_", " ").capitalize()] = about["notes"].get(kind)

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
        splits=[_split(stored, split) for split in stored.sizes],
        twins=twins,
        groups=_groups(stored, samples, chosen),
        options=options,
        notes=notes,
        notes_shown=_NOTES_SHOWN,
    )
    places.write_output(out, page.encode(errors="replace"))


def _split(stored: Dataset, split: str) -> dict[str, Any]:
    shards, about = stored.manifest.splits[split], stored.metadata
    return {
        "name": split,
        "images": stored.sizes[split],
        "shards": len(shards),
        "size": storage.size_text(sum(shard.summary.size for shard in shards)),
        "balance": _balance(about["class_counts"][split], about["readable_names"]),
    }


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
    shown = collections.defaultdict(list)
    for split in stored.sizes:
        picked = report_samples.pick(stored, split, samples, chosen)
        make_sample = functools.partial(_sample, names, split)
        for sample in parallel.imap(make_sample, picked, parallel.cores()):
            shown[sample["label"]].append(sample)
    classless = shown.pop(NO_CLASS, None)
    groups = []
    for label in sorted(shown):
        group = {
            "label": label,
            "title": names[label],
            "name": stored.class_names[label],
            "count": sum(some[label] for some in counts.values()),
            "samples": shown[label],
        }
        groups.append(group)
    if classless:
        title = "without a label" if stored.has_labels else "no objects"
        groups.append({"label": None, "title": title, "samples": classless})
    return groups


def _twins(stored: Dataset, duplicates: Mapping[str, Any] | storage.PathLike) -> dict[str, Any]:
    count, groups = report_twins.pick(stored, duplicates)

    def shown(twin: report_twins.Twin) -> dict[str, Any]:
        return twin._asdict() | _thumbnail(twin.read().image, _THUMBNAIL_OF_TWIN)

    def shown_group(group: report_twins.Group) -> dict[str, Any]:
        return group._asdict() | {"twins": [shown(twin) for twin in group.twins]}

    return {"count": count, "groups": list(parallel.imap(shown_group, groups, parallel.cores()))}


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


def _sample(names: list[str], split: str, picked: tuple[int, Record]) -> dict[str, Any]:
    label, record = picked
    boxes = []
    for corners, box_label in zip(record.boxes, record.box_labels, strict=True):
        boxes.append({"corners": corners, "text": names[box_label], "hue": box_label * 137 % 360})
    side = _THUMBNAIL_WITH_OBJECTS if record.label is None else _THUMBNAIL
    about = {"split": split, "label": label, "name": record.name, "boxes": boxes}
    return about | _thumbnail(record.image, side)


def _thumbnail(data: bytes, side: int) -> dict[str, Any]:
    """The image's own size, and a JPEG of it that fits a square of this side."""
    image = codec.open_image(io.BytesIO(data))
    width, height = image.size
    with memory.room_for(width, height):
        image.draft("RGB", (side, side))
        image = codec.to_rgb(image)
        image.thumbnail((side, side))
    thumbnail = io.BytesIO()
    image.save(thumbnail, "JPEG", quality=75)  # Without EXIF, as a model sees it.
    jpeg = base64.b64encode(thumbnail.getvalue()).decode()
    return {"width": width, "height": height, "jpeg": jpeg}
