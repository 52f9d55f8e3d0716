"""The manifest has each record's length and label, however the dataset was written."""

import base64
import json
import os
import zlib
from pathlib import Path

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import tensorflow as tf
from array_record.python.array_record_module import ArrayRecordReader

from imagenet_ilsvrc_tfds import verify
from imagenet_ilsvrc_tfds.records import example
from tests.support import DUMMY, TRAIN, build, parse, write


def read_manifest(folder):
    return json.loads(Path(folder, "manifest.json").read_text())


def stored_index(row):
    """Read as docs/format.md says."""
    lengths, labels = np.frombuffer(zlib.decompress(base64.b64decode(row["index"])), "<i4").reshape(
        2, -1
    )
    return lengths.tolist(), labels.tolist()


def true_index(path):
    if ".tfrecord" in path.name:
        records = list(tf.compat.v1.io.tf_record_iterator(os.fspath(path)))
    else:
        records = ArrayRecordReader(os.fspath(path)).read_all()
    return list(map(len, records)), [parse(record)["label"][0] for record in records]


def assert_indexed(folder):
    for rows in read_manifest(folder)["splits"].values():
        for row in rows:
            assert stored_index(row) == true_index(Path(folder, row["file"]))


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
@pytest.mark.parametrize("how", [{}, {"read_order": "sequential"}, {"writer": "stock"}], ids=str)
def test_each_writer_stores_it_and_leaves_out_skipped_images(source, data_dir, file_format, how):
    write(source / TRAIN / "n90000001/n90000001_3.JPEG", b"no image")
    how = how | {"file_format": file_format}
    built = build(
        source, data_dir, how=how, download={"num_shards": 3}, on_bad_image="skip", bboxes=True
    )
    assert len(built.info.metadata["notes"]["skipped"]) == 1
    assert_indexed(built.data_dir)


def test_verify_finds_an_index_that_is_damaged_or_is_another_shards(data_dir):
    folder = Path(build(DUMMY, data_dir, download={"num_shards": 2}).data_dir)
    manifest = read_manifest(folder)
    first, second = manifest["splits"]["train"]
    first["index"], second["index"] = second["index"], second["index"][:-12] + "A" * 12
    write(folder / "manifest.json", manifest)
    assert verify(folder) == [
        f"{first['file']}: its index in the manifest is not that of its records",
        f"{second['file']}: its index in the manifest is damaged",
    ]


LOOKS_LIKE_A_LABEL = b"".join(example.encode({"label": 7})[1:])
KEYS = st.sampled_from(["image", "moments", "name", "labels", "a/label", "real_label"])
VALUES = st.sampled_from([b"", LOOKS_LIKE_A_LABEL, bytes(20_000), 5, np.arange(3)])


@hypothesis.example({"image": LOOKS_LIKE_A_LABEL}, 3)
@hypothesis.given(st.dictionaries(KEYS, VALUES), st.none() | st.integers(0, 2**40))
def test_the_label_is_found_among_any_features(features, label):
    parts = example.encode(features if label is None else features | {"label": label})
    rewritten = tf.train.Example.FromString(b"".join(parts)).SerializeToString()
    assert example.label(parts) == example.label([rewritten]) == label


@pytest.mark.parametrize("value", [np.array([1, 2]), np.array([1.0]), "cat"], ids=str)
def test_only_one_whole_number_is_a_label(value):
    assert example.label(example.encode({"label": value})) is None
