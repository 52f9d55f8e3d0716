"""`images/` and `vae-sd/`, as REPA's loader reads them. It pairs the two by position alone.

Those of train lie at the top, which is REPA's `--data-dir`. Each other split has a folder.
"""

import dataclasses
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.published import exact_crops, stored_latents
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import numbering, schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import Span
from imagenet_ilsvrc_tfds.published.stored_latents import Latent

_IMAGES_PER_TASK = 1000
_BYTES_PER_PIXEL = 1.8 + 0.5  # Of a photograph's PNG, and of its latent.
_FILES = r"([\w-]+/)?(images/\d+/img\d+\.png|vae-sd/\d+/img-mean-std-\d+\.npy)"


def make_schema(dataset: Dataset, workers: int | None) -> schema.Schema:
    stored_latents.require_recipe(dataset, "repa")
    images = stored_latents.made_from(dataset)
    images.require_shards()
    options = dataset.metadata["options"]
    size, views = options["size"], 2 if options["mirror"] else 1

    files, texts = [], {}
    writer = _Writer(size)
    for split, (numbers, labels) in numbering.numbers_and_labels(dataset, workers).items():
        writer.numbers[split] = numbers
        texts[f"{_folder(split)}vae-sd/dataset.json"] = _labels_json(numbers, labels, views)
        # A trial has the latents of a split's first images only.
        for span in images.splits[split].by_shard(_IMAGES_PER_TASK):
            if places := range(span.places.start, min(span.places.stop, len(numbers))):
                files.append(schema.RecordFile(f"{split}-{places.start}", split, places))
                writer.images[files[-1].name] = span.part(places.start, places.stop)
    return schema.Schema(
        files,
        lambda latent, _: latent,
        texts=texts,
        write=writer.write,
        parse=Latent.parse,
        decodes=True,
        record_bytes=views * int(size * size * _BYTES_PER_PIXEL),
        other_files=_FILES,
    )


def _folder(split: str) -> str:
    return "" if split == "train" else f"{split}/"


def _labels_json(numbers: numbering.Numbers, labels: numbering.Numbers, views: int) -> str:
    rows = []
    for view in range(views):
        for number, label in zip(numbers.tolist(), labels.tolist(), strict=True):
            rows.append((numbering.latent_file(view * len(numbers) + number), label))
    return numbering.labels_json(rows)


@dataclasses.dataclass
class _Writer:
    size: int
    numbers: dict[str, numbering.Numbers] = dataclasses.field(default_factory=dict)  # By split.
    images: dict[str, Span] = dataclasses.field(default_factory=dict)  # By the name of a task.

    def write(self, output: Output, task: str, latents: Iterator[Latent]) -> None:
        """Latents lie in the order of their images, so the two are read side by side."""
        images = self.images[task]
        numbers, folder = self.numbers[images.split], _folder(images.split)
        for place, record, latent in zip(images.places, images.records(), latents, strict=True):
            if (record.name, record.label) != (latent.name, latent.label):
                raise DatasetError(
                    f"{images.folder} has {record.name} where the latents have {latent.name}. "
                    "Verify both datasets."
                )
            crop = exact_crops.crop(record.image, self.size)
            for view, moments in enumerate(latent.moments):
                number = view * len(numbers) + int(numbers[place])
                picture = codec.encode_png(crop[:, ::-1] if view else crop)
                output.put(f"{folder}images/{numbering.image_file(number)}", picture)
                array = stored_latents.as_npy(moments)
                output.put(f"{folder}vae-sd/{numbering.latent_file(number)}", array)
