"""How users name their pictures and folders, and which of their files are pictures."""

import unicodedata

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.images import codec

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"),
)
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_named(folder: str) -> str | None:
    """The split that a folder such as `Valid` or `train2017` stands for."""
    return _SPLITS.get(folder.lower().rstrip("0123456789"))


def is_picture(blob: Blob) -> bool:
    """A file that is named like a picture counts even if it is damaged, so the build says so."""
    if blob.name.lower().endswith(SUFFIXES):
        return True
    if not isinstance(blob, FileBlob):
        return False
    with storage.open_binary(blob.where) as file:
        try:
            codec.open_image(file)
        except BadFile:
            return False
    return True


def clean_name(name: str, where: str) -> str:
    """The name as it is stored: composed, as it is typed and unlike what macOS writes."""
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise DatasetError(
            f"{where!r}: the name {name!r} has a control character or is not UTF-8. Rename it."
        )
    return unicodedata.normalize("NFC", name)
