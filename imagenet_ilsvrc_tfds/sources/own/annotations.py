"""Finding and reading a source's annotation files, in each of the formats that it has."""

import collections
import contextlib
import dataclasses
import functools
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds import boxes, limits
from imagenet_ilsvrc_tfds.boxes import formats, yolo, yolo_classes
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import box_table, pairing, splits, table
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, accepting, ignoring

# Where several agree, the first is used. The last three are often conversions, and say less.
FORMATS = ("voc", "rectlabel", "labelme", "coco", "yolo", "cvat", "csv")
_UNKNOWN = ""  # The format of a file that cannot be parsed.
_FEW = 3
# How COCO and CVAT name the files of other tasks, which lie beside `instances_*.json`.
_OTHER_TASK = re.compile("keypoints|captions|stuff|panoptic|densepose|image_info|^labels_")


class AnnotationInFile(NamedTuple):
    path: str
    labelled: boxes.Labelled

    @property
    def reference(self) -> pairing.Reference:
        in_name = self.labelled.listed and splits.named(posixpath.basename(self.path))
        subset = self.labelled.subset or in_name or ""
        return pairing.Reference(self.path, self.labelled.file_name, self.labelled.listed, subset)


@dataclasses.dataclass
class Annotations:
    """All of one format."""

    format: str = _UNKNOWN
    found: list[AnnotationInFile] = dataclasses.field(default_factory=list)
    class_lists: dict[str, yolo_classes.ClassList] = dataclasses.field(default_factory=dict)
    problems: dict[str, str] = dataclasses.field(default_factory=dict)  # By path.
    doubt: AmbiguousSource | None = None  # It is raised if this is the format to use.

    @property
    def is_present(self) -> bool:
        return bool(self.found or self.problems or self.doubt)

    @property
    def files(self) -> set[str]:
        return {item.path for item in self.found}

    def add(self, path: str, found: Iterable[boxes.Labelled]) -> None:
        for labelled in found:
            self.found.append(AnnotationInFile(path, labelled))

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except DatasetError as error:
            self.problems[path] = str(error)


def read(
    contents: Contents, chosen: str | None, yolo_rows: str | None, skips_unreadable: bool
) -> list[Annotations]:
    """The annotations of each format that the source has. The first are those to use."""
    every = {name: Annotations(name) for name in (*FORMATS, _UNKNOWN)}
    _read_documents(contents, every)
    _read_yolo(contents, every["yolo"], yolo_rows)
    _read_tables(contents, every["csv"])

    present = [name for name in FORMATS if every[name].is_present]
    present.sort(key=lambda name: (name != chosen, not every[name].found))
    used = every[chosen or (present[0] if present else FORMATS[0])]
    problems = used.problems | _of_format(every[_UNKNOWN].problems, chosen)
    if problems and not skips_unreadable:
        raise _unreadable(contents, used, problems)
    for path, problem in problems.items():
        contents.ignored[path] = contents.files[path]
        contents.pass_over(path, problem)
    if used.doubt:
        raise used.doubt
    if not used.found:
        _refuse_unread_format(dict(contents.fetched(".txt", ".xml", ".json")).values())
        raise DatasetError(
            f"{contents.root.where} has no annotations. Looked at every depth for: "
            f"{chosen or ', '.join(FORMATS)}. Beside its images it has "
            f"{in_short(list(contents.files) or ['nothing'])}. A CSV file must name the images, "
            "below a header such as filename,class,xmin,ymin,xmax,ymax."
        )
    for path in (*used.files, *every["yolo"].class_lists):
        contents.files.pop(path, None)
    return list(map(every.__getitem__, present))


def _of_format(problems: dict[str, str], chosen: str | None) -> dict[str, str]:
    """With --annotations voc, a broken JSON file is nothing to us."""
    if not chosen:
        return problems
    suffixes = (formats.FORMATS[chosen].suffix,) if chosen in formats.FORMATS else ()
    return {path: why for path, why in problems.items() if path.lower().endswith(suffixes)}


def _unreadable(contents: Contents, used: Annotations, problems: dict[str, str]) -> AmbiguousSource:
    if not used.found:
        _refuse_unread_format(map(contents.files.__getitem__, problems))
    meaning = "they are to be left out, and their images with them"
    if len(problems) <= _FEW:
        readings = [ignoring(meaning, *problems)]
    else:
        readings = [accepting(meaning, "unreadable")]
    if used.class_lists:
        names = ignoring("the names of the classes are wrong", *used.class_lists)
        readings.insert(len(problems) <= _FEW, names)
    return AmbiguousSource(
        f"These annotation files cannot be read:\n{listing(sorted(set(problems.values())), 10)}\n"
        "Correct them, or leave them out with --ignore.",
        *readings,
    )


