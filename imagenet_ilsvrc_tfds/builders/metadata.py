"""What a dataset's metadata says about its build."""

import json
import logging
import typing
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.engine.catalog import NEGATIVE, Note, NoteKind
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.engine.record import Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.engine.writing import Written
from imagenet_ilsvrc_tfds.errors import in_short, listing
from imagenet_ilsvrc_tfds.published import description
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.sources import pictures

log = logging.getLogger(__name__)

_NOTES_SHOWN = 5
# The options of release 1.0.0. Any other is stored only where it is used, so that adding an option
# changes no dataset that does without it.
_ALWAYS_STORED = frozenset(
    """seed stats on_bad_image resize quality label_order blacklist test_size bboxes file_name
    classes max_per_class test_fraction copies rotation_range width_shift_range height_shift_range
    shear_range zoom_range channel_shift_range horizontal_flip vertical_flip fill_mode cval
    train_fraction annotations label_map""".split()  # noqa: SIM905
)


def options(config: Config, defaults: Config, max_examples: int | None) -> dict[str, Any]:
    usual = defaults.options()
    used = {k: v for k, v in config.options().items() if k in _ALWAYS_STORED or v != usual[k]}
    return {**used, "max_examples_per_split": max_examples}


def describe(plan: Plan, written: Written, options: dict[str, Any]) -> dict[str, Any]:
    catalog, tallies = plan.catalog, written.tallies
    labels = range(len(catalog.classes))
    notes = sorted({*catalog.notes, *(note for tally in tallies.values() for note in tally.notes)})
    verdict = catalog.verdict and catalog.verdict(lambda s: tallies.get(s, Tally()).source_sizes)
    announce(notes, verdict)
    negatives = {split: tally.labels[NEGATIVE] for split, tally in tallies.items()}
    return {
        **written.statistics,
        "options": options,
        "source": {"layout": catalog.layout, "digest": plan.source_digest},
        "readable_names": list(catalog.classes.values()),
        "class_ids": catalog.class_ids or [label + 1 for label in labels],
        "class_counts": {split: [t.labels[i] for i in labels] for split, t in tallies.items()},
        "notes": {kind: some for kind, some in by_kind(notes).items() if some or kind != "suspect"},
        **({"negatives": negatives} if any(negatives.values()) else {}),
        **({"verdict": verdict} if verdict else {}),
        **catalog.metadata,
    }


def by_kind(notes: list[Note]) -> dict[str, list[dict[str, str]]]:
    return {
        kind: [{"name": note.name, "reason": note.reason} for note in notes if note.kind == kind]
        for kind in typing.get_args(NoteKind)
    }


def announce(notes: list[Note], verdict: dict[str, Any] | None) -> None:
    """A loss is a warning. A repair is only counted."""
    for kind, found in by_kind(notes).items():
        title = f"{kind.replace('_', ' ').capitalize()} ({len(found):,})"
        if found and kind in ("repaired", "boxes_mended"):
            log.info("%s: see the dataset's report or metadata.", title)
        elif found and kind == "left_out":
            log.warning("%s:\n%s", title, listing(_by_reason(found)))
        elif found:
            lines = [f"{note['name']}: {note['reason']}" for note in found]
            log.warning("%s:\n%s", title, listing(lines, _NOTES_SHOWN))
    for warning in verdict["warnings"] if verdict else ():
        log.warning("%s", warning)


def _by_reason(notes: list[dict[str, str]]) -> list[str]:
    """A line for each reason: images and possible labels first, and a licence and its like last."""
    names: dict[str, list[str]] = {}
    for note in notes:
        names.setdefault(note["reason"], []).append(note["name"])
    reasons = sorted(names, key=lambda reason: (reason == pictures.UNRELATED, -len(names[reason])))
    return [f"{in_short(names[reason])}: {reason}" for reason in reasons]


def save(
    info: tfds.core.DatasetInfo, work: Workspace, written: Written, about: dict[str, Any]
) -> None:
    """Puts the small files beside the shards."""
    splits = [
        tfds.core.SplitInfo(
            name=split,
            shard_lengths=[shard.summary.records for shard in some],
            num_bytes=sum(shard.summary.payload for shard in some),
        )
        for split, some in written.shards.items()
    ]
    info.set_splits(tfds.core.SplitDict(splits))
    info.metadata.update(about)
    files = description.written_by(info.write_to_directory)
    if "rgb_mean" in about:
        files["imagenet_mean.json"] = json.dumps(about["rgb_mean"]).encode()
    digests = manifest.digests({n: data for n, data in files.items() if n != description.INFO})
    listed = manifest.Manifest(info.file_format.value, written.shards, digests)
    for name, content in (files | {manifest.FILE_NAME: listed.as_json().encode()}).items():
        work.store.write(f"{work.content}/{name}", content, durable=True)


def config_folder(version_folder: str) -> str:
    return f"{version_folder.rsplit('/', 2)[0]}/.config"


def save_default_config(version_folder: str) -> None:
    """So that a bare name loads the config `default`, even without this package."""
    path = f"{config_folder(version_folder)}/metadata.json"
    content = json.dumps({"default_config_name": "default"}).encode()
    if not storage.stat(path) or storage.read_bytes(path) != content:
        storage.write(path, content)
