"""What a build would do, found without writing anything."""

import dataclasses
import logging
from typing import Annotated, Any

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.builder_table import BUILDERS
from imagenet_ilsvrc_tfds.builders import existing, flow, metadata
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.engine import record, source_order, unusable, workspace, writing
from imagenet_ilsvrc_tfds.engine.catalog import ImageSizes, Note
from imagenet_ilsvrc_tfds.engine.plan import Plan, make_plan
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, collected_warnings
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options
from imagenet_ilsvrc_tfds.sources import checksums as archive_checksums
from imagenet_ilsvrc_tfds.sources.own import full_table, tabulating
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions

log = logging.getLogger(__name__)


@checks_options
def check(
    source: storage.PathLike,
    *,
    config: Config | str = "default",
    data_dir: storage.PathLike | None = None,
    deep: Annotated[bool, Option("decode every image")] = False,
    checksums: Annotated[bool, Option("hash the 2012 tars in full")] = False,
    workers: Workers = None,
    write_table: Annotated[
        storage.PathLike | None,
        Option("for folders: write each image's file, label and split to this CSV file"),
    ] = None,
) -> dict[str, Any]:
    """Returns the findings as plain data; `ok` says whether a build should succeed.

    The kind of `config` says which kind of source this is. The table is written even for a source
    that stops, as it is the way out.
    """
    builder_class = BUILDERS["build"]
    for other in BUILDERS.values():
        if isinstance(config, type(other.BUILDER_CONFIGS[0])):
            builder_class = other
    with collected_warnings() as warnings:
        builder = builder_class(data_dir=data_dir, config=config, workers=workers)
        request = builder.request(tfds.download.DownloadConfig(manual_dir=source))
        if write_table:
            found = findings_and_table(request, write_table, deep=deep)
        else:
            found = findings(request, deep=deep, checksums=checksums)
        return found | {"warnings": warnings}


def findings_and_table(request: Request, path: storage.PathLike, *, deep: bool) -> dict[str, Any]:
    """If the source stops, there are only `ok`, `error` and `table`."""
    if not isinstance(request.options, FoldersOptions):
        raise OptionError("write_table is for class folders. Add --for folders.")
    with parallel.Pool(request.workers) as pool:
        rows = tabulating.rows(Source(request.source, pool), request.options)
    target, content = storage.absolute(path), full_table.as_csv(rows)
    if storage.stat(target) and storage.read_bytes(target) != content:
        raise DatasetError(f"{target} exists, and may hold your edits. Give another name.")
    # Before the table is there, as it may be put into the source.
    try:
        found = findings(request, deep=deep, checksums=False)
    except AmbiguousSource as doubt:
        found = {"ok": False, "error": doubt.problem}
    except DatasetError as error:
        found = {"ok": False, "error": str(error)}
    storage.write(target, content)
    return found | {"table": {"path": target, "rows": len(rows)}}


def findings(request: Request, *, deep: bool, checksums: bool) -> dict[str, Any]:
    with parallel.Pool(request.workers) as pool:
        plan = flow.list_and_plan(request, Source(request.source, pool, for_check=True))
        catalog, recipe = plan.catalog, plan.recipe.with_decoding()
        archive_checksums.compare(catalog.archives, request.published_archives, in_full=checksums)
        with_spill = writing.spills(plan, recipe, pool)
        needed = writing.space_needed(plan, workspace.Workspace(request.data_dir), with_spill)
        if deep:
            found, finds = unusable.scan_and_search(plan, recipe, pool)
        else:
            found, finds = unusable.in_listing(plan), None
    verdict = catalog.verdict.completed(_sampled_sizes(plan), finds) if catalog.verdict else None
    _announce([*catalog.notes, *found], verdict, plan.spec.skip_bad)

    splits = {}
    for split, entries in catalog.splits.items():
        splits[split] = {"images": len(entries), "with_box_file": int(entries.have_boxes().sum())}
    bad = [note for note in found if note.kind == "skipped"]
    notes = metadata.by_kind([*catalog.notes, *found])
    del notes["skipped"]
    free = storage.free_space(request.data_dir)
    result = {
        **catalog.overview(),
        "splits": splits,
        "space": {"data_dir": request.data_dir, "needed": needed, "free": free},
        "verdict": verdict,
        "unusable": [{"name": note.where, "reason": note.reason} for note in bad],
        **notes,
    }
    try:
        _require_destination(request, plan, needed)
        unusable.refuse(plan, bad, None)
    except DatasetError as error:
        return {"ok": False, **result, "error": str(error)}
    return {"ok": True, **result}


def _announce(notes: list[Note], verdict: dict[str, Any] | None, skips_bad: bool) -> None:
    kinds = ["left_out", "boxes_dropped", "suspect"]
    if skips_bad:
        kinds.append("skipped")
    metadata.announce_notes([note for note in notes if note.kind in kinds])
    for warning in verdict["warnings"] if verdict else ():
        log.warning("%s", warning)


def _require_destination(request: Request, plan: Plan, needed: int) -> None:
    if not existing.is_built(request):
        flow.require_destination(request)
        storage.require_space(request.target, needed, "for the dataset")
        return
    stored = existing.require_as_asked(request)
    if getattr(request.options, "bboxes", None) is False:  # A build would not look for box files.
        splits = {s: some.with_boxes([None] * len(some)) for s, some in plan.catalog.splits.items()}
        plan = make_plan(dataclasses.replace(plan.catalog, splits=splits), plan.recipe, plan.spec)
    existing.require_same_source(stored, plan, request.source)


def _sampled_sizes(plan: Plan) -> dict[str, ImageSizes]:
    """Of each split's first images, or of those that a source read in order has first."""
    sizes: dict[str, ImageSizes] = {}
    for split in plan.catalog.verdict.to_sample if plan.catalog.verdict else ():
        entries = plan.catalog.splits.get(split, plan.entries[:0])
        rows = source_order.rows(entries) if plan.why_sequential else np.arange(len(entries))
        made = plan.recipe.make_all(entries[rows[: record.SIZES_SAMPLED]])
        sizes[split] = [about.source_size for _, about in made if about.source_size]
    return sizes