def _refuse_unread_format(files: Iterable[Blob]) -> None:
    for blob in files:
        start = blob.read(blob.size)[: 1 << 14] if blob.size < limits.ANNOTATION_BYTES else b""
        for name, pattern in formats.UNSUPPORTED.items():
            if re.search(pattern, start):
                raise DatasetError(
                    f"{blob.where} is in the format of {name}, which is not read. "
                    f"Export or convert it to one of these: {', '.join(FORMATS)}."
                )


def _read_documents(contents: Contents, every: dict[str, Annotations]) -> None:
    """The XML and JSON files, which say what they are."""
    _pass_over_other_tasks(contents)
    for path, blob in contents.fetched(".xml", ".json"):
        with every[_UNKNOWN].reading(path):
            name, document = formats.identify(blob)
            if name:
                with every[name].reading(path):
                    every[name].add(path, formats.read(name, document, blob.where))
            del document  # Before the next is parsed.


def _pass_over_other_tasks(contents: Contents) -> None:
    json_files: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for path in contents.files:
        folder, name = posixpath.split(path.lower())
        if name.endswith(".json"):
            json_files[folder][name] = path
    for files in json_files.values():
        if any(name.startswith("instances") for name in files):
            for name, path in files.items():
                if _OTHER_TASK.search(name) and not name.startswith("instances"):
                    contents.pass_over(path, "of another task than detection")


def _read_yolo(contents: Contents, result: Annotations, yolo_rows: str | None) -> None:
    """A text file with an image's name is an annotation whatever it holds, so damage is seen."""
    lists_in: dict[str, dict[str, yolo_classes.ClassList]] = collections.defaultdict(dict)
    candidates = {}
    for path, blob in contents.files.items():
        if yolo_classes.is_class_list(path) and not contents.is_sidecar(path):
            candidates[path] = blob
    for path, blob in contents.listing.fetched(candidates):
        with result.reading(path):
            if classes := yolo_classes.read(blob):
                result.class_lists[path] = lists_in[posixpath.dirname(path)][path] = classes
    list_problems, result.problems = result.problems, {}

    @functools.cache
    def merged(folders: tuple[str, ...]) -> yolo_classes.ClassList | None:
        lists: dict[str, yolo_classes.ClassList] = {}
        for folder in folders:
            lists |= lists_in[folder]
        return yolo_classes.merged(lists or result.class_lists)

    def class_list(path: str) -> yolo_classes.ClassList | None:
        """That of the files in its folder and above it, or else of all."""
        return merged(tuple(filter(lists_in.__contains__, ("", *pictures.upward(path)))))

    rows: dict[str, list[yolo.Row]] = {}
    for path, blob in contents.fetched(".txt"):
        with result.reading(path):
            if contents.is_sidecar(path) or yolo.matches(blob):
                rows[path] = yolo.rows(blob)
    if rows or result.problems:  # Otherwise this is no YOLO, and a `config.yaml` is nothing to us.
        result.problems |= list_problems

    has_shape = any(classes.keypoint_values for classes in result.class_lists.values())
    if not yolo_rows and not has_shape and (guesses := yolo.long_rows_may_be(rows.values())):
        result.doubt = _long_rows_doubt(guesses)
    try:
        for path, own in rows.items():
            classes = class_list(posixpath.dirname(path))
            with result.reading(path):
                result.add(path, [yolo.read(own, classes, yolo_rows, contents.files[path].where)])
    except yolo_classes.Disagreement as error:
        readings = [ignoring(f"{path} is out of date", path) for path in reversed(error.paths)]
        result.doubt = AmbiguousSource(str(error), *readings)


def _long_rows_doubt(guesses: list[str]) -> AmbiguousSource:
    meanings = {"poses": "a box and its keypoints", "polygons": "the points of a polygon"}
    readings = []
    for guess in guesses:
        readings.append(Reading(f"a row is {meanings[guess]}", {"yolo_rows": guess}))
    return AmbiguousSource(
        "YOLO's rows of more than six numbers are all equally long, and can be poses or polygons. "
        "For poses, data.yaml would have `kpt_shape`.",
        *readings,
    )


def _read_tables(contents: Contents, result: Annotations) -> None:
    for path, blob in contents.fetched(".csv", ".tsv"):
        try:
            rows = table.Table(path, blob, contents.stems)
        except DatasetError as error:
            if b"xmin" in blob.read(limits.LIST_BYTES)[:1000].lower().replace(b"\0", b""):
                result.problems[path] = str(error)
            continue
        if rows.titled(*table.CORNERS):
            with result.reading(path):
                result.add(path, box_table.read(rows))
