"""Comparing archives with their published sizes and SHA-256 sums."""

import hashlib
import logging
from collections.abc import Mapping
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import FileBlob

log = logging.getLogger(__name__)


def compare(
    archives: list[FileBlob], url_infos: Mapping[str, Any] | None, *, in_full: bool
) -> None:
    """Another size is only a warning, since people repack. Another sum is an error."""
    published = {i.filename: (int(i.size), i.checksum) for i in (url_infos or {}).values()}
    known = [archive for archive in archives if archive.name in published]
    if not in_full:
        for archive in known:
            size, _ = published[archive.name]
            if archive.size != size:
                sizes = f"{archive.size:,} bytes, not the published {size:,}"
                log.warning("%s has %s. That is fine if it was repacked.", archive.where, sizes)
        return
    if not known:
        log.warning("Nothing to hash: checksums are published for %s only.", ", ".join(published))
    total = sum(archive.size for archive in known)
    sums = parallel.run(_sha256, known, parallel.Progress("Hashing", total, "B"), threads=2)
    wrong = [
        f"{archive.where}: SHA-256 {found}, expected {published[archive.name][1]}"
        for archive, found in zip(known, sums, strict=True)
        if found != published[archive.name][1]
    ]
    if wrong:
        raise DatasetError(
            f"These are not the published archives:\n{listing(wrong)}\n"
            "Download them again or, if they were repacked, do without checksums."
        )


def _sha256(archive: FileBlob, tick: parallel.Tick) -> str:
    digest = hashlib.sha256()
    with archive.opened() as file:
        while chunk := file.read(4 << 20):
            digest.update(chunk)
            tick(len(chunk))
    return digest.hexdigest()
