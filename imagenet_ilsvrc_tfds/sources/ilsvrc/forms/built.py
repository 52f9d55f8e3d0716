"""A dataset that is already built: TFDS's `imagenet2012`, or one of ours."""

import functools
import json
import logging
import re
from collections.abc import Collection, Iterator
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
    Row,
    SourceDataset,
    SourceQuery,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered, shortfalls

log = logging.getLogger(__name__)

_INFO, _METADATA = "dataset_info.json", "metadata.json"
_SHARD = rf".*-{numbered.SPLIT}\.(tfrecord|array_record)-{numbered.INDEX_OF_COUNT}"
_VERSION = re.compile(r"\d+\.\d+\.\d+")


def find(given: Folder, query: SourceQuery) -> Download | None:
    folder = _version_folder(given)
    if folder is None:
        return None
    try:
        info = json.loads(text.read(folder.files()[_INFO]))
        is_ours = _is_ours(info["name"], folder)
        if is_ours and query.found:  # Its options hold for all its splits, so none comes alone.
            return None
        lengths = {}
        for split in info["splits"]:
            lengths[split["name"]] = list(map(int, split["shardLengths"]))

        download = Download(f"TFDS {info['name']}", [folder, given], stated_names={})
        classes = []
        if listed := folder.files().get("label.labels.txt"):
            classes = [line for _, line in text.lines(listed)]
            download.stated_names = {listed.where: classes}
        metadata = {}
        if is_ours or _METADATA in folder.files():  # An alias called imagenet2012 has one too.
            metadata = json.loads(text.read(folder.files()[_METADATA]))
        if "options" in metadata:
            download.losses = shortfalls.losses(metadata, lengths, query.classes)
        test_goes_to = "unlabelled"
        if is_ours:
            if not query.as_it_is:
                _require_options(folder, metadata, lengths, query)
            test_goes_to = _adopt(download, metadata, classes)
    except MALFORMED as error:
        raise DatasetError(
            f"{folder.where}: its description is missing or damaged ({error!r}). "
            "Copy or build the dataset again."
        ) from None

    for split, shard_lengths in lengths.items():
        destination = test_goes_to if split == "test" else split
        if query.wants(destination):
            download.parts += _parts(folder, split, destination, shard_lengths, query)
    return download if download.parts else None


def _version_folder(folder: Folder) -> Folder | None:
    """Itself, or the newest version in it or in its `imagenet2012`."""
    if _INFO in folder.files():
        is_hugging_faces = any(name.endswith((".arrow", ".parquet")) for name in folder.files())
        return None if is_hugging_faces else folder
    versions, inner = {}, folder.folders()
    for name in filter(_VERSION.fullmatch, inner):
        if _INFO in inner[name].files():
            versions[tuple(map(int, name.split(".")))] = inner[name]
    if versions:
        return versions[max(versions)]
    return _version_folder(inner["imagenet2012"]) if "imagenet2012" in inner else None


def _is_ours(name: str, folder: Folder) -> bool:
    if name not in ("imagenet2012", "imagenet_ilsvrc"):
        raise DatasetError(
            f"{folder.where} is the dataset {name}. Of built datasets, only imagenet2012 and "
            "imagenet_ilsvrc can be a source."
        )
    return name == "imagenet_ilsvrc"


def _require_options(
    folder: Folder, metadata: dict[str, Any], splits: Collection[str], query: SourceQuery
) -> None:
    stored, asked, notes = metadata["options"], query.options.options(), metadata["notes"]
    if lacks := shortfalls.of_options(stored, asked, splits, len(notes.get("skipped", ()))):
        raise DatasetError(
            f"{folder.where} cannot give what the options ask for:\n{listing(lacks)}\n"
            "Change those options, or build from the download."
        )
    repaired = [note["name"] for note in notes.get("repaired", ())]
    if repaired and asked["crop"] and not stored.get("crop"):
        log.warning(
            "These images were repaired, so their crops differ a little from those of the "
            "download (%s):\n%s",
            f"{len(repaired):,}",
            listing(repaired, 30),
        )


def _adopt(download: Download, metadata: dict[str, Any], classes: list[str]) -> str:
    """Takes over what a dataset of ours knows. Returns the split that its test split goes to."""
    is_thinned = any(map(metadata["options"].get, THINNING))
    notes, skipped_in_train = set(), []
    for kind, of_kind in metadata["notes"].items():
        for stored in of_kind:
            note = Note(kind, **stored)
            if kind == "skipped" and facts.WNID.match(note.name) and not is_thinned:
                skipped_in_train.append(note)
            else:
                notes.add(note)
    # Skipped images took part in the first choice of the test split, so they do in this one too.
    if skipped_in_train:
        list_rows = functools.partial(_skipped, notes=skipped_in_train)
        download.parts.append(Part(download.metadata_folders[0], "train", list_rows))
    readable_names = dict(zip(classes, metadata["readable_names"], strict=True))
    download.earlier = SourceDataset(
        readable_names, metadata["options"], sorted(notes), metadata.get("verdict")
    )
    # Once images are gone, choosing again would give another test split.
    return "test" if is_thinned else "train"


def _parts(
    folder: Folder, split: str, destination: str, lengths: list[int], query: SourceQuery
) -> list[Part]:
    found = numbered.by_split(folder.files().values(), _SHARD, lambda name: name == split)
    files = found.get(split, [])
    if len(files) != len(lengths):
        raise DatasetError(
            f"{folder.where} has {len(files):,} shards of {split}, and {_INFO} lists "
            f"{len(lengths):,}. Copy or build the dataset again."
        )
    keys = ["name", "file_name", "label", "real_label"]
    if query.wants_boxes:
        keys.append("bboxes")
    list_rows = functools.partial(_rows, keys=keys)
    shards = zip(files, lengths, strict=True)
    return [Part(file, destination, list_rows, length) for file, length in shards]


def _rows(file: FileBlob, listings: Listings, *, keys: list[str]) -> Iterator[Row]:
    for features, image in records.records(file, "image", keys, listings):
        name = records.text(features, "name") or records.text(features, "file_name")
        boxes = features.get("bboxes", [])  # Each is ymin, xmin, ymax, xmax.
        corners = zip(boxes[1::4], boxes[0::4], boxes[3::4], boxes[2::4], strict=False)
        label, real = next(iter(features.get("label", [])), None), features.get("real_label", ())
        yield Row(name, label, image, rows.annotation(corners), real_label=real)


def _skipped(folder: Folder, listings: Listings, *, notes: list[Note]) -> Iterator[Row]:
    return (Row(n.name, None, MissingBlob(n.name, 0, folder.where, n.reason)) for n in notes)
