"""The splits that a source of boxes gives itself: by lists, by COCO's files, or by folders."""

import logging
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from imagenet_ilsvrc_tfds.boxes import yolo
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources.own import pairing, places
from imagenet_ilsvrc_tfds.sources.own.annotations import Found

log = logging.getLogger(__name__)

WAYS = ("auto", "lists", "folders", "none")
_BOTH = "trainval"  # VOC's list of train and val together.
_OF_ANOTHER_TASK = re.compile(r"(.*imagesets/)(?!main/)[^/]+/[^/]+", re.IGNORECASE)


def find_lists(files: Collection[str], legends: Mapping[str, yolo.Legend]) -> dict[str, str]:
    """The split of each file that lists images, by its path."""
    lists = {}
    for path in files:
        stem, suffix = posixpath.splitext(posixpath.basename(path).lower())
        stem = stem.removeprefix("autosplit_")
        if suffix == ".txt" and (split := _BOTH if stem == _BOTH else places.split_named(stem)):
            lists[path] = split
    mains = {posixpath.dirname(path).lower() for path in lists}
    for path in list(lists):  # VOC's lists for segmentation divide the same images otherwise.
        if (task := _OF_ANOTHER_TASK.fullmatch(path)) and f"{task[1]}main".lower() in mains:
            del lists[path]
    return lists | _declared(legends, {path for path in files if path.endswith(".txt")})


def listed(
    lists: Mapping[str, str],
    files: Mapping[str, Blob],
    images: Collection[str],
    by_name: bool,
    notes: list[Note],
) -> dict[str, str]:
    """The split of each image that a list names."""
    stems = set(map(pairing.stem, images))
    mentions = [
        pairing.Mention(path, name, listed=True)
        for path in lists
        for name in _names(files[path], stems)
    ]
    first: dict[str, str] = {}
    for mention, path in zip(
        mentions, pairing.pair(images, mentions, by_name=by_name), strict=True
    ):
        if path is None:
            notes.append(Note("left_out", mention.name, f"in {mention.file}, but not to be found"))
            continue
        other = first.setdefault(path, mention.file)
        both = {lists[other], lists[mention.file]}
        if len(both) > 1 and (_BOTH not in both or "test" in both):
            raise DatasetError(
                f"{path} is listed in both {other} and {mention.file}. Mend them, leave one out "
                "with --ignore, or divide the images afresh with --splits none."
            )
        if lists[other] == _BOTH:
            first[path] = mention.file
    return {path: "train" if lists[file] == _BOTH else lists[file] for path, file in first.items()}


def _names(blob: Blob, stems: Collection[str]) -> Iterator[str]:
    """A name may have spaces in it, or further columns after it."""
    for _, line in text.lines(blob):
        name = line.replace("\\", "/")
        yield name if pairing.stem(name) in stems else name.split()[0]


def _declared(legends: Mapping[str, yolo.Legend], present: Collection[str]) -> dict[str, str]:
    """The split that `data.yaml` gives to each of these. Of two, the first counts."""
    splits: dict[str, str] = {}
    for file, legend in legends.items():
        for key, paths in legend.splits.items():
            for path in paths:
                here = (posixpath.join(posixpath.dirname(file), tail) for tail in _tails(path))
                if found := next((tail for tail in here if tail in present), None):
                    splits.setdefault(found, places.split_named(key) or key)
    return splits


def _tails(stale: str) -> list[str]:
    """A path from another machine may start anywhere. `test/images` is not just any `images`."""
    names = [name for name in stale.replace("\\", "/").split("/") if name.strip(".")]
    tails = ["/".join(names[start:]) for start in range(len(names))]
    return tails[:-1] if len(tails) > 1 and not places.essence(names[-1]) else tails


def by_folder(paths: Collection[str], legends: Mapping[str, yolo.Legend]) -> dict[str, str]:
    """The split of each file whose folder has one. A folder around them all is no split."""
    folders = {posixpath.dirname(path) for path in paths}
    declared = _declared(legends, {above for folder in folders for above in _upward(folder)})
    top = len(posixpath.commonpath(folders)) if folders else 0
    splits = {
        folder: next((declared[above] for above in _upward(folder) if above in declared), None)
        or places.split_of(f"{folder[top:]}/")
        for folder in folders
    }
    return {path: split for path in paths if (split := splits[posixpath.dirname(path)])}


def _upward(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)


def assign(
    paired: Mapping[str, Found],
    in_lists: Mapping[str, str],
    legends: Mapping[str, yolo.Legend],
    way: str,
    notes: list[Note],
) -> dict[str, list[str]]:
    """The pictures' paths by split. With no splits of its own, all of a source is in `train`."""
    in_folders = {}
    if way in ("auto", "folders"):
        in_folders = by_folder(paired, legends)
        of_files = by_folder({item.path for item in paired.values()}, {})
        in_folders = {
            p: of_files[i.path] for p, i in paired.items() if i.path in of_files
        } | in_folders
    have_lists = set(in_lists.values())
    splits: dict[str | None, list[str]] = {}
    for path, item in paired.items():
        said, folder = in_lists.get(path), in_folders.get(path)
        if not said and (folder or "train") in have_lists:
            notes.append(Note("left_out", path, "in no split's list"))
            continue
        if not said and item.labelled.one_of_many and way in ("auto", "lists"):
            said = places.split_mentioned(posixpath.basename(item.path))
        if said == "train" and folder not in (None, "train"):
            raise DatasetError(
                f"{path} is listed for train, but lies in a folder for {folder}. "
                "Say which counts: --splits lists, or --splits folders."
            )
        splits.setdefault(said or folder, []).append(path)

    rest = splits.pop(None, [])
    if not rest and len(splits) == 1 and "train" not in splits:
        log.warning("All the images are of %s, so they are divided afresh.", *splits)
        return {"train": splits.popitem()[1]}
    if rest and "train" in splits and len(splits) > 1:
        raise DatasetError(
            f"The source has its own splits, but {rest[0]} lies in none. Move it into one, "
            "leave it out with --ignore, or divide the images afresh with --splits none."
        )
    if rest:
        splits["train"] = splits.get("train", []) + rest
    return {str(split): paths for split, paths in splits.items()}
