"""A `tf.data` input pipeline over a published dataset. TensorFlow loads on first use."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_data_source import ArrayRecordDataSource
from etils import epy

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, require_tensorflow
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.loading.cropping import Framing

with epy.lazy_imports():
    import tensorflow as tf

_BATCHES_AHEAD = 4
_RECORDS_A_READ = 256
_FEATURES = ("label", "real_label", "name", "file_name")  # Those that no crop makes wrong.


def input_pipeline(
    dataset: DatasetLike,
    split: str,
    *,
    batch_size: int,
    training: bool = False,
    data_dir: storage.PathLike | None = None,
    image_size: int = 224,
    crop: bool = True,
    crop_fraction: float = 0.875,
    flip: bool = True,
    interpolation: Literal["bilinear", "bicubic", "lanczos", "nearest"] = "bilinear",
    antialias: bool = False,
    normalize: Literal["auto", "mean_std", "mean", None] = "auto",
    rescale: float | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    one_hot: bool = False,
    features: Sequence[str] = (),
    seed: int | None = None,
    shard: tuple[int, int] = (0, 1),
    augment: Callable[[Any, Any], Any] | None = None,
    shuffle_buffer: int = 10_000,
    drop_remainder: bool = False,
    pad: bool = False,
) -> tf.data.Dataset:
    """One epoch of `(image, label)` batches, with float32 images. See docs/training.md.

    `training` shuffles, crops at random and flips, anew in each epoch; otherwise the order is
    fixed and the crop central. `normalize="auto"` is `"mean_std"` unless `rescale` is given;
    `mean` and `std`, from 0 to 1, replace the dataset's own. `shard` is this host's
    `(index, count)`. `augment(image, seed)` gets each training image on the 0 to 255 scale, and a
    seed for TensorFlow's stateless random operations.

    `features` makes the label a dict that has those too. `pad` gives every host equally many full
    batches, as `(image, label, mask)`. For `labelled_boxes`, whole images are resized, and the
    label is `{"bbox", "label"}`. Lists of labels are padded with -1.
    """
    require_tensorflow("input_pipeline")
    stored = Dataset(dataset, data_dir)
    stored.require_images()
    if mean is None and std is None:
        offset, scale = _own_normalisation(stored, normalize, rescale)
    else:
        offset, scale = _given_normalisation(mean, std, normalize, rescale)
    _check_sizes(batch_size=batch_size, image_size=image_size, shuffle_buffer=shuffle_buffer)
    _check_features(stored, features)
    framing = Framing(image_size, crop_fraction, interpolation, antialias, stored.has_png)
    if pad and drop_remainder:
        raise OptionError("Give pad or drop_remainder, not both.")
    shares = _shares(split, shard, drop_remainder)
    own_share = shares[shard[0]]
    split_infos = stored.builder.info.splits
    one_hot_depth = len(stored.class_names) if one_hot else None

    def prepare(example: Any, draw: Any) -> Any:
        seeds = tf.random.experimental.stateless_split(tf.stack([draw, 0]), 3)
        flip_seed, crop_seed, augment_seed = tf.unstack(seeds, 3)
        data = framing.opened(example["image"])
        if not (crop and stored.has_labels):
            image = framing.whole(data)
        elif training:
            image = framing.random(data, crop_seed)
        else:
            image = framing.centre(data)
        flipped = False
        if training and flip:
            flipped = tf.random.stateless_uniform([], flip_seed) < 0.5
            image = _flipped_if(flipped, image)
        if training and augment:
            image = augment(image, augment_seed)
        return image, _target(example, features, flipped, one_hot_depth)

    # TFDS refuses to read an empty share, and with `pad` that host must still keep in step.
    # So it opens the whole split, and takes none of it.
    is_idle = pad and not split_infos[own_share].num_examples
    opened = split if is_idle else own_share
    examples = _examples(stored, opened, shuffle=training, seed=seed, shuffle_buffer=shuffle_buffer)
    draws = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    repeatable = not training or seed is not None
    rows = tf.data.Dataset.zip(examples, draws)
    rows = rows.map(prepare, num_parallel_calls=parallel.cores(), deterministic=repeatable)
    if pad:
        largest_share = max(split_infos[share].num_examples for share in shares)
        steps = math.ceil(largest_share / batch_size)
        rows = _padded(rows.take(split_infos[own_share].num_examples), steps * batch_size)
    batches = _batched(rows, batch_size, drop_remainder or pad)
    if normalize is not None or rescale is not None:
        batches = _normalised(batches, offset, scale, image_size)
    # Closing a tuned iterator often waits for the tuner to wake: seconds lost after an epoch.
    options = tf.data.Options()
    options.autotune.enabled = False
    return batches.prefetch(_BATCHES_AHEAD).with_options(options)


def _check_sizes(**sizes: object) -> None:
    for name, size in sizes.items():
        if not isinstance(size, numbers.Integral) or int(size) < 1:
            raise OptionError(f"{name} is {size!r}; expected one whole number from 1.")


def _check_features(stored: Dataset, features: Sequence[str]) -> None:
    offered = [name for name in _FEATURES if name in stored.builder.info.features]
    if not set(features) <= set(offered):
        raise OptionError(
            f"features is {features!r}; expected a list of those that {stored.name} has: "
            f"{', '.join(offered)}. A build with --real-labels adds real_label."
        )


def _shares(split: str, shard: tuple[int, int], drop_remainder: bool) -> list[Any]:
    """Each host's part of the split."""
    if not isinstance(split, str):
        raise OptionError(f"split is {split!r}; expected one, such as 'train' or 'train+test'.")
    match shard:
        case 0, 1:
            return [split]
        case index, count if 0 <= index < count:
            return list(tfds.even_splits(split, count, drop_remainder=drop_remainder))
    raise OptionError(f"shard is {shard}; expected (index, count) with index from 0.")


