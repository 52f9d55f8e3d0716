"""Which files are images, and what they are called."""

import unicodedata
from collections.abc import Iterator, Mapping

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import loading
from imagenet_ilsvrc_tfds.files.blobs import Blob, Member
from imagenet_ilsvrc_tfds.images import codec

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"),
)
# Tables, lists and annotations. They are not opened to see whether they are images.
TEXTS = (".csv", ".tsv", ".txt", ".xml", ".json", ".yaml", ".yml", ".names", ".labels")
UNRELATED = "neither an image nor labels"


def upward(folder: str) -> Iterator[str]:
    """`a/b/c`, `a/b` and `a`."""
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


def folded(path: str) -> str:
    """`Cats/IMG_1.jpg` gives `img_1.jpg`."""
    return unicodedata.normalize("NFC", path.rpartition("/")[2]).lower().replace("\xa0", " ")


def stem(path: str) -> str:
    """What names are compared by: `Cats/IMG_1.jpg` gives `img_1`."""
    name = folded(path)
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


def is_jpeg(path: str) -> bool:
    """By its name. A photograph is likely to be one, and a mask is not."""
    return path.lower().endswith((".jpg", ".jpeg"))


def is_picture(path: str, blob: Blob) -> bool:
    """A file that is named like an image counts even if it is damaged, so the build says so."""
    if path.lower().endswith(SUFFIXES) or blob.name.lower().endswith(SUFFIXES):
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
    small = []
    for path, blob in files.items():
        if blob.size > limit:
            yield path, blob
        else:
            small.append(path)
    small.sort(key=lambda path: files[path].place())
    yield from zip(small, loading.loaded([files[path] for path in small], limit), strict=True)


def clean_name(name: str, where: str) -> str:
    """The name as it is stored: composed, as it is typed and unlike what macOS writes."""
    if not name.isprintable() and any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise DatasetError(
            f"{where!r}: the name {name!r} has a control character or is not UTF-8. Rename it."
        )
    return unicodedata.normalize("NFC", name)
