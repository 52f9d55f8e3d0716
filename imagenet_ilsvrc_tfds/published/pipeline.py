"""A `tf.data` input pipeline over a published dataset. TensorFlow loads on first use."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, Literal

import tensorflow_datasets as tfds
from etils import epath, epy

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike

with epy.lazy_imports():
    import tensorflow as tf

# TensorFlow's default method is about one level too dark, which would make the stored means wrong.
_DECODING = {"channels": 3, "dct_method": "INTEGER_ACCURATE"}
_CENTRE_CROP = 0.875  # 224 of 256.
_BATCHES_AHEAD = 4


def input_pipeline(
    dataset: DatasetLike,
    split: str,
    *,
    batch_size: int,
    training: bool = False,
    data_dir: epath.PathLike | None = None,
    image_size: int = 224,
    normalize: Literal["auto", "mean_std", "mean", None] = "auto",
    rescale: float | None = None,
    one_hot: bool = False,
    seed: int | None = None,
    shard: tuple[int, int] = (0, 1),
    augment: Callable[[Any, Any], Any] | None = None,
    shuffle_buffer: int = 10_000,
    drop_remainder: bool = False,
) -> tf.data.Dataset:
    """One epoch of `(image, label)` batches, with float32 images. See docs/training.md.

    `training` shuffles, crops at random and flips, anew in each epoch; otherwise the order is
    fixed and the crop central. `normalize="auto"` is `"mean_std"` unless `rescale` is given.
    `shard` is this host's `(index, count)`. `augment(image, seed)` gets each training image on
    the 0 to 255 scale, and a seed for TensorFlow's stateless random operations.

    For `labelled_boxes`, whole images are resized, and the label is `{"bbox", "label"}`, with
    -1 as the label of the padding.
    """
    stored = Dataset(dataset, data_dir)
    if stored.manifest.file_format != "tfrecord":
        raise DatasetError(
            f"{stored.name} is stored as {stored.manifest.file_format}, which tf.data cannot read. "
            f'Use tfds.data_source("{stored.name}"), or build it as tfrecord.'
        )
    offset, scale = _normalisation(stored, normalize, rescale)
    _check_sizes(batch_size=batch_size, image_size=image_size, shuffle_buffer=shuffle_buffer)
    if not isinstance(split, str):
        raise OptionError(f"split is {split!r}; expected one, such as 'train' or 'train+test'.")
    match shard:
        case index, count if 0 <= index < count:
            part = tfds.even_splits(split, count, drop_remainder=drop_remainder)[index]
        case _:
            raise OptionError(f"shard is {shard}; expected (index, count) with index from 0.")
    classes, size = len(stored.class_names), (image_size, image_size)

    examples = stored.builder.as_dataset(
        split=part if count > 1 else split,
        shuffle_files=training,
        decoders={"image": tfds.decode.SkipDecoding()},
        read_config=tfds.ReadConfig(
            shuffle_seed=seed,
            shuffle_reshuffle_each_iteration=True,
            interleave_cycle_length=16 if training else 1,
            try_autocache=False,
            skip_prefetch=True,
        ),
    )
    if training:
        examples = examples.shuffle(shuffle_buffer, seed=seed)
    draws = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)

    def prepare(example: Any, draw: Any) -> Any:
        seeds = tf.random.experimental.stateless_split(tf.stack([draw, 0]), 3)
        flip = training and tf.random.stateless_uniform([], seeds[0]) < 0.5
        data = example["image"]
        if stored.has_labels:
            window = _random_window(data, seeds[1]) if training else _centre_window(data)
            image = tf.io.decode_and_crop_jpeg(data, window, **_DECODING)
            label = tf.one_hot(example["label"], classes) if one_hot else example["label"]
        else:
            image = tf.io.decode_jpeg(data, **_DECODING)
            label = _objects(example["objects"], flip, classes if one_hot else None)
        image = tf.image.resize(image, size)
        if training:
            unflipped = image
            image = tf.cond(flip, lambda: tf.reverse(unflipped, [1]), lambda: unflipped)
            image = augment(image, seeds[2]) if augment else image
        return image, label

    repeatable = not training or seed is not None
    pairs = tf.data.Dataset.zip(examples, draws).map(prepare, parallel.cores(), repeatable)
    if stored.has_labels:
        batches = pairs.batch(batch_size, drop_remainder)
    else:
        padding = 0.0, {"bbox": 0.0, "label": 0.0 if one_hot else tf.constant(-1, tf.int64)}
        batches = pairs.padded_batch(batch_size, None, padding, drop_remainder)
    if normalize is not None or rescale is not None:
        # Whole rows, not three channels, so that the arithmetic is vectorised.
        row_offset, row_scale = ([values] * image_size for values in (offset, scale))
        batches = batches.map(
            lambda images, labels: ((images - row_offset) * row_scale, labels), _BATCHES_AHEAD
        )
    # Closing a tuned iterator often waits for the tuner to wake: seconds lost after an epoch.
    options = tf.data.Options()
    options.autotune.enabled = False
    return batches.prefetch(_BATCHES_AHEAD).with_options(options)


def _check_sizes(**sizes: object) -> None:
    for name, size in sizes.items():
        if not isinstance(size, numbers.Integral) or int(size) < 1:
            raise OptionError(f"{name} is {size!r}; expected one whole number from 1.")


def _normalisation(
    stored: Dataset, normalize: str | None, rescale: float | None
) -> tuple[list[float], list[float]]:
    """What is taken from each channel, and what the rest is multiplied by."""
    if normalize not in ("auto", "mean_std", "mean", None):
        raise OptionError(f"normalize is {normalize!r}; expected mean_std, mean or None.")
    if normalize == "auto":
        normalize = "mean_std" if rescale is None else None
    if normalize == "mean_std" and rescale is not None:
        raise OptionError("Give normalize='mean_std' or rescale, not both.")
    scale = [1.0 if rescale is None else float(rescale)] * 3
    if normalize is None:
        return [0.0] * 3, scale
    about = stored.metadata
    if "rgb_mean" not in about:
        raise DatasetError(f"{stored.name} has no statistics. Use rescale=1/255 or normalize=None.")
    if normalize == "mean":
        return [about["rgb_mean"][c] for c in "RGB"], scale
    return [about["pixel_mean"][c] for c in "RGB"], [
        1 / (about["pixel_std"][c] or 1) for c in "RGB"
    ]


def _random_window(data: Any, seed: Any) -> Any:
    """8% to 100% of the area, with sides from 3:4 to 4:3."""
    start, extent, _ = tf.image.stateless_sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(data),
        tf.zeros([1, 0, 4]),
        seed,
        min_object_covered=0,
        aspect_ratio_range=(3 / 4, 4 / 3),
        area_range=(0.08, 1),
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    return tf.concat([start[:2], extent[:2]], 0)


def _centre_window(data: Any) -> Any:
    shape = tf.io.extract_jpeg_shape(data)[:2]
    side = tf.cast(tf.round(_CENTRE_CROP * tf.cast(tf.reduce_min(shape), tf.float32)), tf.int32)
    return tf.concat([(shape - side) // 2, [side, side]], 0)


def _objects(objects: Any, flip: Any, one_hot_classes: int | None) -> dict[str, Any]:
    top, left, bottom, right = tf.unstack(objects["bbox"], 4, axis=1)
    mirrored = tf.stack([top, 1 - right, bottom, 1 - left], 1)
    labels = tf.one_hot(objects["label"], one_hot_classes) if one_hot_classes else objects["label"]
    return {"bbox": tf.where(flip, mirrored, objects["bbox"]), "label": labels}
