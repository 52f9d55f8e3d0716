"""An uncompressed zip of PNGs per split, as the loaders of EDM2, REPA and StyleGAN read it.

Images are numbered in the order of their source paths. They lie in the zip in the dataset's own
order, so that each is read once; loaders go by the zip's directory, which is sorted.
"""

import json
import zipfile
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.published.dataset import NO_CLASS, Dataset, Record
from imagenet_ilsvrc_tfds.published.exports import schema
from imagenet_ilsvrc_tfds.published.exports.output import Output


def make_schema(dataset: Dataset) -> schema.Schema:
    schema.require_labels(dataset, "edm2")
    if not dataset.metadata["options"].get("crop"):
        raise DatasetError(
            f"The edm2 format needs images of one square size, and {dataset.name} was not cropped. "
            "Build it with, say, --resize 256 --crop adm --encoding png."
        )
    labels = schema.public_labels(dataset)

    def write(output: Output, name: str, records: Iterator[Record]) -> None:
        numbers = _numbers(dataset, name.removesuffix(".zip"))
        rows = []
        with output.file(name) as file, zipfile.ZipFile(file, "w") as archive:
            for record in records:
                digits = f"{numbers[record.name]:08d}"
                path = f"{digits[:5]}/img{digits}.png"
                archive.writestr(zipfile.ZipInfo(path), _as_png(record.image))
                rows.append((path, labels[NO_CLASS if record.label is None else record.label]))
            archive.filelist.sort(key=lambda member: member.filename)
            about = {"labels": None if rows[0][1] == NO_CLASS else sorted(rows)}
            archive.writestr(zipfile.ZipInfo("dataset.json"), json.dumps(about))

    files = schema.file_per_split(dataset, "{}.zip".format)
    return schema.Schema(files, lambda record, _: record, write=write, decodes=not dataset.has_png)


def _numbers(dataset: Dataset, split: str) -> dict[str, int]:
    """Each image's number, by its name."""
    paths = {}
    for features, _ in dataset.listed(split, ["name", "label"], parallel.Pool(1)):
        name, label = features["name"][0].decode(), features["label"][0]
        in_folder = "/" in name or label == NO_CLASS
        paths[name] = name if in_folder else f"{dataset.class_names[label]}/{name}"
    return {name: number for number, name in enumerate(sorted(paths, key=paths.__getitem__))}


def _as_png(image: bytes) -> bytes:
    if codec.is_png(image):
        return image
    with codec.decoded(image) as pixels:
        return codec.encode_png(pixels)
