"""Finding and reading a source's annotation files, in each of the formats that it has."""

import collections
import contextlib
import dataclasses
import functools
import logging
import math
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds import boxes, limits
from imagenet_ilsvrc_tfds.boxes import formats, geometry, yolo
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import pairing, splits, table

log = logging.getLogger(__name__)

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

    found: list[AnnotationInFile] = dataclasses.field(default_factory=list)
    class_lists: dict[str, yolo.ClassList] = dataclasses.field(default_factory=dict)
    problems: dict[str, str] = dataclasses.field(default_factory=dict)  # By path.

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except DatasetError as error:
            self.problems[path] = str(error)


def read(contents: pictures.Contents, chosen: str | None) -> dict[str, Annotations]:
    """The annotations by format. The first is the one to use."""
    every: dict[str, Annotations] = collections.defaultdict(Annotations)
    _read_documents(contents, chosen, every)
    for name, reader in _TEXT_FORMATS.items():
        if chosen in (None, name):
            reader(contents, every[name])
    main = [name for name in every if name and name not in _LAST_RESORTS]
    if len(main) > 1:
        seen = (
            f"{name}: {len(f)}, such as {f[0].path}" for name in main if (f := every[name].found)
        )
        raise DatasetError(
            f"{contents.root.where} has annotations in several formats:\n{listing(sorted(seen))}\n"
            f"Choose one, for example with --annotations {main[0]}."
        )
    present = main + [name for name in _LAST_RESORTS if every[name].found]
    problems = every[""].problems
    for name in present[:1] or _LAST_RESORTS:
        problems |= every[name].problems
    if problems:
        _refuse_unread_format({path: contents.files[path] for path in problems})
        raise DatasetError(
            f"These annotation files cannot be read:\n{listing(sorted(set(problems.values())))}\n"
            "Correct them, or leave them out with --ignore."
        )
    if not present:
        _refuse_unread_format(dict(_fetched(contents, r".*\.(txt|xml|json)")))
        raise DatasetError(
            f"{contents.root.where} has no annotations. Looked at every depth for: "
            f"{chosen or ', '.join(FORMATS)}. Beside its images it has "
            f"{in_short(list(contents.files) or ['nothing'])}. A CSV file must name the images, "
            "below a header such as filename,class,xmin,ymin,xmax,ymax."
        )
    for used in every[present[0]], every["yolo"]:  # A table in a second format may list a split.
        for path in {item.path for item in used.found}.union(used.class_lists):
            contents.files.pop(path, None)
    return {name: every[name] for name in present}


def _fetched(contents: pictures.Contents, pattern: str) -> Iterator[tuple[str, Blob]]:
    """The files whose whole name, in lower case, fits the pattern."""
    fits = re.compile(pattern).fullmatch
    files = {p: blob for p, blob in contents.files.items() if fits(posixpath.basename(p).lower())}
    return pictures.fetched(files, limits.ANNOTATION_BYTES)


def _refuse_unread_format(files: dict[str, Blob]) -> None:
    for blob in files.values():
        start = blob.read(blob.size)[: 1 << 14] if blob.size < limits.ANNOTATION_BYTES else b""
        for name, pattern in formats.UNSUPPORTED.items():
            if re.search(pattern, start):
                raise DatasetError(
                    f"{blob.where} is in the format of {name}, which is not read. "
                    f"Export or convert it to one of these: {', '.join(FORMATS)}."
                )


def _read_documents(
    contents: pictures.Contents, chosen: str | None, every: dict[str, Annotations]
) -> None:
    """A file that cannot be parsed has no format, so its problem is put under ""."""
    names = map(posixpath.split, map(str.lower, contents.files))
    homes = {folder for folder, name in names if re.fullmatch(r"instances.*\.json", name)}
    suffixes = {f.suffix for name, f in formats.FORMATS.items() if chosen in (None, name)}
    for path, blob in _fetched(contents, "|".join(f".*[.]{suffix[1:]}" for suffix in suffixes)):
        folder, file = posixpath.split(path.lower())
        if folder in homes and _OTHER_TASK.search(file) and not file.startswith("instances"):
            continue
        with every[""].reading(path):
            name, document = formats.identify(blob)
            if name and chosen in (None, name):
                with every[name].reading(path):
                    found = formats.read(name, document, blob.where)
                    every[name].found += [AnnotationInFile(path, labelled) for labelled in found]
            del document  # Before the next is parsed.


