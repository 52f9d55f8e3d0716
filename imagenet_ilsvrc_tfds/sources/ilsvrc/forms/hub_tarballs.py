"""Hugging Face's older form: tarballs of `<stem>_<wnid>.JPEG`, packed or unpacked."""

import re
from collections.abc import Iterable, Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import tars
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import rows
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Part, Request, Row
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered

_STEMS = {
    "train": [f"train_images_{index}" for index in range(5)],
    "validation": ["val_images"],
    "unlabelled": ["test_images"],
}
_UNPACKED = re.compile(r"\w+_n\d{8}\.JPEG").fullmatch


def find(folder: Folder, request: Request) -> Download | None:
    files = folder.files()
    if "train_images_0.tar.gz" not in files and any(map(_UNPACKED, files)):  # All in one folder.
        loose = Part(folder, None, _loose_rows)
        return Download("Hugging Face tarballs, unpacked", [folder], parts=[loose], statements={})
    parts = [
        Part(file, split, _rows)
        for split in filter(request.wants, _STEMS)
        for file in _files(folder, split)
    ]
    return (
        Download("Hugging Face tarballs", [folder], parts=parts, statements={}) if parts else None
    )


def _files(folder: Folder, split: str) -> list[Blob | Folder]:
    """A tarball comes before its folder, since it shows whether it is whole."""
    files, inner = folder.files(), folder.folders()
    found = {
        f"{stem}.tar.gz": files.get(f"{stem}.tar.gz") or files.get(f"{stem}.tar") or inner.get(stem)
        for stem in _STEMS[split]
    }
    if split == "train" and "train_images" in inner and not all(found.values()):
        return [inner["train_images"]]
    if not any(found.values()):
        return []
    numbered.present({n: f for n, f in found.items() if not isinstance(f, Folder)}, folder.where)
    return list(filter(None, found.values()))


def _loose_rows(folder: Folder, listings: Listings) -> Iterator[Row]:
    return _images(folder.files().items())


def _rows(file: Blob | Folder, listings: Listings) -> Iterator[Row]:
    return _images((tars.open_tar(file, (), listings) if isinstance(file, Blob) else file).walk())


def _images(files: Iterable[tuple[str, Blob]]) -> Iterator[Row]:
    for path, blob in files:
        if path.lower().endswith((".jpeg", ".jpg")):
            if not rows.real_name(path):
                raise DatasetError(
                    f"{blob.where}: expected a name such as n01440764_10026_n01440764.JPEG. "
                    "Rename, move or remove it."
                )
            yield Row(path, None, blob)
