"""Compares the classes and splits that we found with the rest of the source.

What is surely wrong stops the build. What may be meant draws a warning.
"""

import contextlib
import logging
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, in_short, stop_or_warn
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import lists, splits, table
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.folder_layout import NO_CLASS, Group, by_folder
from imagenet_ilsvrc_tfds.sources.own.splits import ASIDE

log = logging.getLogger(__name__)

# Folders that people cut a large dataset into.
_CHUNK = re.compile(r"(?i).*(part|batch|images?|chunk|fold|shard)[\W_]*\d+")
# What a mask's name may have before or after that of its image.
_PREFIX = re.compile(r"^(image|img|mask|gt|label)s?[\W_]")
_SUFFIX = re.compile(r"[\W_][a-z]+(_\d)?$")
_MASK_WORD = re.compile("(?i)mask|(?<![a-z])(seg|gt)(?![a-z])").search
_LIKE_TRAIN = re.compile("(?i)(?<!s)train(?!er)").search


def check_depth(groups: list[Group]) -> None:
    """A folder that holds only folders may be a class with subfolders, or the dataset itself."""
    home, children = groups[0].home, by_folder(groups[0].paths, groups[0].home)
    children.pop("", None)
    deep = {}
    for name, paths in children.items():
        below = {posixpath.dirname(path).removeprefix(f"{home}{name}") for path in paths}
        inner = {next(filter(_may_be_class, folder.split("/")), "") for folder in below} - {""}
        if inner and "" not in below:
            deep[name] = len(inner)
    if not deep:
        return
    name = max(deep, key=deep.__getitem__)
    others = [other for other in children if other != name]
    with_splits = [
        n for n in children if any(map(splits.is_plain, by_folder(children[n], f"{home}{n}/")))
    ]
    is_generic = NO_CLASS.fullmatch(name) or (not splits.words(name) and len(deep) == 1)  # `data`
    signs_of_the_dataset = (
        len({label for group in groups for label in group.labels.values()}) < 2,
        others and all(map(ASIDE.fullmatch, others)) and not ASIDE.fullmatch(name),
        others and (with_splits == [name] or all(map(splits.is_plain, children))),
        is_generic and deep[name] > len(others),
    )
    stop_or_warn(
        deep[name] > 1 and any(signs_of_the_dataset),
        f"The classes would be {in_short(list(children))}, but the images in {home}{name}/ lie "
        f"deeper, in subfolders. If the subfolders are the classes, give {home}{name}/ as the "
        "source, or give each folder of classes with --split NAME=PATH.",
    )


def _may_be_class(name: str) -> bool:
    return bool(splits.words(name)) and not splits.is_plain(name)


def check_table(found: table.Table, labels: Mapping[str, str], column: str | None) -> None:
    """A table beside class folders must agree with them, if only by other names or numbers."""

    def pairs_with(cells: list[str]) -> set[tuple[str, str]]:
        rows = ((labels.get(p or ""), c) for p, c in zip(found.images, cells, strict=True))
        return {(folder.lower(), cell.lower()) for folder, cell in rows if folder and cell}

    # A table of class numbers and names also names the images 0, 1 and 2.
    by_chance = "".join(found.names()).isdecimal() and 2 * len(found.lines) < len(labels)
    if by_chance or found.width == 1 or found.titled(*table.CORNERS):
        return
    columns = {at: pairs_with(found.column(at)) for at in range(found.width) if at != found.name_at}
    agreeing = {at for at, pairs in columns.items() if pairs and all(a == b for a, b in pairs)}
    if agreeing.intersection(found.class_columns(column) or agreeing):
        return
    by_name = bool(re.search("(?i)(label|_classes)[^/]*$", found.path))
    is_list = bool(found.split) and not found.header and found.width == 2
    pairs = set()
    if by_name or found.class_columns(column) or is_list:
        with contextlib.suppress(DatasetError):
            pairs = pairs_with(found.labels(column))
    folders, cells = {folder for folder, _ in pairs}, {cell for _, cell in pairs}
    differing = in_short([f"{cell!r} in {name}/" for name, cell in sorted(pairs) if name != cell])
    names = {label.lower() for label in labels.values()}

    has_labels = bool(by_name or column or found.split or found.titled("(label|class).*"))
    contradicts = len(pairs) > max(len(folders), len(cells)) or bool(differing and cells <= names)
    is_wrong = contradicts and has_labels and not (agreeing or found.titled(table.SCORE))
    is_wrong |= bool(pairs or found.header) and all(map(_CHUNK.fullmatch, names))
    are_numbered = len(pairs) == len(folders) == len(cells) and "".join(cells).isdecimal()
    if is_wrong or (differing and not are_numbered):
        stop_or_warn(
            is_wrong,
            f"{found.path} has other classes than the folders: "
            f"{differing or 'its columns are ' + in_short(found.header, 8)}. Take the table's "
            f"with --labels {found.path}, or the folders' with --ignore {found.path}.",
        )


