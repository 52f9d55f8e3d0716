"""An uncompressed zip of PNGs or latents per split, as the loaders of EDM2 and StyleGAN read it.

The files lie in the zip in the dataset's own order, so that each record is read once. Loaders go by
the zip's directory, which is sorted.
"""

import zipfile
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published import exact_crops, stored_latents
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import numbering, schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import Record
from imagenet_ilsvrc_tfds.published.stored_latents import Latent


def make_schema(dataset: Dataset, workers: int | None) -> schema.Schema:
    schema.require_labels(dataset, "edm2")
    has_latents = stored_latents.are_in(dataset)
    if has_latents:
        stored_latents.require_recipe(dataset, "edm2")
    else:
        _require_exact_crops(dataset)
    by_split = numbering.numbers_and_labels(dataset, workers)
    file_name = numbering.latent_file if has_latents else numbering.image_file

    def write(output: Output, name: str, records: Iterator[list[bytes]]) -> None:
        numbers, labels = by_split[name.removesuffix(".zip")]
        rows = []
        with output.file(name) as file, zipfile.ZipFile(file, "w") as archive:
            for views, number, label in zip(records, numbers, labels, strict=True):
                for view, content in enumerate(views):
                    path = file_name(view * len(numbers) + int(number))
                    archive.writestr(zipfile.ZipInfo(path), content)
                    rows.append((path, int(label)))
            archive.filelist.sort(key=lambda member: member.filename)
            archive.writestr(zipfile.ZipInfo("dataset.json"), numbering.labels_json(rows))

    files = schema.file_per_split(dataset, "{}.zip".format)
    if has_latents:
        return schema.Schema(files, _arrays, write=write, parse=Latent.parse)
    return schema.Schema(files, _image, write=write)


def _image(record: Record, position: int) -> list[bytes]:
    return [record.image]


def _arrays(latent: Latent, position: int) -> list[bytes]:
    return [stored_latents.as_npy(moments) for moments in latent.moments]


def _require_exact_crops(dataset: Dataset) -> None:
    """A JPEG's artefacts would stay inside the PNG, and shift the FID."""
    exact_crops.require_original_source(dataset)
    options = dataset.metadata["options"]
    crop = options.get("crop")
    if crop and dataset.has_png:
        return
    has = "crops that were stored as JPEG" if crop else "images that were not cropped"
    side, recipe = options.get("resize") or 256, crop or exact_crops.USUAL_CROP
    raise DatasetError(
        f"The edm2 format needs exact square crops or latents, and {dataset.name} has {has}. "
        f"Build crops from the originals:\n  {exact_crops.building_command(dataset, side, recipe)}"
    )
