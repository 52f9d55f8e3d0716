"""No mask is taken for a photograph.

Masks are a series: their names have a suffix or a word that the other images lack. Such a series
gives itself away by its pixels, which have few values, or by having a twin for each image:

    21_training.tif    21_manual1.gif    21_training_mask.gif
"""

import collections
import io
import posixpath
import re
from collections.abc import Iterator, Sequence

from PIL import Image

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile, counted
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import ignoring
from imagenet_ilsvrc_tfds.sources.own.draft import Draft, FoldersDraft

_SAMPLED = 4
_LARGE_SHARE = 0.2
_SIDE = 64  # Of the grid of pixels that are looked at.
_COLOURS = 12
# The share of an image that its commonest colours cover: at least this in a mask, and at most
# this in a photograph.
_FLAT, _VARIED = 0.95, 0.7


def require_none(draft: FoldersDraft) -> None:
    if draft.options.accepts("twins"):
        return
    paths = list(draft.split_of)
    suspects = []
    for series, is_telling in _series(paths):
        others = sorted(set(paths).difference(series))
        twins = _twins(draft, series, others) if is_telling else {}
        is_large = len(series) >= _LARGE_SHARE * len(paths)
        if not twins and not is_large:
            continue
        flatness = _flatness(draft.contents, list(twins) or series)
        if twins:
            are_one_to_one = 2 * len(set(twins.values())) > min(len(series), len(others))
            are_masks = flatness >= _FLAT or (is_large and are_one_to_one)
        else:
            are_masks = flatness >= _FLAT and _flatness(draft.contents, others) <= _VARIED
        if are_masks:
            mask = min(twins or series)
            is_named = bool(names.MASK.search(posixpath.basename(mask)))
            likelihood = flatness >= _FLAT, is_named, len(twins) / len(series), len(series)
            suspects.append((likelihood, mask, twins.get(mask), series))
    if suspects:
        _, mask, image, series = max(suspects)
        what = f"the mask of {image}" if image else "a mask, as it has so few colours"
        draft.doubt(
            "twins",
            f"{mask} may be {what}. The source has {counted(len(series), 'such file')}.",
            ignoring("they are masks", *series),
            or_else="they are images of their classes",
        )


def _series(paths: list[str]) -> Iterator[tuple[list[str], bool]]:
    """The images that share a mark, and whether that is one which masks are known to have.

    JPEG ruins a mask, so a JPEG is in a series only if its name or its folder's calls it a mask.
    """
    by_mark = collections.defaultdict(list)
    for path in paths:
        *_, folder, name = f"/{path}".lower().split("/")
        stem, suffix = posixpath.splitext(name)
        marks = set()
        for kind, text in ("name", stem), ("folder", folder):
            if word := names.MASK.search(text):
                marks.add((kind, word[1], True))
        if not pictures.is_jpeg(name):
            words = re.findall(r"[^\W\d_]+", stem) or [""]
            marks |= {("suffix", suffix, True), ("name", words[-1], False), ("in", folder, False)}
        for mark in marks:
            by_mark[mark].append(path)
    for (kind, _, is_telling), series in sorted(by_mark.items()):
        is_large = len(series) >= _LARGE_SHARE * len(paths)
        # A whole class may be of blank pictures, so a folder counts only if many share its name.
        is_one_class = kind == "in" and len(set(map(posixpath.dirname, series))) < 2
        if len(series) < len(paths) and (is_telling or (is_large and not is_one_class)):
            yield series, is_telling


def _twins(draft: FoldersDraft, series: list[str], others: list[str]) -> dict[str, str]:
    """For those of the series that have one, another image of the same class and core name."""
    by_core: dict[tuple[str, str, str], str] = {}
    for path in others:
        by_core.setdefault((draft.split_of[path], draft.labels[path], _core(path)), path)
    twins = {}
    for path in series:
        if twin := by_core.get((draft.split_of[path], draft.labels[path], _core(path))):
            twins[path] = twin
    return twins


def _core(path: str) -> str:
    """`21` for `21_manual1.gif`, for `21_mask_1.png` and for `image_21.jpg`."""
    stem = re.sub(
        r"^(image|img|mask|gt|label|seg)s?[\W_]*(?=\d)|^(mask|gt)_", "", pictures.stem(path)
    )
    first, *rest = re.split(r"[\W_]+", stem)
    while rest and re.search(r"(^| )[^\W\d]+\d?( \d)?$", " ".join(rest)):
        rest.pop()
    return " ".join([first, *rest]).strip()


def _flatness(contents: Contents, paths: Sequence[str]) -> float:
    """The least, among a few of the images, of the share that their commonest colours cover."""
    step = max(1, len(paths) // _SAMPLED)
    sample = {path: contents.images[path] for path in paths[::step][:_SAMPLED]}
    shares = []
    for _, blob in contents.listing.fetched(sample):
        try:
            image = codec.open_image(io.BytesIO(blob.read(limits.IMAGE_BYTES)))
            grid = codec.to_rgb(image).resize((_SIDE, _SIDE), Image.Resampling.NEAREST)
        except (BadFile, OSError):  # The build will say why.
            continue
        counts = sorted(count for count, _ in grid.getcolors(_SIDE * _SIDE) or ())
        shares.append(sum(counts[-_COLOURS:]) / sum(counts))
    return min(shares, default=0)


def require_none_in_place_of_images(draft: Draft) -> None:
    """`labels/a.png` lies beside `labels/a.txt`, but `images/a.jpg` is the picture."""
    lossless = {pictures.stem(path): path for path in draft.split_of if not pictures.is_jpeg(path)}
    passed_over = {}
    for path in (*draft.contents.unlisted, *draft.contents.strays) if lossless else ():
        taken, folder = lossless.get(pictures.stem(path)), posixpath.dirname(path)
        if taken and not names.MASK.search(folder):
            home = posixpath.dirname(taken)
            is_likely = pictures.is_jpeg(path) or names.MASK.search(home)
            if is_likely and splits.of_folder(folder) == splits.of_folder(home):
                passed_over[taken] = path
    if passed_over:
        taken = min(passed_over)
        draft.doubt(
            "twins",
            f"{taken} is taken, and not {passed_over[taken]}. The first may be a mask.",
            ignoring("such files are masks", *passed_over),
            or_else="they are the images",
        )
