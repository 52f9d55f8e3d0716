"""What `download_and_prepare` does when the dataset is already built."""

import logging
import os

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.builders import existing, flow, metadata
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources import outline
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import NoDownload

log = logging.getLogger(__name__)


def require_as_asked(request: Request, *, compare_source: bool) -> None:
    """Raises unless it has the options asked for, and was built from the source that is named.

    With `compare_source` the source must be there, and is always listed in full.
    """
    stored = existing.require_as_asked(request)
    if stored.metadata["source"]["digest"] and (compare_source or _may_differ(request, stored)):
        try:
            with parallel.Pool(request.workers) as pool:
                plan = flow.list_and_plan(request, Source(request.source, pool))
            existing.require_same_source(stored, plan, request.source)
        except NoDownload:  # People delete the download, and keep its folder.
            if compare_source:
                raise
    log.info("%s is already built, as %s files.", request.target, stored.manifest.file_format)
    metadata.announce_verdict(stored.metadata.get("verdict"))


def _may_differ(request: Request, stored: Dataset) -> bool:
    if not request.source or (
        storage.is_local(request.source) and not os.path.exists(request.source)
    ):
        return False
    if request.reader.changes_often:
        return True
    return bool(outline.of(request.source) != stored.metadata["source"].get("outline"))
