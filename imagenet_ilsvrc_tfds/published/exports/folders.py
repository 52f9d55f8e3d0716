"""`<split>/<class>/<name>`, as torchvision's `ImageFolder` reads it."""

import logging
import re
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record

log = logging.getLogger(__name__)

_IMAGES_PER_TASK = 1000
_JPEG = re.compile(r"(.*)(\.jpe?g)", re.IGNORECASE | re.DOTALL)
_OTHER_SUFFIX = re.compile(r"\.(?=[A-Za-z]\w{1,3}(#\d+)?$)")


def make_schema(dataset: Dataset) -> schema.Schema:
    schema.require_labels(dataset, "folders")
    sizes, names = dataset.sizes, dataset.class_names
    folders = [_visible(name) for name in names]

    def convert(record: Record, _: int) -> tuple[str, bytes]:
        assert record.label is not None
        if record.label == NO_CLASS:
            return _file_name(record.name, record.image), record.image
        above, found, below = f"/{record.name}".partition(f"/{names[record.label]}/")
        own_folder = found and above in ("", "/train", "/val", "/valid", "/validation", "/test")
        name = _file_name(below if own_folder else record.name, record.image)
        return f"{folders[record.label]}/{name}", record.image

    # ImageFolder numbers the folders that it finds, so an absent one would shift the labels.
    kept = {}
    for split, counts in dataset.metadata["class_counts"].items():
        for folder, count in zip(folders, counts, strict=True):
            if any(counts) and not count:
                kept[f"{split}/{folder}/.keep"] = ""
    if kept:
        log.warning(
            "%s class folders have no image, such as %s. Give ImageFolder allow_empty=True.",
            f"{len(kept):,}",
            next(iter(kept)).removesuffix("/.keep"),
        )
    return schema.Schema(
        schema.shards(
            dataset, None, lambda split: -(-sizes[split] // _IMAGES_PER_TASK), "{}".format
        ),
        convert,
        texts={"labels.txt": "".join(f"{folder}\n" for folder in sorted(folders)), **kept},
        write=_write_images,
        other_files=r".+/.+\.(?i:jpe?g|png)",
    )


def _visible(name: str) -> str:
    return re.sub(r"^\.", "%2E", schema.escaped(name, ""))


def _file_name(name: str, image: bytes) -> str:
    """Readers go by the suffix, so a.png becomes a.png.jpg, and a real a.png.jpg makes way."""
    if codec.is_png(image):
        return f"{_visible(name)}.png"
    if parts := _JPEG.fullmatch(name := _visible(name)):
        return _OTHER_SUFFIX.sub("%2E", parts[1]) + parts[2]
    return f"{name}.jpg"


def _write_images(output: Output, split: str, images: Iterator[tuple[str, bytes]]) -> None:
    for name, image in images:
        output.put(f"{split}/{name}", image)
