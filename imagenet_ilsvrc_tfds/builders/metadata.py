"""What a dataset's metadata says about its build, and whether a request matches it."""

import json
import logging
import typing
from typing import Any

import tensorflow_datasets as tfds
from etils import epath

from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.engine.catalog import Note, NoteKind
from imagenet_ilsvrc_tfds.engine.job import Job
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.errors import listing
from imagenet_ilsvrc_tfds.records import manifest

log = logging.getLogger(__name__)

_NOTES_SHOWN = 5


def options(config: Config, max_examples: int | None) -> dict[str, Any]:
    return {**config.options(), "max_examples_per_split": max_examples}


def describe(job: Job, tallies: dict[str, Tally], options: dict[str, Any]) -> dict[str, Any]:
    catalog = job.catalog
    labels = range(len(catalog.classes))
    notes = sorted({*catalog.notes, *(note for tally in tallies.values() for note in tally.notes)})
    _announce(notes)
    return {
        "options": options,
        "source": {"layout": catalog.layout, "digest": job.source_digest()},
        "readable_names": list(catalog.classes.values()),
        "class_ids": catalog.class_ids or [label + 1 for label in labels],
        "class_counts": {split: [t.labels[i] for i in labels] for split, t in tallies.items()},
        "notes": by_kind(notes),
        **catalog.metadata,
    }


def by_kind(notes: list[Note]) -> dict[str, list[dict[str, str]]]:
    return {
        kind: [{"name": note.name, "reason": note.reason} for note in notes if note.kind == kind]
        for kind in typing.get_args(NoteKind)
    }


def _announce(notes: list[Note]) -> None:
    """A loss is a warning. A repair is only counted."""
    for kind, found in by_kind(notes).items():
        title = f"{kind.replace('_', ' ').capitalize()} ({len(found):,})"
        if found and kind in ("repaired", "boxes_mended"):
            log.info("%s: see the dataset's report or metadata.", title)
        elif found:
            lines = [f"{note['name']}: {note['reason']}" for note in found]
            log.warning("%s:\n%s", title, listing(lines, _NOTES_SHOWN))


def save(
    info: tfds.core.DatasetInfo,
    folder: epath.Path,
    shards: dict[str, list[manifest.Shard]],
    about: dict[str, Any],
) -> None:
    """dataset_info.json goes last: in a bucket, that is what publishes the dataset."""
    splits = [
        tfds.core.SplitInfo(
            name=split,
            shard_lengths=[shard.summary.records for shard in some],
            num_bytes=sum(shard.summary.payload for shard in some),
        )
        for split, some in shards.items()
    ]
    info.set_splits(tfds.core.SplitDict(splits))
    info.metadata.update(about)
    if "rgb_mean" in about:
        (folder / "imagenet_mean.json").write_text(json.dumps(about["rgb_mean"]))
    info.features.save_config(folder)
    info.metadata.save_metadata(folder)
    manifest.Manifest(info.file_format.value, shards, manifest.file_digests(folder)).save(folder)
    info.write_to_directory(folder)


def differences(
    info: tfds.core.DatasetInfo, defaults: Config, asked: dict[str, Any], file_format: str | None
) -> list[str]:
    """An option that is newer than the dataset had its default. No `file_format` means any."""
    stored = defaults.options() | info.metadata.get("options", {})
    stored["file_format"] = info.file_format.value
    asked = asked | {"file_format": file_format or stored["file_format"]}
    return [
        f"{name}: stored {_short(stored.get(name))}, asked for {_short(value)}"
        for name, value in asked.items()
        if stored.get(name) != value
    ]


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:100]}... ({len(value)} in all)"
