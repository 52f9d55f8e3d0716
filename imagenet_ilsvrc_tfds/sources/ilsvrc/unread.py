"""Before a split is called absent, or a sample: is there an unread file that may hold it?"""

import contextlib
import itertools
import logging
import posixpath
import re

from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, open_folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import names
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms.folders import MANY_FOLDERS

log = logging.getLogger(__name__)

# A further ending may follow, as in `val.tar.part` or `train.zip.001`.
_is_packed = re.compile(
    r"(?i)\.(zip|z\d\d|tar|t[gbx]z|rar|7z|l?mdb|rec|beton|ffcv|h5|hdf5|mds|sqsh|squashfs|parquet"
    r"|arrow|tfrecords?|array_record)\b(?!.*\.(md5|sha\d*|torrent|txt|idx|lock)$)|-of-\d+$"
    r"|[._-](part[._-]?)?a[a-z]$"  # What `split` makes: `train_part_aa`.
).search
# These may hold images, but more often hold labels, statistics or weights.
_is_array = re.compile(r"(?i)\.(np[yz]|pt|pkl|pickle|bin)$").search
_is_picture = re.compile(r"(?i)\.(jpe?g|png|webp)$").search
_FILES_SAMPLED = 100
_PATHS_SAMPLED = 2000


def account_for_absence(split: str, download: Download, query: SourceQuery) -> None:
    """Stops if a name says that the split is there after all. Otherwise says that it is absent."""
    source = query.source.path
    likely, possible = [], []
    for folder in _within_the_source(download, query):
        likely += _named_after(split, folder)
        possible += _of_other_formats(split, folder) + _in_other_folders(split, folder)
    for path in possible:
        if _is_packed(path) and names.mentions_imagenet(posixpath.basename(path)):
            likely.append(path)
    was_read = set()  # A file called train may have turned out to hold validation.
    for part in download.parts:
        was_read |= {part.file.where, posixpath.dirname(part.file.where)}
    likely = [path for path in likely if path not in was_read]
    possible = [path for path in possible if path not in was_read]
    beside = _beside_the_source(split, source)

    if likely and not query.options.allow_incomplete:
        raise DatasetError(
            f"No {split} images were found in {source}, but these may hold them, and could not be "
            f"read as ImageNet:\n{listing(sorted(set(likely)), 5)}\nFinish their download, or "
            "unpack them, so that the images have ILSVRC's names. To go on without "
            f"{split}, move them away or give --allow-incomplete (`allow_incomplete`)."
        )
    # People evaluate on validation alone, but train alone is a slip.
    if beside and split == "validation" and not query.options.allow_incomplete:
        raise DatasetError(
            f"{source} is one part of the download, and {beside[0]} seems to be the other. Give "
            f"their folder or, to go on without {split}, --allow-incomplete (`allow_incomplete`)."
        )
    if unread := sorted({*likely, *possible, *beside}):
        message = "No %s images were read from %s, so there is no such split. They may be in %s."
        log.warning(message, split, source, in_short(unread))
    else:
        log.warning("%s has no %s images, so there is no such split.", source, split)


def require_no_more(split: str, entries: Entries, download: Download, query: SourceQuery) -> None:
    """Stops if a folder that looks like a sample lies beside more of its split.

    A `val/` with 900 images beside `val.zip` may be half unpacked, or may be meant as a sample.
    """
    read = [images.folder for images in download.folders[split]]
    others: list[Folder | Blob] = []
    for folder in _within_the_source(download, query):
        others += [*folder.folders().values(), *folder.files().values()]
    for folder in read:
        others += folder.files().values()  # The usual script moves the tar into `train/` first.

    # A tar of train shows only its classes' tars.
    present = {name.removesuffix(".JPEG") for name in entries.names()} | set(entries.class_sizes())
    for other in others:
        holds_what_was_read = any(f"{f.where}/".startswith(f"{other.where}/") for f in read)
        if holds_what_was_read or not _mentions(other.name, split):
            continue
        absent = _stems(_first_paths(other), split) - present
        if split == "train" and query.classes:
            absent = {stem for stem in absent if stem[:9] in query.classes}
        if absent:
            raise DatasetError(
                f"{read[0].where} lacks {split} images that {other.where} has, such as "
                f"{min(absent)}. Finish unpacking, or put them into one folder. To go on without "
                "them, move the other away or give --allow-incomplete (`allow_incomplete`)."
            )


def _within_the_source(download: Download, query: SourceQuery) -> list[Folder]:
    """The download's folders, without the source's parent."""
    source = f"{query.source.path}/"
    return [each for each in download.metadata_folders if f"{each.where}/".startswith(source)]


def _stems(paths: list[str], split: str) -> set[str]:
    """Those of the split's images and of its classes' tars."""
    stems = set()
    for path in paths:
        name = posixpath.basename(path)
        if split == "train" and names.is_class_tar(name):
            stems.add(name.removesuffix(".tar"))
        image = names.match_image(name)
        if image and _is_picture(name) and names.split_of_image(name) == split:
            stems.add(image["stem"])
    return stems


def _first_paths(held: Folder | Blob) -> list[str]:
    """Of a folder or an archive. Anything else has none, and nor has what cannot be read."""
    with contextlib.suppress(DatasetError):
        if isinstance(held, Folder):
            return [path for path, _ in itertools.islice(held.walk(), _PATHS_SAMPLED)]
        if isinstance(held, FileBlob) and held.name.lower().endswith(archives.SUFFIXES):
            with contextlib.closing(archives.paths(held)) as paths:
                return list(itertools.islice(paths, _PATHS_SAMPLED))
    return []


def _named_after(split: str, folder: Folder) -> list[str]:
    """Such as `val.7z`, or a `val_256/` whose images were renamed."""
    found = []
    for name, blob in folder.files().items():
        if _is_packed(name) and _mentions(name, split):
            found.append(blob.where)
    for name, inner in folder.folders().items():
        if _mentions(name, split) and _has_data(inner):
            found.append(inner.where)
    return found


def _of_other_formats(split: str, folder: Folder) -> list[str]:
    """Such as `part2.rar`, whose name says nothing, or `val_data.npz`."""
    found = []
    for name, blob in folder.files().items():
        was_opened = name.lower().endswith((*archives.SUFFIXES, ".parquet", ".arrow"))
        is_unnamed_pack = _is_packed(name) and not was_opened and _mentions(name, None)
        if is_unnamed_pack or (_is_array(name) and _mentions(name, split)):
            found.append(blob.where)
    return found


def _in_other_folders(split: str, folder: Folder) -> list[str]:
    """Such as `backup/val.7z`, which may as well be another dataset's."""
    found, inner = [], folder.folders()
    for name in inner if len(inner) <= MANY_FOLDERS else ():
        if _mentions(name, None):
            with contextlib.suppress(DatasetError):  # We may not be allowed to list it.
                found += _named_after(split, inner[name])
    return found


def _beside_the_source(split: str, source: str) -> list[str]:
    """If the source is `imagenet/train.zip`, this finds `imagenet/val.zip`."""
    parent, name = posixpath.split(source)
    if names.split_mentioned(name):
        with contextlib.suppress(DatasetError, OSError):  # We may not be allowed to list it.
            return [path for path in _named_after(split, open_folder(parent)) if path != source]
    return []


def _mentions(name: str, split: str | None) -> bool:
    return names.split_mentioned(name) == split and not names.is_something_else(name)


def _has_data(folder: Folder) -> bool:
    for path, _ in itertools.islice(folder.walk(), _FILES_SAMPLED):
        if _is_picture(path) or _is_packed(path):
            return True
    return False
