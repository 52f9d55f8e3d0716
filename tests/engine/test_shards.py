"""The direct writer, held against TFDS's own."""

import numpy as np
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, ImagenetIlsvrc, verify
from tests.support import (
    DUMMY,
    TRAIN,
    build,
    by_name,
    files,
    plain,
    prepare,
    records,
    tar,
    validation_name,
    write,
)


def shard_lengths(builder):
    return {split: list(info.shard_lengths) for split, info in builder.info.splits.items()}


def built_by_tfds(source, data_dir, preset, **download):
    """Our generator under TFDS's unchanged `download_and_prepare`."""
    builder = ImagenetIlsvrc(data_dir=data_dir, config=preset)
    config = tfds.download.DownloadConfig(manual_dir=source, try_download_gcs=False, **download)
    tfds.core.GeneratorBasedBuilder.download_and_prepare(builder, download_config=config)
    return builder


@pytest.mark.parametrize("preset", ["default", "bboxes", "standard"])
def test_records_order_and_shards_equal_the_stock_writers(tmp_path, preset):
    ours = build(DUMMY, tmp_path / "ours", preset, download={"num_shards": 3})
    stock = built_by_tfds(DUMMY, tmp_path / "stock", preset, num_shards=3)
    assert records(ours) == records(stock)
    assert shard_lengths(ours) == shard_lengths(stock)
    assert ours.info.dataset_size == stock.info.dataset_size


def test_the_number_of_shards_is_the_stock_writers(source, tmp_path):
    for path in (source / TRAIN).rglob("*.JPEG"):
        write(path, plain("red") + bytes(4_200_000))  # Together just enough for two shards.
    ours = build(source, tmp_path / "ours")
    stock = built_by_tfds(source, tmp_path / "stock", "default")
    assert shard_lengths(ours)["train"] == [16, 16]
    assert shard_lengths(ours) == shard_lengths(stock)


def test_the_stock_route_gives_the_same_dataset(built, data_dir):
    stock = build(DUMMY, data_dir, "bboxes", how={"writer": "stock"}, download={"num_shards": 3})
    assert records(stock) == records(built)
    assert stock.info.metadata == built.info.metadata
    assert verify(stock) == []


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_datasets_are_byte_identical_for_any_number_of_workers(tmp_path, file_format):
    one, five = (
        build(
            DUMMY,
            tmp_path / str(workers),
            "bboxes",
            how={"workers": workers, "file_format": file_format},
            download={"num_shards": 6},
        )
        for workers in (1, 5)
    )
    assert files(one.data_dir) == files(five.data_dir)


def test_no_shard_is_empty(data_dir):
    builder = build(DUMMY, data_dir, download={"num_shards": 16})
    assert shard_lengths(builder) == {"train": [2] * 16, "validation": [1] * 8, "test": [1] * 8}


def test_no_shard_is_empty_after_skipping(source, data_dir):
    write(source / TRAIN / "n90000002/n90000002_1.JPEG", b"")
    builder = build(source, data_dir, test_size=0, on_bad_image="skip", download={"num_shards": 40})
    assert shard_lengths(builder)["train"] == [1] * 39
    assert len(list(builder.data_path.glob("*-train.*"))) == len(records(builder)["train"]) == 39
    assert verify(builder) == []


def test_max_shard_size_holds(data_dir):
    builder = build(DUMMY, data_dir, download={"max_shard_size": 30_000})
    sizes = [path.stat().length for path in builder.info.splits["train"].filepaths]
    assert len(sizes) > 2
    assert max(sizes) <= 30_000


def test_a_trial_has_the_first_records(built, data_dir):
    trial = build(DUMMY, data_dir, "bboxes", download={"max_examples_per_split": 3})
    assert records(trial) == {split: part[:3] for split, part in records(built).items()}


def test_array_record_has_the_same_examples_and_statistics(built, data_dir):
    builder = build(DUMMY, data_dir, "bboxes", how={"file_format": "array_record"})
    assert builder.info.metadata["rgb_mean"] == built.info.metadata["rgb_mean"]
    source = tfds.data_source(
        "imagenet_ilsvrc/bboxes",
        split="train",
        data_dir=data_dir,
        decoders={"image": tfds.decode.SkipDecoding()},
    )
    found = [(e["name"], e["label"], e["image"], list(np.ravel(e["bboxes"]))) for e in source]
    assert found == [
        (*e["name"], *e["label"], *e["image"], e["bboxes"]) for e in records(built)["train"]
    ]


def test_other_file_formats_are_refused_up_front(data_dir):
    with pytest.raises(DatasetError, match="expected one of tfrecord, array_record"):
        ImagenetIlsvrc(data_dir=data_dir, file_format="parquet")


def test_standard_equals_imagenet2012(tmp_path):
    wnids = ["n01440764", "n02119789", "n15075141"]
    train = {
        f"{wnid}.tar": tar({f"{wnid}_{i}.JPEG": plain((i, 9 * k, 0)) for i in range(40)})
        for k, wnid in enumerate(wnids)
    }
    validation = {validation_name(n): plain((0, 0, n)) for n in range(60, 0, -1)}
    write(tmp_path / "source/ILSVRC2012_img_train.tar", tar(train))
    write(tmp_path / "source/ILSVRC2012_img_val.tar", tar(validation))

    ours = build(tmp_path / "source", tmp_path / "ours", "standard")
    stock = tfds.builder("imagenet2012", data_dir=tmp_path / "stock")
    prepare(stock, tmp_path / "source", try_download_gcs=False)

    assert ours.info.features["label"].names == stock.info.features["label"].names
    assert by_name(ours)[validation_name(1)]["label"] == [65]
    without_name = {
        split: [{key: value for key, value in e.items() if key != "name"} for e in examples]
        for split, examples in records(ours).items()
    }
    assert without_name == records(stock)
    ours_part, stock_part = (
        [e["file_name"] for e in b.as_dataset(split="train[:90%]").as_numpy_iterator()]
        for b in (ours, stock)
    )
    assert ours_part == stock_part
