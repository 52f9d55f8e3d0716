"""What a source holds: the classes, and one small entry per image. No pixels."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from imagenet_ilsvrc_tfds.boxes.geometry import Annotation
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob

SPLITS = ("train", "validation", "test", "unlabelled")
NEGATIVE = -2  # Images without boxes are counted under this label.

NoteKind = Literal["repaired", "skipped", "left_out", "boxes_mended", "boxes_dropped", "suspect"]


class Note(NamedTuple):
    """Something that was changed or left out. `where` is for messages, and is not stored."""

    kind: NoteKind
    name: str
    reason: str
    where: str = ""


@dataclasses.dataclass(slots=True)
class Entry:
    """Describes one future record. `copy` counts the augmented variants of an image from 1."""

    name: str
    label: str | None
    image: Blob
    boxes: Blob | Annotation | None = None
    copy: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Several times as fast as the default, and every entry travels to a worker."""
        return Entry, (self.name, self.label, self.image, self.boxes, self.copy)

    @property
    def original_name(self) -> str:
        return self.name.removesuffix(f"#{self.copy}") if self.copy else self.name

    def identity(self) -> int:
        """Changes when its files are replaced by others of the same size and time."""
        image, boxes = self.image.file, self.boxes.file if isinstance(self.boxes, Blob) else None
        return (image.identity if image else 0) + (boxes.identity if boxes else 0)

    def stamp(self) -> str:
        """Text that changes whenever the record would."""
        boxes = self.boxes
        if boxes is None:
            return f"{self.name}\0{self.label}\0{self.image.stamp()}"
        about_boxes = boxes.stamp() if isinstance(boxes, Blob) else repr(boxes)
        return f"{self.name}\0{self.label}\0{self.image.stamp()}\0{about_boxes}"


@dataclasses.dataclass
class Catalog:
    layout: str
    classes: dict[str, str]  # Name to readable name, in label order.
    splits: dict[str, list[Entry]]
    notes: list[Note] = dataclasses.field(default_factory=list)
    found: dict[str, int] = dataclasses.field(default_factory=dict)  # Before any selection.
    class_ids: list[int] | None = None  # From a label map, whose ids may have gaps.
    archives: list[FileBlob] = dataclasses.field(default_factory=list)
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)  # Further keys to store.
    # Judges the source, given a way to get the sizes of some of a split's images.
    verdict: Callable[[Callable[[str], Any]], dict[str, Any]] | None = None

    @property
    def labels(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    def overview(self, official: dict[str, int]) -> dict[str, Any]:
        """As `check` gives it."""
        images = {s: {"found": self.found.get(s, 0), "official": n} for s, n in official.items()}
        return {"layout": self.layout, "classes": len(self.classes), "images": images}
