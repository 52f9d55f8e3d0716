"""Finding and reading a source's annotation files, which must all be of one format."""

import collections
import posixpath
from collections.abc import Collection
from typing import NamedTuple

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.boxes import coco, formats, yolo
from imagenet_ilsvrc_tfds.boxes.labelled import Labelled
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import pairing

FORMATS = (*formats.FORMATS, "yolo")
SUFFIXES = (*formats.SUFFIXES, *yolo.SUFFIXES)


class Found(NamedTuple):
    path: str
    where: str
    labelled: Labelled

    @property
    def mention(self) -> pairing.Mention:
        return pairing.Mention(self.path, self.labelled.file_name, self.labelled.one_of_many)


class Annotations(NamedTuple):
    format: str
    found: list[Found]
    legends: dict[str, yolo.Legend]  # By path.


def read(
    root: str, files: dict[str, Blob], stems: Collection[str], chosen: str | None, notes: list[Note]
) -> Annotations:
    """YOLO's text is the last resort, as it is often a conversion. `stems` are the pictures'."""
    problems: list[str] = []
    result = _read_documents(root, files, chosen, notes, problems)
    if chosen == "yolo" or not (chosen or result.found or problems):
        result = _read_yolo(files, stems, problems)
    if problems:
        raise DatasetError(
            f"These annotation files cannot be read:\n{listing(sorted(problems))}\n"
            "Mend them, or leave them out with --ignore."
        )
    if not result.found:
        wanted = chosen or ", ".join(FORMATS)
        raise DatasetError(f"{root} has no annotations. Looked at every depth for: {wanted}.")
    result.found.sort(key=lambda item: item.path)
    return result


def _read_documents(
    root: str, files: dict[str, Blob], chosen: str | None, notes: list[Note], problems: list[str]
) -> Annotations:
    suffixes = tuple(f.suffix for name, f in formats.FORMATS.items() if chosen in (None, name))
    files = {path: blob for path, blob in files.items() if path.lower().endswith(suffixes)}
    for path in _of_other_tasks(files):
        notes.append(Note("left_out", path, "of another task than the instances beside it"))
        del files[path]

    present: dict[str, list[str]] = collections.defaultdict(list)
    found = []
    for path, blob in pictures.fetched(files, limits.ANNOTATION_BYTES):
        try:
            name, document = formats.identify(blob)
            if name is None:
                notes.append(Note("left_out", path, "not an annotation of a known format"))
                continue
            present[name].append(path)
            if chosen in (None, name):
                where = blob.where
                found += [Found(path, where, item) for item in formats.read(name, document, where)]
            del document  # Before the next is parsed.
        except BadFile as error:
            problems.append(str(error))

    if chosen is None and len(present) > 1:
        seen = [f"{name}: {len(paths)}, such as {paths[0]}" for name, paths in present.items()]
        raise DatasetError(
            f"{root} has annotation files in several formats:\n{listing(seen)}\n"
            f"Choose one, for example with --annotations {next(iter(present))}."
        )
    return Annotations(chosen or next(iter(present), ""), found, {})


def _of_other_tasks(paths: Collection[str]) -> list[str]:
    split = [(path, *posixpath.split(path.lower())) for path in paths if path.endswith(".json")]
    homes = {folder for _, folder, name in split if name.startswith("instances")}
    return [
        path
        for path, folder, name in split
        if folder in homes and coco.OTHER_TASKS.search(name) and not name.startswith("instances")
    ]


def _read_yolo(files: dict[str, Blob], stems: Collection[str], problems: list[str]) -> Annotations:
    """A file with a picture's stem is an annotation whatever it holds, so damage is not missed."""
    legend_files, texts = {}, {}
    for path, blob in files.items():
        name = posixpath.basename(path).lower()
        if (
            yolo.LEGEND_NAMES.fullmatch(name)
            and pairing.stem(name.removesuffix(".txt")) not in stems
        ):
            legend_files[path] = blob
        elif name.endswith(".txt"):
            texts[path] = blob
    legends = {}
    for path, blob in pictures.fetched(legend_files, limits.ANNOTATION_BYTES):
        try:
            if legend := yolo.read_legend(blob):
                legends[path] = legend
        except BadFile as error:
            problems.append(str(error))

    found, legend_for = [], _Legends(legends)
    for path, blob in pictures.fetched(texts, limits.ANNOTATION_BYTES):
        try:
            if pairing.stem(path[:-4]) in stems or yolo.matches(blob):
                labelled = yolo.read(blob, legend_for[posixpath.dirname(path)])
                found.append(Found(path, blob.where, labelled))
        except BadFile as error:
            problems.append(str(error))
    return Annotations("yolo", found, legends)


class _Legends(dict[str, yolo.Legend | None]):
    """A folder's legend: those in it and above it, or else all. They must agree."""

    def __init__(self, by_path: dict[str, yolo.Legend]) -> None:
        self._by_path = by_path
        self._in = collections.defaultdict(list)
        for path in by_path:
            self._in[posixpath.dirname(path)].append(path)

    def __missing__(self, folder: str) -> yolo.Legend | None:
        names = folder.split("/")
        above = ("/".join(names[:depth]) for depth in range(len(names) + 1))
        paths = [path for parent in above for path in self._in.get(parent, ())]
        self[folder] = legend = self._merged(paths or list(self._by_path))
        return legend

    def _merged(self, paths: list[str]) -> yolo.Legend | None:
        named: dict[int, tuple[str, str]] = {}
        for path in paths:
            for number, name in self._by_path[path].names.items():
                first, at = named.setdefault(number, (name, path))
                if first != name:
                    raise DatasetError(
                        f"Class {number} is {first!r} in {at}, but {name!r} in {path}. "
                        "Leave the wrong one out with --ignore."
                    )
        keypoints = max((self._by_path[path].keypoint_values for path in paths), default=0)
        return (
            yolo.Legend({n: name for n, (name, _) in named.items()}, keypoints) if paths else None
        )
