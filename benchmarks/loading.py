"""`ImageDataset` beside torchvision's `ImageFolder` and `tfds.data_source`.

Each loader decodes the same images in a shuffled `DataLoader`, and gives them the same transform.
"""

import functools
from pathlib import Path
from typing import Any

from benchmarks import page_cache
from benchmarks.contenders import CORES, Job

_NAME = "imagenet_ilsvrc/timed"
_TRAIN = "ILSVRC/Data/CLS-LOC/train"
_IMAGES_TIMED = 8000
_SHARDS = 1024  # As many as ImageNet has, which is more than any reader here keeps open.


def _build(source: Path, out: Path, file_format: str) -> None:
    import tensorflow_datasets as tfds

    from imagenet_ilsvrc_tfds import IlsvrcConfig, ImagenetIlsvrc

    options = IlsvrcConfig(name="timed", label_order="wnid", test_size=0, stats=False)
    builder = ImagenetIlsvrc(data_dir=out, config=options, file_format=file_format)
    config = tfds.download.DownloadConfig(manual_dir=source, num_shards=_SHARDS)
    builder.download_and_prepare(download_config=config)
    page_cache.prepare(out, cold=False)


def _transform() -> Any:
    """A light one, so that reading and decoding are most of what is timed."""
    from torchvision import transforms

    return transforms.Compose([transforms.CenterCrop(224), transforms.PILToTensor()])


def _shuffled(dataset: Any) -> Job:
    from torch.utils import data

    sampler = data.RandomSampler(dataset, num_samples=min(_IMAGES_TIMED, len(dataset)))
    loader = data.DataLoader(
        dataset, 64, sampler=sampler, num_workers=CORES, multiprocessing_context="fork"
    )
    return lambda: sum(len(labels) for _, labels in loader)


def _image_dataset(file_format: str, source: Path, out: Path) -> Job:
    from imagenet_ilsvrc_tfds import ImageDataset

    _build(source, out, file_format)
    return _shuffled(ImageDataset(_NAME, "train", _transform(), data_dir=out))


from_tfrecord = functools.partial(_image_dataset, "tfrecord")
from_array_record = functools.partial(_image_dataset, "array_record")


def image_folder(source: Path, out: Path) -> Job:
    from torchvision.datasets import ImageFolder

    return _shuffled(ImageFolder(source / _TRAIN, _transform()))


def data_source(source: Path, out: Path) -> Job:
    """TFDS only parses each record. Pillow decodes it, as for the others."""
    import io

    import tensorflow_datasets as tfds
    from PIL import Image

    _build(source, out, "array_record")
    decoders = {"image": tfds.decode.SkipDecoding()}
    examples = tfds.data_source(_NAME, split="train", data_dir=out, decoders=decoders)
    transform = _transform()

    class Pairs:
        def __len__(self) -> int:
            return len(examples)

        def __getitem__(self, index: int) -> tuple[Any, int]:
            example = examples[index]
            image = Image.open(io.BytesIO(example["image"])).convert("RGB")
            return transform(image), example["label"]

    return _shuffled(Pairs())


# Opening, until the label of every image is known.


def open_dataset(source: Path, out: Path) -> Job:
    from imagenet_ilsvrc_tfds import ImageDataset

    _build(source, out, "tfrecord")
    return lambda: len(ImageDataset(_NAME, "train", data_dir=out).targets)


def scan_folders(source: Path, out: Path) -> Job:
    from torchvision.datasets import ImageFolder

    return lambda: len(ImageFolder(source / _TRAIN).targets)
