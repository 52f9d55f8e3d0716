"""What a build of an ILSVRC download would do, found without writing anything."""

from pathlib import Path
from typing import Any

from etils import epath

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.builders import metadata
from imagenet_ilsvrc_tfds.builders.ilsvrc import labels
from imagenet_ilsvrc_tfds.builders.ilsvrc.config import IlsvrcConfig
from imagenet_ilsvrc_tfds.files import checksums as archive_checksums
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import ImagenetIlsvrc


def check(
    source: epath.PathLike,
    *,
    config: IlsvrcConfig | str = "default",
    data_dir: epath.PathLike | None = None,
    deep: bool = False,
    checksums: bool = False,
    workers: int | None = None,
) -> dict[str, Any]:
    """Returns the findings as plain data; `ok` says whether a build should succeed.

    `deep` decodes every image, and `checksums` hashes the archives that have a published sum.
    """
    builder = ImagenetIlsvrc(data_dir=data_dir, config=config)
    root = storage.absolute(builder.data_dir_root)
    extract_dir, threads = Path(root, "downloads/extracted"), parallel.Pool(workers)
    job = builder._plan(Source(storage.absolute(source), threads, extract_dir, only_looking=True))
    catalog = job.catalog
    archive_checksums.compare(catalog.archives, builder.url_infos, in_full=checksums)

    found = job.scan(job.recipe.thorough()) if deep else job.unusable_at_sight()
    unusable = [note for note in found if note.kind == "skipped"]
    notes = metadata.by_kind([*catalog.notes, *found])
    del notes["skipped"]
    needed = job.estimate(job.entries()) + catalog.unpack_bytes
    free = storage.free_space(root) if storage.is_local(root) else None
    return {
        "ok": (job.skip_bad or not unusable) and (free is None or needed <= free),
        "layout": catalog.layout,
        "classes": len(catalog.classes),
        "images": {
            split: {"found": catalog.found.get(split, 0), "official": official}
            for split, official in labels.OFFICIAL_COUNTS.items()
        },
        "splits": {
            split: {"images": len(entries), "with_box_file": sum(bool(e.boxes) for e in entries)}
            for split, entries in catalog.splits.items()
        },
        "space": {"data_dir": root, "needed": needed, "free": free},
        "unusable": [{"name": note.where, "reason": note.reason} for note in unusable],
        **notes,
    }