def _read_yolo(contents: pictures.Contents, result: Annotations) -> None:
    """A text file with an image's name is an annotation whatever it holds, so damage is seen."""

    def is_of_an_image(path: str) -> bool:
        return pictures.stem(re.sub(r"(?i)\.txt$", "", path)) in contents.stems

    @functools.cache
    def class_list(folder: str) -> yolo.ClassList | None:
        """That of the files in the folder and above it, or else of all."""
        lists, above = result.class_lists, {"", *pictures.upward(folder)}
        return yolo.merged({p: lists[p] for p in lists if posixpath.dirname(p) in above} or lists)

    for path, blob in _fetched(contents, yolo.CLASS_LISTS):
        with result.reading(path):
            if not is_of_an_image(path) and (classes := yolo.read_class_list(blob)):
                result.class_lists[path] = classes
    widths: set[int] = set()
    for path, blob in _fetched(contents, r".*\.txt"):
        with result.reading(path):
            if is_of_an_image(path) or yolo.matches(blob):
                labelled = yolo.read(blob, class_list(posixpath.dirname(path)))
                result.found.append(AnnotationInFile(path, labelled))
                widths.update(len(line.split()) for _, line in text.lines(blob))
    # Polygons differ in their number of points, but poses can read as polygons too.
    has_shape = any(classes.keypoint_values for classes in result.class_lists.values())
    if len(widths) == 1 and min(widths) > 9 and min(widths) % 2 and not has_shape:
        log.warning("YOLO's rows are all equally long. For keypoints, data.yaml needs `kpt_shape`.")


def _read_tables(contents: pictures.Contents, result: Annotations) -> None:
    for path, blob in _fetched(contents, r".*\.[ct]sv"):
        with result.reading(path):
            rows = table.Table(path, blob, contents.stems)
            if rows.titled(*table.CORNERS):
                result.found += [
                    AnnotationInFile(path, labelled) for labelled in _table_boxes(rows)
                ]


def _table_boxes(rows: table.Table) -> list[boxes.Labelled]:
    """A row without a box stands for an image without objects."""
    corners, classes = [rows.titled(title) for title in table.CORNERS], rows.class_columns(None)
    if rows.titled("x3|angle|rotation|theta"):
        raise BadFile("oriented boxes in a table are not read", rows.blob.where)
    if any(len(columns) != 1 for columns in (*corners, classes)):
        raise BadFile("expected one column each for class, xmin, ymin, xmax, ymax", rows.blob.where)
    sides = [next(iter(rows.titled(title)), rows.width) for title in table.SIZE]
    numbers = zip(*(rows.column(at) for at in (*(c[0] for c in corners), *sides)), strict=True)
    images: dict[tuple[str, str], tuple[geometry.Size, list[geometry.Shape]]] = {}
    for line, name, subset, label, cells in zip(
        rows.lines, rows.names(), rows.splits(), rows.labels(None), numbers, strict=True
    ):
        x0, y0, x1, y1, width, height = values = list(map(boxes.number, cells))
        is_box = any(cells[:4]) or label
        has_text = any(cell and math.isnan(v) for cell, v in zip(cells, values, strict=True))
        if has_text or not name or (is_box and not label):
            problem = f"expected a file name, a class and numbers such as 12.5, but found {cells}"
            raise text.line_error(rows.blob, line, problem)
        size, shapes = images.setdefault((name, subset), (boxes.size(width, height), []))
        if is_box and size != boxes.size(width, height):
            raise text.line_error(rows.blob, line, f"{name} has another size in an earlier row")
        shapes += [geometry.Shape(label, (x0, y0, x1, y1))] if is_box else []
    warning = "it has scores, so it may hold predictions" if rows.titled(table.SCORE) else ""
    return [
        boxes.Labelled(
            geometry.Annotation(size, tuple(shapes)), (), name, True, subset=subset, warning=warning
        )
        for (name, subset), (size, shapes) in images.items()
    ]


# A text file does not say what it is, so each of these formats picks its own from the source.
_TEXT_FORMATS = {"yolo": _read_yolo, "csv": _read_tables}
FORMATS = (*formats.FORMATS, *_TEXT_FORMATS)
# These are often conversions, so unasked they are read only where there is no other.
_LAST_RESORTS = ("yolo", "cvat", "csv")
