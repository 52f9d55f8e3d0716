"""Unpacking, from the lease to the published tree."""

import dataclasses
import json
import logging
import os
import re
from collections.abc import Sequence
from typing import Annotated

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.sources.ilsvrc.options import IlsvrcOptions
from imagenet_ilsvrc_tfds.sources.ilsvrc.source_orders import ORDERS
from imagenet_ilsvrc_tfds.storage import attempts, staging
from imagenet_ilsvrc_tfds.unpacking import images, indexes, journal, publishing, trees
from imagenet_ilsvrc_tfds.unpacking.trees import Tree

log = logging.getLogger(__name__)

RECEIPT = ".unpacked.json"
_LAYOUT = staging.Layout(
    patterns=(
        rf"content/({trees.IMAGE_PATHS}|{indexes.PATHS}|{re.escape(RECEIPT)})",
        journal.PATHS,
        r"listings/\w+\.gz",
    ),
    last_file=RECEIPT,
    resumable=True,
)


@checks_options
def unpack(
    source: places.DatasetLike,
    out: storage.PathLike,
    *,
    copy: Annotated[bool, Option("copy the images, even where hard links would do")] = False,
    allow_incomplete: Annotated[bool, Option("unpack a source that lacks some images")] = False,
    classes: Annotated[
        Sequence[str] | str | os.PathLike[str] | None,
        Option("keep only these WNIDs, or those in this file", metavar="NAME", several=True),
    ] = None,
    edited_devkit: Annotated[
        bool, Option("use a devkit's validation labels that differ from ILSVRC's")
    ] = False,
    source_labels: Annotated[
        str | None, Option("the order of the source's own label numbers", ORDERS)
    ] = None,
    data_dir: storage.PathLike | None = None,
    workers: Workers = None,
) -> dict[str, int]:
    """Makes the folder `out`, and returns the number of images in its `train` and its `val`.

    `source` is a download, or a built dataset: its folder, its name in `data_dir`, or its builder.
    """
    options = IlsvrcOptions(
        label_order="wnid",
        blacklist=False,
        test_size=0,
        classes=classes,
        source_labels=source_labels,
        allow_incomplete=bool(allow_incomplete),
        edited_devkit=bool(edited_devkit),
    )
    given = source if isinstance(source, str | os.PathLike) else source.data_dir
    path, target = places.source_path(given, places.root(data_dir)), storage.resolved(out)
    if not storage.is_local(target):
        raise DatasetError(f"{target} is in a bucket, and the trainers read from a file system.")

    with parallel.Pool(workers) as pool:
        staging.recover(target, _LAYOUT)
        if storage.stat(f"{target}/{RECEIPT}"):
            tree = _already_unpacked(Source(path, pool), target, options, copy=copy)
        else:
            tree = _make(Source(path, pool), target, options, copy=copy)
    for warning in tree.warnings:
        log.warning("%s", warning)
    return tree.counts()


def _make(source: Source, target: str, options: IlsvrcOptions, *, copy: bool) -> Tree:
    with staging.staged(target, _LAYOUT) as staged:
        publishing.require_empty(target)
        staged.check_can_publish()
        attempt = staged.attempt
        source = dataclasses.replace(source, listings=Listings(f"{attempt.folder}/listings"))
        tree = trees.of(source, options)
        digest = tree.digest(copy)

        sizes, unusable = images.write(tree, digest, attempt, source.pool, copy=copy)
        tree = tree.without(unusable, allow_incomplete=options.allow_incomplete)

        for name, content in (indexes.files(tree) | {RECEIPT: _receipt(tree, digest)}).items():
            storage.store(target).write(f"{attempt.content}/{name}", content)
            sizes[name] = len(content)
        publishing.publish(staged, sizes)
        attempt.clear(_LAYOUT.patterns)
    return tree


def _receipt(tree: Tree, digest: str) -> bytes:
    about = {
        "source": tree.source,
        "digest": digest,
        "images": tree.counts(),
        "left_out": tree.left_out,
        "warnings": tree.warnings,
    }
    return json.dumps(about, indent=2).encode()


def _already_unpacked(source: Source, target: str, options: IlsvrcOptions, *, copy: bool) -> Tree:
    """The same command may run again, as in a job that was requeued."""
    tree = trees.of(source, options)
    try:
        receipt = json.loads(storage.read_bytes(f"{target}/{RECEIPT}"))
        is_same, unusable = receipt["digest"] == tree.digest(copy), dict(receipt["left_out"])
    except MALFORMED:
        is_same = False
    if not is_same:
        raise DatasetError(
            f"{target} holds a tree of another source or other options, or the source has changed "
            "since. Delete it, or name a new folder."
        )
    tree = tree.without(unusable, allow_incomplete=options.allow_incomplete)
    paths = [*map(bytes.decode, tree.paths.tolist()), *indexes.files(tree)]
    publishing.require_present(paths, target, "Delete it, and run this again.")
    if attempts.unfinished(target):  # The run was killed just after it had published.
        with staging.staged(target, _LAYOUT) as staged:
            staged.attempt.clear(_LAYOUT.patterns)
    log.info("%s is already unpacked.", target)
    return tree
