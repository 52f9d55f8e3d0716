"""What a build would do, found without writing anything."""

import dataclasses
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.builders import existing, metadata
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.class_folders import ClassFolders
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.eval_set import ImagenetEval
from imagenet_ilsvrc_tfds.builders.job import Job
from imagenet_ilsvrc_tfds.builders.labelled_boxes import LabelledBoxes
from imagenet_ilsvrc_tfds.engine import build, record, unusable, workspace, writing
from imagenet_ilsvrc_tfds.engine.plan import Plan, in_source_order
from imagenet_ilsvrc_tfds.errors import DatasetError, collected_warnings
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import ImagenetIlsvrc
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.sources.ilsvrc.verdict import compare_archives

# By the command that builds each.
BUILDERS: dict[str, type[Builder]] = {
    "build": ImagenetIlsvrc,
    "eval-set": ImagenetEval,
    "folders": ClassFolders,
    "boxes": LabelledBoxes,
}


def check(
    source: storage.PathLike,
    *,
    config: Config | str = "default",
    data_dir: storage.PathLike | None = None,
    deep: bool = False,
    checksums: bool = False,
    workers: int | None = None,
) -> dict[str, Any]:
    """Returns the findings as plain data; `ok` says whether a build should succeed.

    The kind of `config` says which kind of source this is. `deep` decodes every image, and
    `checksums` hashes the archives that have a published sum.
    """
    own = (b for b in BUILDERS.values() if isinstance(config, type(b.PRESETS["default"])))
    with collected_warnings() as warnings:
        builder = next(own, ImagenetIlsvrc)(data_dir=data_dir, config=config, workers=workers)
        download = tfds.download.DownloadConfig(manual_dir=source)
        return findings(builder, download, deep=deep, checksums=checksums) | {"warnings": warnings}


def findings(builder: Builder, download: Any, *, deep: bool, checksums: bool) -> dict[str, Any]:
    root, job = str(builder.data_dir_root), Job(builder, download)
    with parallel.Pool(builder.settings.workers) as pool:
        plan = build.make_plan(job, Source(job.source, pool, for_check=True))
        catalog, recipe = plan.catalog, plan.recipe.with_decoding()
        compare_archives(catalog.archives, builder.url_infos, in_full=checksums)
        with_spill = writing.spills(plan, recipe, pool)
        needed = writing.space_needed(plan, workspace.Workspace(root), with_spill)
        found = unusable.scan(plan, recipe) if deep else unusable.in_listing(plan)
    verdict = catalog.verdict and catalog.verdict(lambda split: _sampled_sizes(plan, split))
    bad = [note for note in found if note.kind == "skipped"]
    kinds = ("left_out", "boxes_dropped", "suspect", *["skipped"] * plan.skip_bad)
    metadata.announce([note for note in (*catalog.notes, *found) if note.kind in kinds], verdict)
    notes = metadata.by_kind([*catalog.notes, *found])
    del notes["skipped"]
    result = {
        **catalog.overview({} if builder.OWN_IMAGES else facts.OFFICIAL_COUNTS),
        "splits": {
            split: {"images": len(entries), "with_box_file": sum(bool(e.boxes) for e in entries)}
            for split, entries in catalog.splits.items()
        },
        "space": {"data_dir": root, "needed": needed, "free": storage.free_space(root)},
        "verdict": verdict,
        "unusable": [{"name": note.where, "reason": note.reason} for note in bad],
        **notes,
    }
    try:
        _require_destination(job, plan, needed)
        unusable.refuse(plan, bad, None)
    except DatasetError as error:
        return {"ok": False, **result, "error": str(error)}
    return {"ok": True, **result}


def _require_destination(job: Job, plan: Plan, needed: int) -> None:
    if not job.is_built():
        job.require_destination()
        workspace.require_replaceable(job.target)
        storage.require_space(job.target, needed, "for the dataset")
        return
    stored = job.require_as_asked()
    if job.options.get("bboxes") is False:  # A build would not have looked for the box files.
        for entry in plan.entries:
            entry.boxes = None
    existing.require_same_source(stored, dataclasses.replace(plan), job.source)


def _sampled_sizes(plan: Plan, split: str) -> list[tuple[int, int]]:
    """Of the split's first images, or of those that a source read in order has first."""
    entries = plan.catalog.splits.get(split, [])
    entries = in_source_order(entries) if plan.why_sequential else entries
    made = plan.recipe.make_all(entries[: record.SIZES_SAMPLED])
    return [about.source_size for _, about in made if about.source_size]
