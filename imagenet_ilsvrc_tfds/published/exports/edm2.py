"""An uncompressed zip of PNGs per split, as the loaders of EDM2 and StyleGAN read it.

Images are numbered in the order of their source paths. They lie in the zip in the dataset's own
order, so that each is read once; loaders go by the zip's directory, which is sorted.
"""

import json
import zipfile
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record

_COMMANDS = {"class_folders": "folders SOURCE", "imagenet_eval": "eval-set SOURCE"}


def make_schema(dataset: Dataset) -> schema.Schema:
    schema.require_labels(dataset, "edm2")
    _require_exact_crops(dataset)
    labels = schema.public_labels(dataset)

    def write(output: Output, name: str, records: Iterator[Record]) -> None:
        numbers = _numbers(dataset, name.removesuffix(".zip"))
        rows = []
        with output.file(name) as file, zipfile.ZipFile(file, "w") as archive:
            for record in records:
                digits = f"{numbers[record.name]:08d}"
                path = f"{digits[:5]}/img{digits}.png"
                archive.writestr(zipfile.ZipInfo(path), record.image)
                rows.append((path, labels[NO_CLASS if record.label is None else record.label]))
            archive.filelist.sort(key=lambda member: member.filename)
            about = {"labels": None if rows[0][1] == NO_CLASS else sorted(rows)}
            archive.writestr(zipfile.ZipInfo("dataset.json"), json.dumps(about))

    files = schema.file_per_split(dataset, "{}.zip".format)
    return schema.Schema(files, lambda record, _: record, write=write)


def _require_exact_crops(dataset: Dataset) -> None:
    """A JPEG's artefacts would stay inside the PNG, and shift the FID."""
    options = dataset.metadata["options"]
    if options.get("crop") and dataset.has_png:
        return
    has = (
        "crops that were stored as JPEG" if options.get("crop") else "images that were not cropped"
    )
    side, crop = options.get("resize") or 256, options.get("crop") or "adm"
    command = _COMMANDS.get(dataset.builder_name, "build SOURCE --config standard")
    raise DatasetError(
        f"The edm2 format needs exact square crops, and {dataset.name} has {has}. Build them from "
        f"the originals:\n  imagenet-ilsvrc {command} --name {crop}{side} --resize {side} "
        f"--crop {crop} --encoding png"
    )


def _numbers(dataset: Dataset, split: str) -> dict[str, int]:
    """Each image's number, by its name."""
    paths = {}
    for features, _ in dataset.listed(split, ["name", "label"], workers=1):
        name, label = features["name"][0].decode(), features["label"][0]
        in_folder = "/" in name or label == NO_CLASS
        paths[name] = name if in_folder else f"{dataset.class_names[label]}/{name}"
    return {name: number for number, name in enumerate(sorted(paths, key=paths.__getitem__))}
