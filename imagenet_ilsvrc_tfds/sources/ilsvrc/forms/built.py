"""A dataset that is already built: TFDS's `imagenet2012`, or one of ours."""

import functools
import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import FileBlob, MissingBlob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.records import listing as records
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, rows
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import (
    THINNING,
    Download,
    Part,
    Request,
    Row,
    SourceDataset,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered

log = logging.getLogger(__name__)

_INFO = "dataset_info.json"
_SHARD = rf".*-{numbered.SPLIT}\.(tfrecord|array_record)-{numbered.INDEX_OF_COUNT}"
_VERSION = re.compile(r"\d+\.\d+\.\d+")


def find(given: Folder, request: Request) -> Download | None:
    folder = _version_folder(given)
    if folder is None:
        return None
    try:
        info = json.loads(text.read(folder.files()[_INFO]))
        lengths = {s["name"]: [int(n) for n in s["shardLengths"]] for s in info["splits"]}
        if info["name"] not in ("imagenet2012", "imagenet_ilsvrc"):
            raise DatasetError(
                f"{folder.where} is the dataset {info['name']}. Of built datasets, only "
                "imagenet2012 and imagenet_ilsvrc can be a source."
            )
        listed = folder.files().get("label.labels.txt")
        classes = [line for _, line in text.lines(listed)] if listed else []
        download = Download(f"TFDS {info['name']}", [folder, given])
        download.stated_names = {listed.where: classes} if listed else {}
        destinations = {"test": "unlabelled"}
        if info["name"] == "imagenet_ilsvrc":
            metadata = json.loads(text.read(folder.files()["metadata.json"]))
            destinations = {"test": _adopt(download, metadata, classes, set(lengths), request)}
    except MALFORMED as error:
        raise DatasetError(
            f"{folder.where}: its description is missing or damaged ({error!r}). "
            "Copy or build the dataset again."
        ) from None

    wanted = [split for split in lengths if request.wants(destinations.get(split, split))]
    found = numbered.by_split(folder.files().values(), _SHARD, wanted.__contains__)
    keys = [
        "name",
        "file_name",
        "label",
        "real_label",
        *(["bboxes"] if request.wants_boxes else []),
    ]
    for split in wanted:
        if len(files := found.get(split, [])) != len(lengths[split]):
            raise DatasetError(
                f"{folder.where} has {len(files):,} shards of {split}, and {_INFO} lists "
                f"{len(lengths[split]):,}. Copy or build the dataset again."
            )
        list_rows, destination = functools.partial(_rows, keys=keys), destinations.get(split, split)
        download.parts += [
            Part(file, destination, list_rows, length)
            for file, length in zip(files, lengths[split], strict=True)
        ]
    return download


def _version_folder(folder: Folder) -> Folder | None:
    """Itself, or the newest version in it or in its `imagenet2012`."""
    if _INFO in folder.files():  # Hugging Face has files of this name, too.
        return (
            folder if not any(n.endswith((".arrow", ".parquet")) for n in folder.files()) else None
        )
    inner = folder.folders()
    built = [name for name in inner if _VERSION.fullmatch(name) and _INFO in inner[name].files()]
    if built:
        return inner[max(built, key=lambda name: [int(n) for n in name.split(".")])]
    return _version_folder(inner["imagenet2012"]) if "imagenet2012" in inner else None


def _adopt(
    download: Download,
    metadata: dict[str, Any],
    classes: list[str],
    has: set[str],
    request: Request,
) -> str:
    """Takes over what a dataset of ours knows. Returns the split that its test split goes to."""
    folder = download.metadata_folders[0]
    stored, asked = metadata["options"], request.options.options()
    notes = [Note(kind, **note) for kind, some in metadata["notes"].items() for note in some]
    skipped = [note for note in notes if note.kind == "skipped"]
    if lacks := list(_shortfalls(stored, asked, has, len(skipped))):
        raise DatasetError(
            f"{folder.where} cannot give what the options ask for:\n{listing(lacks)}\n"
            "Change those options, or build from the download."
        )
    repaired = [note.name for note in notes if note.kind == "repaired"]
    if repaired and asked["crop"] and not stored.get("crop"):
        log.warning(
            "These images were repaired, so their crops differ a little from those of the "
            "download (%s):\n%s",
            f"{len(repaired):,}",
            listing(repaired, 30),
        )
    thinned = any(stored.get(option) for option in THINNING)
    # Skipped images took part in the first choice of the test split, so they do in this one too.
    ranked = [note for note in skipped if facts.WNID.match(note.name) and not thinned]
    if ranked:
        download.parts.append(Part(folder, "train", functools.partial(_skipped, notes=ranked)))
    download.earlier = SourceDataset(
        dict(zip(classes, metadata["readable_names"], strict=True)),
        stored,
        sorted(set(notes) - set(ranked)),
        metadata.get("verdict"),
    )
    return "test" if thinned else "train"


def _shortfalls(
    stored: dict[str, Any], asked: dict[str, Any], has: set[str], skipped: int
) -> Iterator[str]:
    def differs(option: str) -> bool:
        return bool(
            stored.get(option, "jpeg" if option == "encoding" else None) != asked.get(option)
        )

    def exceeds(option: str) -> bool:
        return bool(stored.get(option)) and (asked[option] or float("inf")) > stored[option]

    if stored.get("max_examples_per_split"):
        yield "it is a trial, made with max_examples_per_split"
    if stored.get("crop") and any(map(differs, ["crop", "resize", "encoding"])):
        yield "its images were cropped: crop, resize and encoding must stay as they are"
    elif stored["resize"] and asked["crop"] and differs("crop"):
        yield "its images were shrunk, and a crop must be made from the originals"
    elif exceeds("resize"):
        yield f"its images were shrunk: resize can be {stored['resize']} at most"
    elif stored["resize"] and not differs("resize") and differs("quality"):
        yield f"its images were shrunk at quality {stored['quality']}: give that, or a lower resize"
    if stored["classes"] and not set(asked["classes"] or ["all"]) <= set(stored["classes"]):
        some = " ".join(stored["classes"][:5]) + " ..." * (len(stored["classes"]) > 5)
        yield f"other classes were left out: classes must be among its label.labels.txt ({some})"
    if stored["blacklist"] and not asked["blacklist"] and "validation" in has:
        yield "the blacklisted validation images were left out: blacklist must stay on"
    if skipped and asked["on_bad_image"] != "skip":
        yield f"{skipped:,} unusable images were left out: on_bad_image must be skip"
    if exceeds("max_per_class"):
        yield f"images were left out: max_per_class can be {stored['max_per_class']} at most"
    for option in ("images", "exclude"):
        if stored.get(option) and differs(option):
            yield f"images were left out by a list: {option} must be that same list"
    if any(stored.get(option) for option in THINNING):
        # Which images these options choose depends on those that are gone.
        fixed = ["seed", "test_size", "classes"] if "test" in has or asked["test_size"] != 0 else []
        was_sampled = stored["max_per_class"] or stored.get("fraction")
        fixed += ["seed", "images"] if was_sampled or "test" in has else []
        fixed += ["fraction"]
        for option in filter(differs, dict.fromkeys(fixed)):
            yield f"images to choose from were left out: {option} must stay {stored.get(option)}"


def _rows(file: FileBlob, listings: Listings, *, keys: list[str]) -> Iterator[Row]:
    for features, image in records.records(file, "image", keys, listings):
        name = records.text(features, "name") or records.text(features, "file_name")
        boxes = features.get("bboxes", [])
        corners = zip(boxes[1::4], boxes[0::4], boxes[3::4], boxes[2::4], strict=False)
        label, real = next(iter(features.get("label", [])), None), features.get("real_label", ())
        yield Row(name, label, image, rows.annotation(corners), real_label=real)


def _skipped(folder: Folder, listings: Listings, *, notes: list[Note]) -> Iterator[Row]:
    return (Row(n.name, None, MissingBlob(n.name, 0, folder.where, n.reason)) for n in notes)
