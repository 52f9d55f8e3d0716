"""WebDataset shards, as timm publishes them: `<key>.jpg`, `<key>.cls` and `<key>.json`."""

import collections
import contextlib
import functools
import itertools
import json
import re
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.files import archives, tars, text
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, names, rows
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Part, Row, SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered

_NAME = (
    rf"((.*[-_])?{numbered.SPLIT}[-_]|.*[-_])?(?P<index>\d{{1,6}})(-of-(?P<count>\d{{1,6}}))?"
    r"\.tar(\.gz)?"
)
_IMAGES = ("jpg", "jpeg", "png", "webp")
_PATHS_SAMPLED = 8


def find(folder: Folder, query: SourceQuery) -> Download | None:
    files = numbered.files_in(folder)
    if not _has_shards(files):
        return None
    lengths = _lengths(folder.files().get("_info.json"))
    counts: dict[str | None, int] = {split: len(some) for split, some in lengths.items()}
    found = numbered.by_split(files, _NAME, query.wants, counts)
    list_rows = functools.partial(_rows, boxes=query.wants_boxes)
    parts = [
        # A split called test is ILSVRC's, or was taken out of train.
        Part(file, None if split == "test" else split, list_rows, length)
        for split, some in found.items()
        for file, length in zip(some, lengths.get(split) or [None] * len(some), strict=True)
    ]
    return Download("WebDataset shards", [folder], parts=parts) if parts else None


def _has_shards(files: list[Blob]) -> bool:
    """`val_256.tar`, or `part_1.tar` and `part_2.tar`, may be plain archives of images."""
    numbered_tars = {}
    for blob in files:
        if named := re.fullmatch(_NAME, blob.name):
            numbered_tars[int(named["index"])] = blob
    if not numbered_tars:
        return False
    first = numbered_tars[min(numbered_tars)]
    if not isinstance(first, FileBlob):
        return True
    with contextlib.closing(archives.paths(first)) as paths:
        some = list(itertools.islice(paths, _PATHS_SAMPLED))
    if any(path.endswith((".cls", ".json")) for path in some):
        return True
    return min(numbered_tars) == 0 and not any(path.endswith(".tar") for path in some)


def _lengths(info: Blob | None) -> dict[str | None, list[int | None]]:
    """The number of samples in each shard of each split."""
    try:
        about = json.loads(text.read(info))["splits"] if info else {}
        return {
            "validation" if split in ("val", "valid") else split: [
                int(n) for n in each["shard_lengths"]
            ]
            for split, each in about.items()
        }
    except MALFORMED as error:
        raise DatasetError(
            f"{info and info.where}: expected the shard_lengths of each split ({error!r}). "
            "Download it again, or remove it."
        ) from None


def _rows(file: FileBlob, listings: Listings, *, boxes: bool) -> Iterator[Row]:
    samples: dict[str, dict[str, Blob]] = collections.defaultdict(dict)
    for path, member in tars.items(file, (".cls", ".json"), listings):
        folder, slash, name = path.rpartition("/")
        key, _, kind = name.partition(".")  # The first dot ends the key.
        if member is None or not key or not kind:
            continue
        sample = samples[folder + slash + key]
        if not isinstance(member, Blob) or sample.setdefault(kind.lower(), member) is not member:
            raise DatasetError(
                f"{file.where}: {path} is a link, or occurs twice. Write the shard again."
            )
    for key, sample in samples.items():
        try:
            yield _row(key, sample, boxes)
        except MALFORMED as error:
            raise DatasetError(
                f"{file.where}: the sample {key} has {', '.join(sample)}; expected an image, and "
                f"its label in .cls or .json ({error}). Download or write the shard again."
            ) from None


def _row(key: str, sample: dict[str, Blob], boxes: bool) -> Row:
    image = next((sample[kind] for kind in _IMAGES if kind in sample), None)
    if image is None:
        raise ValueError("no image")
    about = json.loads(sample["json"].read(limits.LIST_BYTES)) if "json" in sample else {}
    label = about.get("label") if type(about.get("label")) is int else None
    if "cls" in sample:
        said, stated = text.read(sample["cls"]).strip(), label
        label = said if facts.WNID.fullmatch(said) else int(said)
        if isinstance(label, int) and stated not in (None, label):
            raise ValueError(f".cls says {label} and .json says {stated}")
    stated_name = about.get("filename") or about.get("file_name")
    name = str(stated_name) if stated_name and not names.match_image(key) else key
    corners = about.get("bboxes", ()) if boxes else ()
    found = rows.annotation((float(b), float(a), float(d), float(c)) for a, b, c, d in corners)
    return Row(name, label, image, found)