def _own_normalisation(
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
        raise DatasetError(
            f"{stored.name} has no statistics. Give mean and std, rescale=1/255 or normalize=None."
        )
    if normalize == "mean":
        return [about["rgb_mean"][channel] for channel in "RGB"], scale
    means, scale = [], []
    for channel in "RGB":
        means.append(about["pixel_mean"][channel])
        scale.append(1 / (about["pixel_std"][channel] or 1))  # A channel may be constant.
    return means, scale


def _given_normalisation(
    mean: Any, std: Any, normalize: str | None, rescale: float | None
) -> tuple[list[float], list[float]]:
    if normalize not in ("auto", "mean_std") or rescale is not None:
        raise OptionError("mean and std take the place of normalize and rescale. Leave those out.")
    for name, values in ("mean", mean), ("std", std):
        if not _are_three_fractions(values) or (name == "std" and min(values) == 0):
            raise OptionError(
                f"{name} is {values!r}; expected three numbers for pixels from 0 to 1, such as "
                "mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225). Divide levels by 255."
            )
    offset = [255 * float(value) for value in mean]
    scale = [1 / (255 * float(value)) for value in std]
    return offset, scale


def _are_three_fractions(values: Any) -> bool:
    if np.shape(values) != (3,) or np.asarray(values).dtype.kind not in "fi":
        return False
    return all(0 <= value <= 1 for value in values)


def _normalised(
    batches: tf.data.Dataset, offset: list[float], scale: list[float], width: int
) -> tf.data.Dataset:
    # Whole rows of pixels, not three channels, so that the arithmetic is vectorised.
    row_offset, row_scale = [offset] * width, [scale] * width

    def normalise(images: Any, *rest: Any) -> Any:
        return (images - row_offset) * row_scale, *rest

    return batches.map(normalise, num_parallel_calls=_BATCHES_AHEAD)


def _flipped_if(flipped: Any, image: Any) -> Any:
    return tf.cond(flipped, lambda: tf.reverse(image, [1]), lambda: image)


def _target(example: Any, features: Sequence[str], flipped: Any, one_hot_depth: int | None) -> Any:
    """The label alone, or a dict of it with the boxes and the `features`."""
    target = {name: example[name] for name in features}
    if "objects" in example:
        example = example["objects"]
        top, left, bottom, right = tf.unstack(example["bbox"], 4, axis=1)
        mirrored = tf.stack([top, 1 - right, bottom, 1 - left], 1)
        target["bbox"] = tf.where(flipped, mirrored, example["bbox"])
    label = example["label"]
    if one_hot_depth:
        label = tf.one_hot(label, one_hot_depth)
    if not target:
        return label
    return target | {"label": label}


def _padded(rows: tf.data.Dataset, count: int) -> tf.data.Dataset:
    """`count` rows, each with whether it is real. The rest have label 0, which any loss takes."""

    def zeros(spec: Any) -> Any:
        shape = [side or 0 for side in spec.shape]  # A list of boxes or labels is empty.
        return tf.zeros(shape, spec.dtype)

    blank = tf.nest.map_structure(zeros, rows.element_spec)
    blanks = tf.data.Dataset.from_tensors((*blank, False)).repeat()
    real = rows.map(lambda *row: (*row, True))
    return real.concatenate(blanks).take(count)


def _batched(rows: tf.data.Dataset, size: int, drop_remainder: bool) -> tf.data.Dataset:
    """Lists grow to the batch's longest: those of labels by -1, and those of boxes by zeros."""
    targets = tf.nest.flatten(rows.element_spec[1])
    if all(spec.shape.is_fully_defined() for spec in targets):
        return rows.batch(size, drop_remainder)

    def filler(spec: Any) -> Any:
        return tf.constant(-1, tf.int64) if spec.dtype == tf.int64 else tf.zeros([], spec.dtype)

    fillers = tf.nest.map_structure(filler, rows.element_spec)
    return rows.padded_batch(size, padding_values=fillers, drop_remainder=drop_remainder)


def _examples(
    stored: Dataset, split: Any, *, shuffle: bool, seed: int | None, shuffle_buffer: int
) -> tf.data.Dataset:
    decoders = {"image": tfds.decode.SkipDecoding()}
    if stored.manifest.file_format == "array_record":
        info = stored.builder.info
        records = _by_index(info.splits[split].file_instructions, shuffle, seed)
        return records.map(lambda r: info.features.deserialize_example(r, decoders=decoders))
    examples = stored.builder.as_dataset(
        split=split,
        shuffle_files=shuffle,
        decoders=decoders,
        read_config=tfds.ReadConfig(
            shuffle_seed=seed,
            shuffle_reshuffle_each_iteration=True,
            interleave_cycle_length=16 if shuffle else 1,
            try_autocache=False,
            skip_prefetch=True,
        ),
    )
    return examples.shuffle(shuffle_buffer, seed=seed) if shuffle else examples


def _by_index(parts: list[Any], shuffle: bool, seed: int | None) -> tf.data.Dataset:
    """tf.data has no reader for ArrayRecord. Random access makes up for it: a full shuffle."""
    source = ArrayRecordDataSource(parts)
    indices = tf.data.Dataset.range(len(source))
    if shuffle:
        indices = indices.shuffle(len(source), seed=seed)

    def read(some: Any) -> Any:
        return np.array(source.__getitems__(some.tolist()), object)

    def read_in_graph(some: Any) -> Any:
        return tf.ensure_shape(tf.numpy_function(read, [some], tf.string), [None])

    records = indices.batch(_RECORDS_A_READ).map(read_in_graph).prefetch(2).unbatch()
    return records.apply(tf.data.experimental.assert_cardinality(len(source)))