def check_unused_table(found: table.Table, labels: Mapping[str, str]) -> None:
    """`labels.csv` is for `images/`, while `masks/` and `plots/` pass for the classes."""
    images = set(filter(None, found.images))
    has_labels = lists.USUAL.fullmatch(found.path) and not found.split
    if has_labels and images and images.isdisjoint(labels):
        raise DatasetError(
            f"{found.path} labels only images outside the class folders, such as {min(images)}. "
            f"Take those with --labels {found.path}, or the folders with --ignore {found.path}."
        )


def check_masks(contents: pictures.Contents, home: str, labels: Mapping[str, str]) -> None:
    """`a.png`, `a_lesion.png` and `masks/a.png` may be masks of `a.jpg`."""
    places = {
        path: (
            posixpath.dirname(path.removeprefix(home)),
            _PREFIX.sub("", pictures.stem(path)),
        )
        for path in sorted(labels, key=lambda path: (not pictures.is_jpeg(path), path))
    }
    images: dict[tuple[str, str], str] = {}
    for path, (folder, stem) in places.items():
        for place in [folder] if pictures.MASKS.search(folder) else _around(folder):
            images.setdefault((place, stem), path)
    masks = {}
    for path, (folder, stem) in places.items():
        folders = _around(folder) if pictures.MASKS.search(folder) else [folder]
        fitting = (images.get((f, s), path) for f in folders for s in (_SUFFIX.sub("", stem), stem))
        if image := next((other for other in fitting if other != path), None):
            masks[path] = image
    if not masks:
        _check_mask_names(labels)
        return
    sure = sum(
        labels[mask] == labels[image]
        and not pictures.is_jpeg(mask)
        and (
            (pictures.is_jpeg(image) and pictures.stem(image) == pictures.stem(mask))
            or len(pictures.MASKS.findall(mask)) > len(pictures.MASKS.findall(image))
        )
        for mask, image in masks.items()
    )
    mask, image = min(masks.items())
    most_have_masks = sure > 1 and 3 * sure >= 2 * (len(places) - len(masks))
    stop_or_warn(
        most_have_masks and not _is_colourful(contents.images[mask]),
        f"{image} and {mask} may be an image and its mask ({len(masks):,} such pairs). Leave "
        "masks out with --ignore, and a pattern such as '*.png', '*_mask.png' or masks.",
    )


def _check_mask_names(labels: Mapping[str, str]) -> None:
    """Masks that no rule pairs with their images, as `1_mask.png` beside `1_sat.jpg`."""
    named = [
        path
        for path, label in labels.items()
        if _MASK_WORD(pictures.stem(path)) and not (_MASK_WORD(label) or pictures.is_jpeg(path))
    ]
    if 0.25 * len(labels) < len(named) < 0.75 * len(labels):
        message = "%s may be a mask (%s such names). Leave masks out with --ignore."
        log.warning(message, min(named), f"{len(named):,}")


def _around(folder: str) -> list[str]:
    """Where the image of a mask in this folder is sought: in it, in its class, and anywhere."""
    return [folder, folder.partition("/")[0] + "/*", "*"]


def _is_colourful(blob: Blob) -> bool:
    """Whether it has more colours than a mask would."""
    with contextlib.suppress(BadFile), blob.opened() as file:
        return codec.to_rgb(codec.open_image(file)).getcolors(256) is None
    return False


def check_paired(images: Iterable[str], taken: Collection[str]) -> None:
    """`labels/a.png` lies beside `labels/a.txt`, but `images/a.jpg` is the picture."""
    lossless = {pictures.stem(path): path for path in taken if not pictures.is_jpeg(path)}
    for path in images if lossless else ():
        mask, folder = lossless.get(pictures.stem(path)), posixpath.dirname(path)
        if not mask or path in taken or pictures.MASKS.search(folder):
            continue
        home = posixpath.dirname(mask)
        signs = pictures.is_jpeg(path), bool(pictures.MASKS.search(home))
        if any(signs) and splits.of_folder(folder) == splits.of_folder(home):
            advice = f"Leave it out with --ignore if it is a mask, or else {folder}."
            stop_or_warn(all(signs), f"{mask} is taken, and not {path}. {advice}")
            return


def check_unsplit(paths: Collection[str]) -> None:
    """No split was found, though one of these folders and files may be named like one."""
    top = posixpath.commonpath(paths)
    if named := sorted(path for path in paths if _LIKE_TRAIN(path.removeprefix(top))):
        log.warning("%s is not taken for a split. If it is one, give it with --split.", named[0])


def check_split_columns(tables: Iterable[table.Table], evidence: Evidence) -> None:
    """A column may give splits under another title, or as flags such as `is_valid`."""
    known = evidence.folder_splits
    for found in tables if evidence.allows(Rank.LIST) and "validation" not in known else ():
        if found.split_at is not None:
            continue
        columns = set(range(found.width)) - {found.name_at, *found.class_columns(None)}
        said = {at: set(map(splits.named, set(found.column(at)))) - {None} for at in columns}
        adding = [at for at, some in said.items() if some - known and len(some | known) > 1]
        flags = found.titled("isval.*" if known else "is(val|train|test).*")
        if unread := flags or adding:
            log.warning(
                "%s: the column %s is not read. For splits, call it `split`, with train, val or "
                "test in each row.",
                *(found.path, found.header[unread[0]] if found.header else unread[0] + 1),
            )
