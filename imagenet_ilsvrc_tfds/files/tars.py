"""Tar archives as folders, read in place by offset.

A tar is a run of 512-byte headers, each followed by its file padded to 512 bytes, and ends with
blocks of zeros. `tarfile` takes 30 microseconds per header and ends quietly on a cut archive, so
plain headers are read here and only the others are left to it.
"""

import posixpath
import tarfile
from collections.abc import Iterator
from typing import BinaryIO

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import ArchiveBlob, Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Link, Member

_BLOCK = 512
_END = bytes(_BLOCK)
# More zeros than any tar program pads with: space that a downloader reserved and never filled.
_MOST_PADDING = 128 << 10


def open_tar(blob: Blob) -> Folder:
    """`blob` is a file, or a member of another tar."""
    if isinstance(blob, FileBlob):
        archive, start = blob, 0
    elif isinstance(blob, ArchiveBlob):
        archive, start = blob.archive, blob.offset
    else:
        raise DatasetError(f"{blob.where}: missing, or packed inside another archive. Unpack it.")
    with storage.open_binary(archive.where) as file:
        return ArchiveFolder(blob.where, _members(file, archive, start, blob))


def link_or_folder(info: tarfile.TarInfo) -> Link | None:
    if info.isdir():
        return None
    return Link(info.linkname) if info.islnk() else Link.symbolic(info.name, info.linkname)


def _members(file: BinaryIO, archive: FileBlob, offset: int, whole: Blob) -> Iterator[Member]:
    end = offset + whole.size

    def broken(problem: str) -> DatasetError:
        return DatasetError(f"{whole.where}: {problem}. Download or copy the archive again.")

    while offset + _BLOCK <= end:
        file.seek(offset)
        header = file.read(_BLOCK)
        if header == _END:
            rest = end - offset - _BLOCK
            if rest > _MOST_PADDING or file.read(rest).strip(b"\0"):
                raise broken(f"incomplete: zeros stand at byte {offset:,} in place of a header")
            return
        if plain := _plain_file(header):
            name, size = plain
            offset += _BLOCK
            yield name, ArchiveBlob(name.rpartition("/")[2], size, archive, offset)
            offset += size + -size % _BLOCK
            continue
        file.seek(offset)
        try:
            tar = tarfile.TarFile(fileobj=file)
            info = tar.next()
        except tarfile.TarError:
            info = None
        if info is None or tar.offset <= offset or info.issparse():
            raise broken(f"cut, damaged or not a plain tar at byte {offset:,}")
        if info.isfile():
            name = posixpath.basename(info.name)
            yield info.name, ArchiveBlob(name, info.size, archive, info.offset_data)
        else:
            yield info.name, link_or_folder(info)
        offset = tar.offset
    raise broken(f"cut short after {whole.size:,} bytes")


def _plain_file(header: bytes) -> tuple[str, int] | None:
    """The name and size, if this is a regular file with a short name and a right checksum."""
    if header[156:157] != b"0" or header[345]:
        return None
    try:
        size = int(header[124:136].rstrip(b"\0"), 8)
        checksum = int(header[148:156].rstrip(b"\0 "), 8)
        name = header[:100].partition(b"\0")[0].decode()
    except ValueError:
        return None
    # The checksum counts its own field as eight spaces.
    summed = sum(header.rstrip(b"\0")) - sum(header[148:156]) + 8 * ord(" ")
    return (name, size) if checksum == summed and size >= 0 else None
