"""Zip archives as folders, read in place."""

import stat
import zipfile
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import FileBlob, ZipBlob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Link, Member

_ENCRYPTED = 0x1
_LINK_BYTES = 1 << 20


def open_zip(archive: FileBlob) -> Folder:
    try:
        with storage.open_binary(archive.where) as file:
            infos = zipfile.ZipFile(file).infolist()
    except zipfile.BadZipFile as error:
        raise DatasetError(
            f"{archive.where}: cut or damaged ({error}). Download or copy the archive again."
        ) from None
    return ArchiveFolder(archive.where, _members(archive, infos))


def _members(archive: FileBlob, infos: list[zipfile.ZipInfo]) -> Iterator[Member]:
    infos.reverse()
    while infos:  # Emptied as we go: Kaggle's zip has two million members.
        info = infos.pop()
        path = info.filename.replace("\\", "/")
        if path.endswith("/"):
            yield path, None
            continue
        deflated = info.compress_type == zipfile.ZIP_DEFLATED
        if info.flag_bits & _ENCRYPTED or not (
            deflated or info.compress_type == zipfile.ZIP_STORED
        ):
            raise DatasetError(
                f"{archive.where}: {path} is encrypted or has an unusual compression. Unzip it."
            )
        name, place = path.rpartition("/")[2], (info.header_offset, info.compress_size)
        blob = ZipBlob(name, info.file_size, archive, *place, deflated, info.CRC)
        if stat.S_ISLNK(info.external_attr >> 16):
            yield path, Link.symbolic(path, blob.read(_LINK_BYTES).decode(errors="replace"))
        else:
            yield path, blob
