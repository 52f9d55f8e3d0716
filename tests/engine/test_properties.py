"""Seeded properties of the plan, the record framing and the parsers."""

import collections
import io
import random
import tarfile

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from tensorflow_datasets.core import hashing
from tensorflow_datasets.core.utils import shard_utils

from imagenet_ilsvrc_tfds.boxes import formats, geometry, label_map
from imagenet_ilsvrc_tfds.engine import plan
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.spec import Sharding
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import tars, text
from imagenet_ilsvrc_tfds.files.blobs import MemoryBlob, MissingBlob
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.images.prepare import Treatment, prepare
from imagenet_ilsvrc_tfds.records import example, tfrecord
from imagenet_ilsvrc_tfds.sources import sampling
from imagenet_ilsvrc_tfds.stats import sums
from tests.support import encode, noise, parse, write


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


def entry(name, label=None):
    return Entry(name, label, MissingBlob(name, 0, ""))


def blob(name, data):
    return MemoryBlob(name, len(data), "test", data)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.floats(0, 1), st.randoms())
def test_a_split_takes_each_image_once_in_proportion_and_in_any_order(sizes, share, chance):
    entries = [entry(f"{c}_{i}.JPEG", str(c)) for c, size in enumerate(sizes) for i in range(size)]
    wanted = int(share * len(entries))

    def split():
        packed = Entries.of(entries)
        parts = sampling.take(packed, sampling.quotas(packed.class_sizes(), wanted), 1)
        return tuple(sorted(part, key=lambda entry: entry.name) for part in parts)

    test, train = split()
    assert len(test) == wanted
    assert sorted(e.name for e in test + train) == sorted(e.name for e in entries)
    taken = collections.Counter(e.label for e in test)
    assert all(abs(taken[str(c)] - size * wanted / sum(sizes)) < 1 for c, size in enumerate(sizes))
    chance.shuffle(entries)
    assert split() == (test, train)


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), unique=True))
def test_the_order_is_that_of_tfds_hash(names):
    names = list({name.replace("\\", "/"): name for name in names}.values())
    entries = Entries.of(map(entry, names))
    ordered = entries[plan.tfds_order(entries, "train")]
    assert [e.name for e in ordered] == sorted(names, key=hashing.Hasher("train").hash_key)


@given(
    st.lists(st.integers(0, 1000), min_size=1, max_size=300),
    st.none() | st.integers(1, 400),
    st.integers(1, 50_000),
)
def test_shards_hold_each_record_once_and_none_is_empty(sizes, shards, most):
    count = shard_utils.ShardConfig(shards, max_shard_size=most).get_number_shards
    ranges = plan.shard_ranges(np.array(sizes), Sharding("", "", count, None if shards else most))
    assert [span.stop for span in ranges] == shard_utils.get_shard_boundaries(
        len(sizes), len(ranges)
    )
    assert [index for span in ranges for index in span] == list(range(len(sizes)))
    assert all(ranges)
    if shards:
        assert len(ranges) == min(shards, len(sizes))
    else:
        assert all(len(span) == 1 or sum(sizes[i] for i in span) <= most for span in ranges)


@given(st.lists(st.lists(st.binary() | st.integers(0, 1 << 20).map(bytes), max_size=3), max_size=6))
def test_tensorflow_reads_our_framing_and_we_read_its(file, records):
    expected = [b"".join(parts) for parts in records]
    tfrecord.write(file, records)
    ours = file.read_bytes()
    with tf.io.TFRecordWriter(str(file)) as writer:
        for record in expected:
            writer.write(record)
    assert ours == file.read_bytes()
    assert list(tfrecord.read(file)) == expected
    assert tfrecord.write(file, records) == tfrecord.summarise(file, len)
    assert list(tfrecord.read(file, 1, 3)) == expected[1:3]


INT64 = st.integers(-(1 << 63), (1 << 63) - 1)
VALUES = st.one_of(
    st.integers(0, 40_000).map(lambda size: (bytes(size), [bytes(size)])),
    st.text().map(lambda value: (value, [value.encode()])),
    INT64.map(lambda value: (value, [value])),
    st.lists(INT64).map(lambda values: (np.array(values, np.int64), values)),
    st.lists(st.floats(0, 1, width=32)).map(lambda values: (np.array(values, "f"), values)),
    st.lists(st.text()).map(lambda values: (values, [value.encode() for value in values])),
)


@given(st.dictionaries(st.text(), VALUES))
def test_protobuf_parses_our_examples(features):
    record = b"".join(example.encode({key: pair[0] for key, pair in features.items()}))
    assert example.decode(record) == parse(record)
    assert parse(record) == {key: pair[1] for key, pair in features.items()}


@given(
    st.dictionaries(st.text("abc é猫", min_size=1, max_size=120), st.binary(max_size=1100)),
    st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
)
def test_tars_are_read_as_tarfile_wrote_them(file, members, tar_format):
    with tarfile.open(file, "w", format=tar_format) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(f"top/{name}")
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    found = {path: member.read(2000) for path, member in tars.open_tar(open_file(file)).walk()}
    assert found == {f"top/{name}": content for name, content in members.items()}


@given(
    st.lists(st.from_regex(r"[ \t]*([a-z]+[ \t]*)?", fullmatch=True)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_lines_keep_their_numbers(lines, ending, encoding):
    found = list(text.lines(blob("list", ending.join(lines).encode(encoding))))
    assert found == [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), unique=True))
def test_any_name_survives_a_label_map(names):
    ids = {name: id_ for id_, name in enumerate(names, 1)}
    assert label_map.parse(label_map.render(ids), "test") == ids


@given(
    st.lists(st.tuples(*[st.floats()] * 4)), st.tuples(st.floats(), st.floats()), st.integers(1, 8)
)
def test_a_box_is_valid_or_reported(corners, size, orientation):
    shapes = tuple(geometry.Shape("a", box) for box in corners)
    placed = geometry.normalise_boxes(geometry.Annotation(size, shapes), (40, 30), orientation)
    assert len(placed.boxes) + len(placed.dropped) == len(corners)
    assert all(0 <= y0 <= y1 <= 1 and 0 <= x0 <= x1 <= 1 for y0, x0, y1, x1 in placed.boxes)


KEYS = "objects label x_y_w_h points shape_type id image_id category_id bbox file_name name"
JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.floats() | st.sampled_from(["", "a", "circle"]),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)


@pytest.mark.parametrize(
    "keys", [["image_w_h", "objects"], ["shapes"], ["images", "annotations", "categories"]]
)
@given(data=st.data())
def test_any_json_is_read_or_refused_by_name(file, keys, data):
    document = write(file, {key: data.draw(JSON) for key in keys}).read_bytes()
    name, parsed = formats.identify(blob("a.json", document))
    try:
        labelled = formats.read(name, parsed, "a.json")
    except BadFile as error:
        assert error.where == "a.json"
    else:
        assert all(len(shape.corners) == 4 for x in labelled for shape in x.annotation.shapes)


JPEG = encode(noise(24, 16), quality=30)


@pytest.mark.parametrize("decoding", [False, True])
def test_a_damaged_jpeg_is_refused_or_tensorflow_decodes_it(decoding):
    chance, accepted = random.Random(0), 0
    for _ in range(300):
        data = bytearray(JPEG)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            stored = prepare(bytes(data), Treatment(None, 90, decoded_later=decoding)).data
            if decoding:
                sums.image_sums(stored)
        except BadFile:
            continue
        assert tf.io.decode_jpeg(stored, channels=3).shape[2] == 3
        accepted += 1
    assert 100 < accepted < 290
