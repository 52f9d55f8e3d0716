"""Gathers what the page shows: the metadata, and the first records of each split."""

import base64
import importlib.resources
import io
import json
import statistics
from pathlib import Path
from typing import Any

import jinja2
from etils import epath

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike, Record

_THUMBNAIL = 420
_NOTES_SHOWN = 200
_NAMED_BARS = 40  # With more classes than this, the plot is a profile without names.
_NOTE_TITLES = {
    "skipped": "Skipped",
    "left_out": "Left out",
    "repaired": "Repaired",
    "boxes_dropped": "Boxes dropped",
    "boxes_mended": "Boxes mended",
}


def write_report(
    dataset: DatasetLike,
    out: epath.PathLike,
    *,
    data_dir: epath.PathLike | None = None,
    samples: int = 18,
) -> None:
    """Writes the page to `out`, with `samples` images of each split."""
    if samples < 0:
        raise OptionError(f"samples is {samples}; give 0 or more.")
    stored = Dataset(dataset, data_dir)
    about = stored.metadata
    names = about["readable_names"]
    splits = [
        {
            "name": split,
            "images": size,
            "shards": len(stored.manifest.splits[split]),
            "size": storage.size_text(sum(s.summary.size for s in stored.manifest.splits[split])),
            "balance": _balance(about["class_counts"][split], names),
            "samples": [_sample(record, names) for record in stored.records(split, 0, samples)],
        }
        for split, size in stored.sizes.items()
    ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["thousands"] = "{:,}".format
    template = importlib.resources.files(__package__).joinpath("page.html").read_text("utf-8")
    page = environment.from_string(template).render(
        name=stored.name,
        about=about,
        file_format=stored.manifest.file_format,
        counted="images" if stored.has_labels else "boxes",
        splits=splits,
        options={name: json.dumps(v, ensure_ascii=False) for name, v in about["options"].items()},
        notes={title: about["notes"][kind] for kind, title in _NOTE_TITLES.items()},
        notes_shown=_NOTES_SHOWN,
    )
    path = Path(storage.absolute(out))
    path.parent.mkdir(parents=True, exist_ok=True)
    with storage.whole_file(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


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


def _sample(record: Record, names: list[str]) -> dict[str, Any]:
    image = codec.open_image(io.BytesIO(record.image))
    width, height = image.size
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    thumbnail = io.BytesIO()
    image.convert("RGB").save(thumbnail, "JPEG", quality=82)  # Without EXIF, as a model sees it.
    labels = record.box_labels if record.label is None else [record.label]
    return {
        "name": record.name,
        "width": width,
        "height": height,
        "jpeg": base64.b64encode(thumbnail.getvalue()).decode(),
        "title": ", ".join(names[label] for label in sorted(set(labels))) or "no objects",
        "label": record.label,
        "boxes": [
            {"corners": corners, "text": names[label], "hue": label * 137 % 360}
            for corners, label in zip(record.boxes, record.box_labels, strict=True)
        ],
    }
