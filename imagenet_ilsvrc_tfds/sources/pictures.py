"""The files of a user's source: which of them are pictures, and what they are called."""

import fnmatch
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import loading
from imagenet_ilsvrc_tfds.files.blobs import Blob, Member
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.images import codec

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"),
)


def listed(
    root: Folder, ignore: Sequence[str] | None, texts: tuple[str, ...]
) -> tuple[dict[str, Blob], dict[str, Blob]]:
    """The pictures and the other files, by path. Files that end in `texts` are not looked into.

    A pattern to `ignore` matches any run of whole names in a path.
    """
    files = dict(root.walk())
    ignored: set[str] = set()
    for pattern in ignore or ():
        matched = fnmatch.filter((f"/{path}/" for path in files), f"*/{pattern.strip('/')}/*")
        if not matched:
            raise DatasetError(f"{root.where}: --ignore {pattern!r} matches nothing in it.")
        ignored.update(path[1:-1] for path in matched)
    images, others = {}, {}
    for path, blob in files.items():
        if path in ignored:
            continue
        if not path.lower().endswith(texts) and is_picture(blob):
            images[path] = blob
        else:
            others[path] = blob
    return images, others


def is_picture(blob: Blob) -> bool:
    """A file that is named like a picture counts even if it is damaged, so the build says so."""
    if blob.name.lower().endswith(SUFFIXES):
        return True
    try:
        if isinstance(blob, Member) and not blob.container.can_seek:
            return False
        with blob.opened() as file:
            codec.open_image(file)
    except BadFile:
        return False
    return True


def fetched(files: Mapping[str, Blob], limit: int) -> Iterator[tuple[str, Blob]]:
    """Each file in the order of its bytes, and already in memory unless it is above `limit`."""
    yield from ((path, blob) for path, blob in files.items() if blob.size > limit)
    paths = sorted((p for p in files if files[p].size <= limit), key=lambda p: files[p].place())
    yield from zip(paths, loading.loaded([files[path] for path in paths], limit), strict=True)


def clean_name(name: str, where: str) -> str:
    """The name as it is stored: composed, as it is typed and unlike what macOS writes."""
    if not name.isprintable() and any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise DatasetError(
            f"{where!r}: the name {name!r} has a control character or is not UTF-8. Rename it."
        )
    return unicodedata.normalize("NFC", name)
