"""What a dataset's metadata says about its build."""

import json
import logging
import typing
from collections.abc import Mapping
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders import adapter
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.engine.catalog import NEGATIVE, Catalog, Note, NoteKind
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.engine.writing import Written
from imagenet_ilsvrc_tfds.errors import in_short, listing
from imagenet_ilsvrc_tfds.published import description, places
from imagenet_ilsvrc_tfds.records import file_names, manifest
from imagenet_ilsvrc_tfds.sources import pictures

log = logging.getLogger(__name__)

_NOTES_SHOWN = 5


def describe(request: Request, plan: Plan | None, written: Written, outline: str) -> dict[str, Any]:
    """`info.metadata`. There is no `plan` if a subclass has read a source of its own."""
    catalog = plan.catalog if plan else Catalog("read by a subclass", {}, {})
    label = request.description.label
    if plan and label:
        adapter.set_class_names(label, list(catalog.classes))
    names = _class_names(request.description.info)

    notes = set(catalog.notes)
    counts, negatives, sizes, finds = {}, {}, {}, []
    for split, tally in written.tallies.items():
        notes.update(tally.notes)
        finds += tally.finds
        counts[split] = [tally.labels[number] for number in range(len(names))]
        negatives[split], sizes[split] = tally.labels[NEGATIVE], tally.source_sizes
    findings = plan.conclude_search(finds) if plan else None
    verdict = catalog.verdict.completed(sizes, findings) if catalog.verdict else None
    announce_notes(sorted(notes))
    announce_verdict(verdict)

    has_its_classes = names == list(catalog.classes)
    digest = plan.source_digest if plan else None
    about = {
        **written.statistics,
        **(plan.recipe.summary(written.tallies) if plan else {}),
        "options": request.stored_options,
        "source": {"layout": catalog.layout, "digest": digest, "outline": outline},
        "readable_names": [catalog.classes.get(name, name) for name in names],
        "class_ids": (has_its_classes and catalog.class_ids) or list(range(1, len(names) + 1)),
        "class_counts": counts,
        "notes": by_kind(sorted(notes)),
    }
    if not about["notes"]["suspect"]:
        del about["notes"]["suspect"]
    if catalog.made_with:
        about["source"]["made_with"] = catalog.made_with
    if any(negatives.values()):
        about["negatives"] = negatives
    if verdict:
        about["verdict"] = verdict
    return about | catalog.metadata


def _class_names(info: tfds.core.DatasetInfo) -> list[str]:
    """Those of the feature `label`, or of the boxes' label."""
    features = info.features["objects"].feature if "objects" in info.features else info.features
    label = features["label"] if "label" in features else None  # noqa: SIM401  It has no `get`.
    is_class = isinstance(label, tfds.features.ClassLabel) and label.num_classes
    return list(label.names) if label and is_class else []


def by_kind(notes: list[Note]) -> dict[str, list[dict[str, str]]]:
    kinds: dict[str, list[dict[str, str]]] = {kind: [] for kind in typing.get_args(NoteKind)}
    for note in notes:
        kinds[note.kind].append({"name": note.name, "reason": note.reason})
    return kinds


def announce_notes(notes: list[Note]) -> None:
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


def announce_verdict(verdict: Mapping[str, Any] | None) -> None:
    """A warning that goes on to a list is cut to its first sentence."""
    for warning in verdict["warnings"] if verdict else ():
        if "\n" in warning:
            warning = f"{warning.partition('. ')[0]}. `check` or `info` lists them."
        log.warning("%s", warning)


def _by_reason(notes: list[dict[str, str]]) -> list[str]:
    """A line for each reason: images and possible labels first, and a licence and its like last."""
    names: dict[str, list[str]] = {}
    for note in notes:
        names.setdefault(note["reason"], []).append(note["name"])
    reasons = sorted(names, key=lambda reason: (reason == pictures.UNRELATED, -len(names[reason])))
    return [f"{in_short(names[reason])}: {reason}" for reason in reasons]


def small_files(request: Request, written: Written, about: dict[str, Any]) -> dict[str, bytes]:
    """Every file of the dataset that is not a shard."""
    info, splits = request.description.info, []
    for split, shards in written.shards.items():
        lengths = [shard.summary.records for shard in shards]
        size = sum(shard.summary.payload for shard in shards)
        splits.append(tfds.core.SplitInfo(name=split, shard_lengths=lengths, num_bytes=size))
    info.set_splits(tfds.core.SplitDict(splits))
    adapter.set_metadata(info, {**(info.metadata or {}), **about})
    files = description.written_by(info.write_to_directory)
    if "rgb_mean" in about:
        files[file_names.MEANS] = json.dumps(about["rgb_mean"]).encode()
    digests = manifest.digests({n: data for n, data in files.items() if n != file_names.INFO})
    unusual = description.unusual_info(files)
    listed = manifest.Manifest(written.file_format, written.shards, digests, unusual)
    return files | {file_names.MANIFEST: listed.as_json().encode()}


def save_default_config(request: Request) -> None:
    """So that a bare name loads the default config, even without this package."""
    path = places.default_config_file(request.target)
    content = json.dumps({"default_config_name": request.description.default_config}).encode()
    if not storage.stat(path) or storage.read_bytes(path) != content:
        storage.write(path, content)
