"""Files such as `train-00003-of-00294`, whose names show which of them are missing."""

import collections
import re
from collections.abc import Callable, Iterable, Mapping

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import names

SPLIT = r"(?P<split>train|validation|valid|val|test|unlabelled)"
INDEX_OF_COUNT = r"(?P<index>\d{1,6})-of-(?P<count>\d{1,6})"


def files_in(folder: Folder) -> list[Blob]:
    """Those of the folder, and of its folders that are named after splits."""
    files = list(folder.files().values())
    for name, inner in folder.folders().items():
        if re.fullmatch(SPLIT, name):
            files += inner.files().values()
    return files


def by_split(
    files: Iterable[Blob],
    pattern: str,
    wanted: Callable[[str | None], bool] = lambda split: True,
    counts: Mapping[str | None, int] | None = None,
) -> dict[str | None, list[FileBlob]]:
    """The files that fit `pattern`, in order. It has the groups `split`, `index` and `count`.

    Where a name has no split, as in `val/data-00000-of-00014.arrow`, its folder's name may.
    Without a count in the names or in `counts`, only gaps show.
    """
    found, match = collections.defaultdict(list), re.compile(pattern).fullmatch
    for blob in files:
        if named := match(blob.name):
            folder_name = blob.where.split("/")[-2]
            found[names.split_mentioned(named["split"] or folder_name)].append((named, blob))
    whole = {}
    for split, some in found.items():
        if wanted(split):
            whole[split] = _whole(some, (counts or {}).get(split))
    return whole


def _whole(some: list[tuple[re.Match[str], Blob]], count: int | None) -> list[FileBlob]:
    first, first_blob = some[0]
    stated = first.groupdict().get("count")
    by_index: dict[int, Blob] = {}
    for named, blob in some:
        other = by_index.setdefault(int(named.groupdict().get("index") or 0), blob)
        if other is not blob or named.groupdict().get("count") != stated:
            raise DatasetError(
                f"{blob.where} and {(first_blob if other is blob else other).where} are of "
                "different revisions of the download. Remove the files of the older one."
            )
    indexes = range(int(count or stated or max(by_index) + 1))
    if stated and min(by_index) == 1 and max(by_index) == len(indexes):  # Some count from 1.
        indexes = range(1, len(indexes) + 1)
    if beyond := [blob.where for index, blob in by_index.items() if index not in indexes]:
        raise DatasetError(
            f"These files are of another revision of the download:\n{listing(beyond)}\nRemove them."
        )

    def name(index: int) -> str:
        start, end = first.span("index") if first.groupdict().get("index") else (0, 0)
        digits = str(index).zfill(end - start) if end else ""
        return first.string[:start] + digits + first.string[end:]

    return present({name(i): by_index.get(i) for i in indexes}, first_blob.where.rpartition("/")[0])


def present(files: Mapping[str, Blob | None], where: str) -> list[FileBlob]:
    """Refuses those that are absent, unreadable or links to nothing."""
    missing = []
    for name, blob in files.items():
        if blob is None:
            missing.append(f"{name}: missing")
        elif not isinstance(blob, FileBlob):
            missing.append(f"{name}: {getattr(blob, 'reason', 'packed in an archive; unpack it')}")
    if missing:
        raise DatasetError(
            f"The download in {where} lacks {len(missing):,} of {len(files):,} files:\n"
            f"{listing(missing)}\nFinish the download, or copy it again."
        )
    return [blob for blob in files.values() if isinstance(blob, FileBlob)]
