"""A split by index, like torchvision's `ImageFolder`. It needs neither torch nor TensorFlow."""

import functools
import io
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.published import shards
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.loading.random_access import Part, Records
from imagenet_ilsvrc_tfds.records import example


class ImageDataset:
    """Items are `(image, label)`: an RGB image of Pillow's, and a number. See docs/training.md.

    ImageNet's labels are in sorted WNID order, as PyTorch's models have them, whatever the order
    of the dataset. `split` is as in TFDS: `"train"`, `"train[:10%]"` or `"train+test"`.
    """

    def __init__(
        self,
        dataset: DatasetLike,
        split: str,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[int], Any] | None = None,
        *,
        data_dir: storage.PathLike | None = None,
    ) -> None:
        stored = Dataset(dataset, data_dir, may_be_alias=True, with_index=True)
        _require_readable(stored)
        parts = _parts(stored, split)
        stored.require_shards([part.split for part in parts])
        self._records = Records(stored, parts)
        _require_labelled(stored, split, self._records)

        self.root, self.split = stored.folder, split
        self.transform, self.target_transform = transform, target_transform
        self._fetched: dict[int, bytes] = {}

    @functools.cached_property
    def classes(self) -> list[str]:
        """The names of the classes, in the order of their labels."""
        names = self._records.class_names
        ordered = [""] * len(names)
        for stored_label, name in enumerate(names):
            ordered[self._records.public_labels[stored_label]] = name
        return ordered

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    @functools.cached_property
    def targets(self) -> list[int]:
        """The label of each item, before `target_transform`. No shard is read for it."""
        public = self._records.public_labels
        # As objects, so that a million items share the 1,000 numbers.
        table = np.array([public[label] for label in range(len(self._records.class_names))], object)
        targets: list[int] = table[self._records.labels].tolist()
        return targets

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: SupportsIndex) -> tuple[Any, Any]:
        position = self._position(index)
        record = self._fetched.pop(position, None) or self._records.read(position)
        start, stop = example.locate(record, 0, len(record), b"image")
        image: Any = _decode(record[start:stop])
        label: Any = self._records.public_labels[self._records.labels.item(position)]
        if self.transform is not None:
            image = self.transform(image)
        if self.target_transform is not None:
            label = self.target_transform(label)
        return image, label

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        """`DataLoader` asks for a batch by this. Where a read is slow, many are made at once.

        Each item still comes from `__getitem__`, which a subclass may have changed. It may even
        take indices of its own kind, or give more items than there are records.
        """
        if self._records.threads > 1:
            positions = [i for i in indices if isinstance(i, int) and 0 <= i < len(self._records)]
            records = parallel.imap(self._records.read, positions, self._records.threads)
            self._fetched = dict(zip(positions, records, strict=True))
        return [self[index] for index in indices]

    def example(self, index: SupportsIndex) -> dict[str, Any]:
        """An item as it is stored: the encoded `image`, `label`, `name`, and any `real_label`."""
        features = example.decode(self._records.read(self._position(index)))
        public = self._records.public_labels
        found = {
            "image": features["image"][0],
            "label": public[features["label"][0]],
            "name": shards.name_of(features),
        }
        if "real_label" in features:
            found["real_label"] = [public[label] for label in features["real_label"]]
        return found

    def _position(self, index: SupportsIndex) -> int:
        number, size = operator.index(index), len(self._records)
        if not -size <= number < size:
            raise IndexError(f"index {number} is out of range for {size:,} images")
        return number % size

    def __getstate__(self) -> dict[str, Any]:
        """What a worker can work out for itself is left out, unless the caller has changed it."""
        state: dict[str, Any] = vars(self) | {"_fetched": {}}
        untouched = ImageDataset.__new__(ImageDataset)
        untouched._records = self._records
        for name in "classes", "class_to_idx", "targets":
            if isinstance(state.get(name), list | dict) and state[name] == getattr(untouched, name):
                del state[name]
        return state

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.root!r}, {self.split!r}): {len(self):,} images"


def _decode(data: bytes) -> Image.Image:
    """The pixels that `ImageFolder` gives, less its copy of an image that is RGB already."""
    image = Image.open(io.BytesIO(data))
    image.decodermaxblock = len(data)  # One call of the decoder, and not one for each 64 kB.
    image.load()
    return image if image.mode == "RGB" else image.convert("RGB")


def _require_readable(stored: Dataset) -> None:
    if "image" not in stored.features:
        raise DatasetError(
            f"ImageDataset needs images, and {stored.name} has only {', '.join(stored.features)}. "
            "Read it with tfds.load, or export it for your trainer."
        )
    if "original_label" in stored.features and "alias_of" in stored.metadata:
        raise DatasetError(
            f"ImageDataset needs one class per image, and {stored.name} has a list of them. Open "
            f"{stored.metadata['alias_of']}, whose `example(index)` has any ReaL labels."
        )
    if not stored.has_labels:
        has = "one per box" if stored.has_boxes else "no feature `label`"
        raise DatasetError(
            f"ImageDataset needs one class per image, and {stored.name} has {has}. "
            "Read it with tfds.load, or export it for your trainer."
        )
    if stored.manifest.file_format == "array_record" and not storage.is_local(stored.folder):
        raise DatasetError(
            f"{stored.folder}: ImageDataset reads ArrayRecord from a disk or a mount, and only "
            "TFRecord straight from a bucket. Mount the bucket, or copy this folder to a disk."
        )


def _parts(stored: Dataset, split: str) -> list[Part]:
    """TFDS reads the split's text, so a slice has the same records here as there."""
    known = {}
    for name, span in stored.splits.items():
        lengths = [shard.summary.records for shard in span.shards]
        known[name] = tfds.core.SplitInfo(name=name, shard_lengths=lengths, num_bytes=0)
    try:
        instructions = tfds.core.ReadInstruction.from_spec(split).to_absolute(known)
    except (ValueError, TypeError, NotImplementedError) as error:
        sizes = ", ".join(f"{name} ({size:,})" for name, size in stored.sizes.items())
        raise OptionError(
            f"split is {split!r}; {stored.name} has {sizes}. Give one of those, or a slice such "
            f"as '{next(iter(known))}[:10%]'."
        ) from error
    parts = []
    for each in instructions:
        places = stored.splits[each.splitname].places
        parts.append(Part(each.splitname, places[each.from_ : each.to]))
    if not any(part.places for part in parts):
        raise OptionError(f"split is {split!r}, which selects no image of {stored.name}.")
    return parts


def _require_labelled(stored: Dataset, split: str, records: Records) -> None:
    has_class = (records.labels >= 0) & (records.labels < len(stored.class_names))
    if unlabelled := len(records) - int(has_class.sum()):
        raise DatasetError(
            f"ImageDataset needs a class for each image, and {unlabelled:,} in {split!r} of "
            f"{stored.name} have none. Give a labelled split. For these images as files, use "
            "`imagenet-ilsvrc export --format folders`."
        )
