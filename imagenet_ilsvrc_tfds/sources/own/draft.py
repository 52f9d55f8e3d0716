"""One reading of a source, as the check sees it and before it becomes a catalog."""

import abc
import collections
import dataclasses
import functools
import posixpath

from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own.annotations import AnnotationInFile, Annotations
from imagenet_ilsvrc_tfds.sources.own.contents import Contents
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading, accepting
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence
from imagenet_ilsvrc_tfds.sources.own.folder_layout import Group
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions, FoldersOptions, OwnOptions
from imagenet_ilsvrc_tfds.sources.own.table import Table


@dataclasses.dataclass
class Draft(abc.ABC):
    options: OwnOptions
    contents: Contents
    evidence: Evidence
    splits: dict[str, list[str]]  # The images to store. Without splits, all are in `train`.
    tables: list[Table]  # All that name images, whether they are used or not.

    @functools.cached_property
    def split_of(self) -> dict[str, str]:
        """By the path of each image to store."""
        found: dict[str, str] = {}
        for split, paths in self.splits.items():
            found.update(dict.fromkeys(paths, split))
        return found

    @functools.cached_property
    def images_within(self) -> collections.Counter[str]:
        """How many images to store lie in each folder, at any depth. The top is ""."""
        counts: collections.Counter[str] = collections.Counter()
        for folder, count in collections.Counter(map(posixpath.dirname, self.split_of)).items():
            counts.update(dict.fromkeys(["", *pictures.upward(folder)], count))
        return counts

    @abc.abstractmethod
    def classes_of(self, path: str) -> set[str]: ...

    @functools.cached_property
    def classes_in(self) -> dict[str, set[str]]:
        """By split."""
        found: dict[str, set[str]] = {}
        for path, split in self.split_of.items():
            found.setdefault(split, set()).update(self.classes_of(path))
        return found

    @functools.cached_property
    def classes(self) -> set[str]:
        return set().union(*self.classes_in.values())

    def doubt(self, name: str, problem: str, *others: Reading, or_else: str) -> None:
        """Stops, unless --accept has `name`. `or_else` is what accepting it would mean."""
        if not self.options.accepts(name):
            raise AmbiguousSource(problem, *others, accepting(or_else, name))


@dataclasses.dataclass
class FoldersDraft(Draft):
    options: FoldersOptions
    top: str  # The wrapper, which is no part of the stored names.
    labels: dict[str, str]  # By path, also of images that have no split.
    label_files: list[str]  # The tables that gave some of the labels.
    groups: list[Group]  # Those whose class folders gave the others.
    is_from_full_table: bool = False  # The user's table says all, so little is left to doubt.

    def classes_of(self, path: str) -> set[str]:
        return {self.labels[path]}


@dataclasses.dataclass
class BoxesDraft(Draft):
    options: BoxesOptions
    used: Annotations
    paired: dict[str, AnnotationInFile]  # By the image's path.
    copies: dict[str, dict[str, AnnotationInFile]]  # The same, for each format that is not used.
    without_file: list[str]  # YOLO's images that are negatives for want of a label file.

    def classes_of(self, path: str) -> set[str]:
        return {shape.label for shape in self.paired[path].labelled.annotation.shapes}
