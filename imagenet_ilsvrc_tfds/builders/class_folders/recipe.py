"""How a picture, or a variant of it, becomes an example."""

import dataclasses
import threading

from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.images import codec, jpeg
from imagenet_ilsvrc_tfds.images.augment import Augmentation
from imagenet_ilsvrc_tfds.images.prepare import Prepared
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.records.example import Example

# The engine brings an original's variants one after another, so it is shrunk once for them all.
_latest = threading.local()


@dataclasses.dataclass(frozen=True)
class FoldersRecipe(Recipe):
    augmentation: Augmentation | None
    seed: int

    def example(self, entry: Entry, notes: list[Note]) -> Example:
        data = self._image(entry, [] if entry.copy else notes).jpeg
        if self.augmentation and entry.copy:
            header = jpeg.read_header(data)
            with memory.room_for(header.width, header.height):
                variant = self.augmentation.apply(
                    codec.decode_jpeg(data), f"{self.seed}:{entry.name}"
                )
                data = codec.encode_jpeg(variant, self.treatment.quality)
        return {"image": data, "label": self.labels[str(entry.label)], "name": entry.name}

    def _prepared(self, blob: Blob) -> Prepared:
        if not self.augmentation:
            return super()._prepared(blob)
        if getattr(_latest, "blob", None) is not blob:
            _latest.prepared, _latest.blob = super()._prepared(blob), blob
        prepared: Prepared = _latest.prepared
        return prepared
