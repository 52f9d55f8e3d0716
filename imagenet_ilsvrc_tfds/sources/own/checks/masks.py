"""No mask is taken for a photograph.

Masks are a series: their names have a suffix or a word that the other images lack. Such a series
gives itself away by its pixels, which have few values, or by having a twin for each image:

    21_training.tif    21_manual1.gif    21_training_mask.gif
"""

import collections
import functools
import io
import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from PIL import Image

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile, counted
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import names, splits
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, ignoring
from imagenet_ilsvrc_tfds.sources.own.draft import Draft, FoldersDraft

_SAMPLED = 4
_LARGE_SHARE = 0.2
_SIDE = 64  # Of the grid of pixels that are looked at.
_COLOURS = 12
# The share of an image that its commonest colours cover: at least this in a mask, and at most
# this in a photograph.
_FLAT, _VARIED = 0.95, 0.7

_LAST_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]+)[\W\d_]*$")
_mask_word_of_folder = functools.lru_cache(names.MASK.search)


class _Mark(NamedTuple):
    kind: Literal["suffix", "mask word", "other word"]
    text: str  # That of a folder ends in a slash.


def require_none(draft: Draft) -> None:
    if draft.options.accepts("twins"):
        return
    paths = list(draft.split_of)
    suspects = []
    for mark, series in _series(paths):
        if (twins := _as_masks(draft, mark, series, paths)) is not None:
            mask = min(twins or series)
            is_flat = _flatness(draft.contents, series) >= _FLAT
            is_named = bool(names.MASK.search(posixpath.basename(mask)))
            likelihood = is_flat, is_named, len(twins) / len(series), len(series)
            suspects.append((likelihood, mask, twins.get(mask, ""), series))
    if suspects:
        _, mask, image, series = max(suspects)
        what = f"the mask of {image}" if image else "a mask, as it has so few colours"
        draft.doubt(
            "twins",
            f"{mask} may be {what}. The source has {counted(len(series), 'such file')}.",
            ignoring("they are masks", *series),
            or_else="they are images",
        )


def _as_masks(
    draft: Draft, mark: _Mark, series: list[str], paths: list[str]
) -> dict[str, str] | None:
    """None if the series is no masks. Otherwise the image of each, as far as it is known."""
    contents = draft.contents
    if mark.kind == "other word" and _flatness(contents, series) < _FLAT:
        return None
    members = set(series)
    others = [path for path in paths if path not in members]
    is_large = len(series) >= _LARGE_SHARE * len(paths)
    is_weak = mark.kind == "other word" and pictures.is_jpeg(series[0])

    twins = _twins(draft, series, others) if isinstance(draft, FoldersDraft) else {}
    if twins and not is_weak:
        are_one_to_one = 2 * len(set(twins.values())) > min(len(series), len(others))
        if (is_large and are_one_to_one) or _flatness(contents, list(twins)) >= _FLAT:
            return twins
        return None
    # Class folders from the web have the odd drawing among their photographs.
    is_odd_one = isinstance(draft, FoldersDraft) and mark.kind == "suffix" and not is_large
    if is_odd_one or (is_weak and not twins):
        return None
    stands_out = _flatness(contents, series) >= _FLAT and _flatness(contents, others) <= _VARIED
    return twins if stands_out else None


def _series(paths: list[str]) -> Iterator[tuple[_Mark, list[str]]]:
    """The images that share a mark, unless all do. Any other word must be on many of them."""
    by_mark = collections.defaultdict(list)
    for path in paths:
        for mark in _marks(path.lower()):
            by_mark[mark].append(path)
    for mark, series in sorted(by_mark.items()):
        if mark.kind == "other word":
            # A whole class may be of blank pictures, so a folder counts only if its name repeats.
            is_one_class = mark.text.endswith("/") and len(set(map(posixpath.dirname, series))) < 2
            if is_one_class or len(series) < _LARGE_SHARE * len(paths):
                continue
        if len(series) < len(paths):
            yield mark, series


def _marks(path: str) -> Iterator[_Mark]:
    """JPEG ruins a mask, so that suffix is no mark."""
    folder, _, name = path.rpartition("/")
    folder = folder.rpartition("/")[2]
    if word := names.MASK.search(name):
        yield _Mark("mask word", word[1])
    if word := _mask_word_of_folder(folder):
        yield _Mark("mask word", f"{word[1]}/")
    stem, suffix = posixpath.splitext(name)
    if word := _LAST_WORD.search(stem):
        yield _Mark("other word", word[1])
    if not pictures.is_jpeg(name):
        yield _Mark("suffix", suffix)
        yield _Mark("other word", f"{folder}/")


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
    stem = re.sub(r"^(mask|gt|label|seg)s?[\W_]+", "", pictures.stem(path))
    stem = re.sub(r"^(image|img|mask|label)s?[\W_]*(?=\d)", "", stem)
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
    """`labels/a.png` lies beside `labels/a.txt`, but `images/a.jpg` is the picture.

    Likewise DRIVE's `1st_manual/` and `mask/` would be classes, and its `images/` would not.
    """
    passed_over = _passed_over(draft)
    if not passed_over or draft.options.accepts("twins"):
        return
    taken = min(passed_over)
    problem = f"{taken} is taken, and not {passed_over[taken]}. The first may be a mask."
    if isinstance(draft, FoldersDraft) and draft.groups and len(passed_over) == len(draft.split_of):
        raise AmbiguousSource(
            f"{problem} That goes for all, so the source seems to be for segmentation, and to have "
            "no classes. If they are no masks, give --accept twins."
        )
    as_masks = ignoring("such files are masks", *passed_over)
    draft.doubt("twins", problem, as_masks, or_else="they are the images")


def _passed_over(draft: Draft) -> dict[str, str]:
    """For each stored file that may be the mask of an image that is left out, that image."""
    by_stem, by_core = collections.defaultdict(list), collections.defaultdict(list)
    for path in (*draft.contents.unlisted, *draft.contents.strays):
        split = splits.of_folder(posixpath.dirname(path))
        by_stem[split, pictures.stem(path)].append(path)
        by_core[split, _core(path)].append(path)
    found = {}
    for taken in itertools.filterfalse(pictures.is_jpeg, draft.split_of) if by_stem else ():
        split = splits.of_folder(posixpath.dirname(taken))
        if names.MASK.search(posixpath.basename(taken)):
            namesakes = by_core.get((split, _core(taken)), [])
        else:
            namesakes = by_stem.get((split, pictures.stem(taken)), [])
        for path in namesakes:
            more_mask_words = len(names.MASK.findall(taken)) - len(names.MASK.findall(path))
            if more_mask_words > 0 or (more_mask_words == 0 and pictures.is_jpeg(path)):
                found[taken] = path
                break
    return found
