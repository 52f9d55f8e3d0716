"""What a build would do, found without writing anything."""

from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.builders import metadata
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.class_folders import ClassFolders
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.eval_set import ImagenetEval
from imagenet_ilsvrc_tfds.builders.job import Job
from imagenet_ilsvrc_tfds.builders.labelled_boxes import LabelledBoxes
from imagenet_ilsvrc_tfds.engine import build, runners, unusable, writing
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import checksums as archive_checksums
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import ImagenetIlsvrc
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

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
    builder = next(own, ImagenetIlsvrc)(data_dir=data_dir, config=config, workers=workers)
    download = tfds.download.DownloadConfig(manual_dir=source)
    return findings(builder, download, deep=deep, checksums=checksums)


def findings(builder: Builder, download: Any, *, deep: bool, checksums: bool) -> dict[str, Any]:
    root = str(builder.data_dir_root)
    job = Job(builder, download)
    with parallel.Pool(builder.settings.workers) as pool:
        plan = build.make_plan(job, Source(job.source, pool, only_looking=True))
        catalog, recipe = plan.catalog, plan.recipe.decoding()
        archive_checksums.compare(catalog.archives, builder.url_infos, in_full=checksums)
        with_spill = writing.spills(plan, recipe, runners.Runner(pool))
        needed = writing.space_needed(plan, Workspace(root), with_spill)
        found = unusable.scan(plan, recipe) if deep else unusable.in_listing(plan)
    bad = [note for note in found if note.kind == "skipped"]
    notes = metadata.by_kind([*catalog.notes, *found])
    del notes["skipped"]
    free = storage.free_space(root)
    official = {} if builder.OWN_IMAGES else facts.OFFICIAL_COUNTS
    return {
        "ok": (plan.skip_bad or not bad) and (free is None or needed <= free),
        "layout": catalog.layout,
        "classes": len(catalog.classes),
        "images": {
            split: {"found": catalog.found.get(split, 0), "official": count}
            for split, count in official.items()
        },
        "splits": {
            split: {"images": len(entries), "with_box_file": sum(bool(e.boxes) for e in entries)}
            for split, entries in catalog.splits.items()
        },
        "space": {"data_dir": root, "needed": needed, "free": free},
        "unusable": [{"name": note.where, "reason": note.reason} for note in bad],
        **notes,
    }
