"""What a source holds: the classes, and one small entry per image. No pixels."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.engine.finds import Findings, Search
from imagenet_ilsvrc_tfds.files.blobs import FileBlob

SPLITS = ("train", "validation", "test", "unlabelled")
NEGATIVE = -2  # Images without boxes are counted under this label.

NoteKind = Literal["repaired", "skipped", "left_out", "boxes_mended", "boxes_dropped", "suspect"]


class Note(NamedTuple):
    """Something that was changed or left out. `where` is for messages, and is not stored."""

    kind: NoteKind
    name: str
    reason: str
    where: str = ""


ImageSizes = Sequence[Sequence[int]]  # Of some images, each as width and height.


class Verdict(Protocol):
    """Whether a source is what it should be, as far as its listing shows."""

    @property
    def to_sample(self) -> Sequence[str]:
        """The splits of which it needs some images' sizes."""

    def completed(
        self, sizes: Mapping[str, ImageSizes], findings: Findings | None = None
    ) -> dict[str, Any]:
        """The verdict as the metadata has it, given the sizes of each split's first images.

        `findings` are those of the catalog's search, if that has been made.
        """


@dataclasses.dataclass
class Catalog:
    layout: str
    classes: dict[str, str]  # Name to readable name, in label order.
    splits: dict[str, Entries]
    notes: list[Note] = dataclasses.field(default_factory=list)
    found: dict[str, int] = dataclasses.field(default_factory=dict)  # Before any selection.
    class_ids: list[int] | None = None  # From a label map, whose ids may have gaps.
    archives: list[FileBlob] = dataclasses.field(default_factory=list)
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)  # Further keys to store.
    verdict: Verdict | None = None
    search: Search | None = None  # Where only the pictures can confirm the labels.
    official_counts: dict[str, int] = dataclasses.field(default_factory=dict)  # For `check`.
    is_shuffled: bool = False  # The entries are stored in the order that they have.
    made_with: str = ""  # What else decides the records, such as a model, in words and digests.

    @property
    def labels(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    def overview(self) -> dict[str, Any]:
        """As `check` gives it."""
        images = {}
        for split, official in self.official_counts.items():
            images[split] = {"found": self.found.get(split, 0), "official": official}
        return {"layout": self.layout, "classes": len(self.classes), "images": images}
