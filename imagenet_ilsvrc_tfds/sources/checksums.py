"""Holding the archives of a download against their published sizes and checksums."""

import hashlib
import logging
from collections.abc import Mapping
from typing import NamedTuple

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import FileBlob

log = logging.getLogger(__name__)


class Published(NamedTuple):
    size: int
    sha256: str


def compare(archives: list[FileBlob], published: Mapping[str, Published], *, in_full: bool) -> None:
    """Another size is only a warning, since people repack. Another sum is an error."""
    known = [archive for archive in archives if archive.name in published]
    if not in_full:
        for archive in known:
            if archive.size != (size := published[archive.name].size):
                sizes = f"{archive.size:,} bytes, not the published {size:,}"
                log.warning("%s has %s. That is fine if it was repacked.", archive.where, sizes)
        return
    if not known:
        log.warning("Nothing to hash: checksums are published for %s only.", ", ".join(published))
    total = sum(archive.size for archive in known)
    sums = parallel.run(_sha256, known, parallel.Progress("Hashing", total, "B"), threads=2)
    wrong = []
    for archive, found in zip(known, sums, strict=True):
        if found != (expected := published[archive.name].sha256):
            wrong.append(f"{archive.where}: SHA-256 {found}, expected {expected}")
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
