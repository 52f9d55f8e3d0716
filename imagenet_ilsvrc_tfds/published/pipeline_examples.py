"""One host's share of a split, in either file format, with the images still encoded."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_data_source import ArrayRecordDataSource
from etils import epy

from imagenet_ilsvrc_tfds.published.dataset import Dataset

with epy.lazy_imports():
    import tensorflow as tf

_RECORDS_A_READ = 256


def read(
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

    def fetch(some: Any) -> Any:
        return np.array(source.__getitems__(some.tolist()), object)

    batches = indices.batch(_RECORDS_A_READ).map(
        lambda some: tf.ensure_shape(tf.numpy_function(fetch, [some], tf.string), [None])
    )
    return batches.prefetch(2).unbatch().apply(tf.data.experimental.assert_cardinality(len(source)))
