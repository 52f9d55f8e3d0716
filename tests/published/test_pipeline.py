"""The input pipeline's batches, against Pillow and NumPy."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from examples import evaluate, train_keras
from imagenet_ilsvrc_tfds import DatasetError, input_pipeline
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import official_wnids
from tests.support import (
    DUMMY,
    build,
    build_boxes,
    build_folders,
    encode,
    noise,
    pixels,
    plain,
    records,
    rgb,
    validation_name,
    write,
)


def joined(batches):
    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *batches.as_numpy_iterator())


def epoch(dataset, split, **options):
    return joined(input_pipeline(dataset, split, **{"batch_size": 5, "image_size": 16} | options))


def test_evaluation_keeps_the_order_and_every_example(built):
    images, labels = epoch(built, "train")
    assert (images.shape, images.dtype) == ((32, 16, 16, 3), np.float32)
    assert labels.tolist() == [e["label"][0] for e in records(built)["train"]]


def test_evaluation_takes_the_centre_and_decodes_accurately(tmp_path, data_dir):
    data = encode(noise(96, 64), subsampling=0)
    write(tmp_path / "source/a/a.jpg", data)
    builder = build_folders(tmp_path / "source", data_dir, test_fraction=0)
    images, _ = epoch(builder, "train", image_size=56, normalize=None)
    np.testing.assert_array_equal(images[0], pixels(data)[4:60, 20:76])


def test_normalisation_uses_the_stored_statistics(built):
    keys = "rgb_mean", "pixel_mean", "pixel_std"
    mean, pixel_mean, deviation = (np.array(rgb(built.info.metadata[key])) for key in keys)
    raw, _ = epoch(built, "test", normalize=None)
    for options, expected in [
        ({}, (raw - pixel_mean) / deviation),
        ({"normalize": "mean"}, raw - mean),
        ({"rescale": 1 / 255}, raw / 255),
    ]:
        np.testing.assert_allclose(epoch(built, "test", **options)[0], expected, atol=1e-4)


def test_training_differs_by_epoch_and_repeats_by_seed(built):
    def two_epochs(seed):
        batches = input_pipeline(
            built, "train", batch_size=5, image_size=8, training=True, seed=seed
        )
        return joined(batches), joined(batches)

    (first, second), again, other = two_epochs(1), two_epochs(1), two_epochs(2)
    np.testing.assert_equal((first, second), again)
    stored = [e["label"][0] for e in records(built)["train"]]
    assert sorted(first[1]) == sorted(second[1]) == sorted(stored)
    assert len({tuple(labels) for labels in (stored, first[1], second[1], other[0][1])}) == 4
    assert sorted(first[0].mean((1, 2, 3))) != sorted(second[0].mean((1, 2, 3)))


def test_training_crops_and_flips(tmp_path, data_dir):
    ramp = encode(np.tile(np.arange(256, dtype=np.uint8), (256, 1)), quality=100)
    for number in range(60):
        write(tmp_path / f"source/a/{number}.jpg", ramp)
    builder = build_folders(tmp_path / "source", data_dir, test_fraction=0)
    images, _ = epoch(builder, "train", training=True, seed=0, normalize=None, image_size=64)
    spans = images[:, 0, -1, 0] - images[:, 0, 0, 0]
    assert 15 < (spans < 0).sum() < 45
    assert 55 < abs(spans).min() < 120 < 220 < abs(spans).max()


def test_hosts_share_the_examples_between_them(built):
    parts = [epoch(built, "train", shard=(index, 3)) for index in range(3)]
    np.testing.assert_array_equal(np.concatenate([p[0] for p in parts]), epoch(built, "train")[0])


def test_hosts_take_equally_many_steps_when_the_remainder_is_dropped(built):
    options = {"batch_size": 11, "drop_remainder": True, "image_size": 8}
    steps = [len(list(input_pipeline(built, "train", shard=(i, 3), **options))) for i in range(3)]
    assert steps == [0, 0, 0]  # Of 32 examples, two hosts would otherwise have 11.


@pytest.mark.parametrize(
    "wrong",
    [
        *({"image_size": (8, 8)}, {"batch_size": 0}, {"shard": 1}, {"split": ["train"]}),
        *({"crop_fraction": 87.5}, {"interpolation": "cubic"}, {"features": ["real_label"]}),
        {"mean": (123.7, 116.3, 103.5), "std": (58.4, 57.1, 57.4)},
        {"std": None, "mean": (0.5, 0.5, 0.5)},
    ],
)
def test_a_wrong_argument_is_named(built, wrong):
    with pytest.raises(DatasetError, match=f"{next(iter(wrong))} is "):
        input_pipeline(built, **({"split": "train", "batch_size": 2} | wrong))


def test_one_hot_labels_and_the_callers_augmentation(built):
    def augment(image, seed):
        return tf.fill(tf.shape(image), tf.random.stateless_uniform([], seed, 300, 400))

    options = {"one_hot": True, "augment": augment, "normalize": None}
    images, labels = epoch(built, "test", training=True, **options)
    assert labels.sum(0).tolist() == [3, 2, 2, 1]
    assert images.min() >= 300
    assert len(np.unique(images)) == 8
    assert epoch(built, "test", **options)[0].max() <= 255


def test_boxes_flip_with_their_images(tmp_path, data_dir):
    picture = Image.new("RGB", (80, 40))
    picture.paste("white", (0, 0, 20, 20))
    box = {"label": "a", "points": [[0, 0], [20, 20]], "shape_type": "rectangle"}
    for number in range(12):
        write(tmp_path / f"source/{number}.jpg", encode(picture))
        write(tmp_path / f"source/{number}.json", {"shapes": [box] * (1 + number % 2)})
    builder = build_boxes(tmp_path / "source", data_dir, train_fraction=1)
    images, objects = epoch(builder, "train", training=True, seed=0, batch_size=12, rescale=1 / 255)
    assert sorted(objects["label"].tolist()) == [[0, -1]] * 6 + [[0, 0]] * 6
    assert set(objects["bbox"][:, 0, 1]) == {0, 0.75}
    _, padded, mask = epoch(builder, "train", batch_size=16, pad=True)
    assert padded["label"][~mask].tolist() == [[-1, -1]] * 4
    for image, (top, left, bottom, right) in zip(
        images, (objects["bbox"][:, 0] * 16).astype(int), strict=True
    ):
        assert image[top:bottom, left:right].mean() > 0.9


def test_a_dataset_without_statistics_takes_a_models_own(tmp_path):
    builder = build(DUMMY, tmp_path, stats=False)
    with pytest.raises(DatasetError, match="has no statistics"):
        epoch(builder, "test")
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    raw, _ = epoch(builder, "test", normalize=None)
    images, _ = epoch(builder, "test", mean=mean, std=std)
    np.testing.assert_allclose(images, (raw / 255 - mean) / std, atol=1e-4)


@pytest.mark.parametrize(
    ("interpolation", "side", "crop_fraction"),
    [("bilinear", 64, 0.875), ("bicubic", 224, 0.95), ("lanczos", 32, 1), ("nearest", 100, 1)],
)
def test_antialiased_evaluation_is_pillows(tmp_path, interpolation, side, crop_fraction):
    sizes = {"a/wide.jpg": (403, 300), "a/tall.jpg": (150, 211)}
    for name, size in sizes.items():
        write(tmp_path / "source" / name, encode(Image.fromarray(noise(90, 90)).resize(size)))
    builder = build_folders(tmp_path / "source", tmp_path / "data", test_fraction=0)
    options = {"interpolation": interpolation, "crop_fraction": crop_fraction, "antialias": True}
    images, about = epoch(
        builder, "train", image_size=side, normalize=None, features=["name"], **options
    )
    assert len(images) == 2
    for image, name in zip(images, about["name"], strict=True):
        picture = Image.open(tmp_path / "source" / name.decode())
        size = [int(int(side / crop_fraction) * n / min(picture.size)) for n in picture.size]
        left, top = (round((n - side) / 2) for n in size)
        resized = picture.resize(size, Image.Resampling[interpolation.upper()])
        assert abs(image - resized.crop((left, top, left + side, top + side))).mean() < 0.5


def test_flip_and_crop_can_be_switched_off(tmp_path, data_dir):
    ramp = encode(np.tile(np.arange(256, dtype=np.uint8), (128, 1)), quality=100)
    for number in range(20):
        write(tmp_path / f"source/a/{number}.jpg", ramp)
    builder = build_folders(tmp_path / "source", data_dir, test_fraction=0)

    def spans(**options):
        images, _ = epoch(builder, "train", seed=0, normalize=None, **options)
        return set((images[:, 0, -1, 0] - images[:, 0, 0, 0]).round(-1))

    unflipped = spans(training=True, flip=False)
    assert len(unflipped) > 1 and min(unflipped) > 0
    assert spans(training=True, crop=False) == {240, -240}
    assert spans(training=True, crop=False, flip=False) == spans(crop=False) == {240}
    assert spans(crop_fraction=0.5) == {60}


@pytest.mark.parametrize(("split", "hosts", "steps"), [("train[:9]", 4, 2), ("test[:2]", 3, 1)])
def test_padded_hosts_take_equally_many_full_batches(built, split, hosts, steps):
    options = {"batch_size": 2, "image_size": 16, "pad": True}
    parts = [input_pipeline(built, split, shard=(i, hosts), **options) for i in range(hosts)]
    images, labels, mask = map(np.concatenate, zip(*map(joined, parts), strict=True))
    assert [[len(batch[0]) for batch in part] for part in parts] == [[2] * steps] * hosts
    np.testing.assert_equal((images[mask], labels[mask]), epoch(built, split))


def test_array_record_gives_the_same_batches(built, tmp_path):
    how, download = {"file_format": "array_record"}, {"num_shards": 3}
    other = build(DUMMY, tmp_path, "bboxes", how=how, download=download)
    for split, options in ("train", {}), ("train[3:20]+test", {"shard": (1, 2), "pad": True}):
        np.testing.assert_equal(epoch(other, split, **options), epoch(built, split, **options))

    def two_epochs():
        options = {"batch_size": 5, "training": True, "seed": 1, "features": ["name"]}
        batches = input_pipeline(other, "train", image_size=8, **options)
        return [joined(batches)[1]["name"].tolist() for _ in range(2)]

    first, second = two_epochs()
    assert [first, second] == two_epochs() and first != second
    assert sorted(first) == sorted(second) == sorted(e["name"][0] for e in records(built)["train"])


def test_the_evaluation_example_counts_as_the_papers_do(tmp_path):
    """Validation images 1 to 4 are of the classes 65, 970, 230 and 809."""
    for number in range(1, 5):
        write(tmp_path / "source/val" / validation_name(number), plain((60 * number,) * 3))
    real = [[], [970, 795], [230, 231], [809]]
    options = {"label_order": "wnid", "blacklist": False, "real_labels": real}
    classes = [official_wnids()[label] for label in (65, 230, 231, 795, 809, 970)]
    build(tmp_path / "source", tmp_path, classes=classes, allow_incomplete=True, **options)
    ranked = np.array([[65, 1, 2], [795, 3, 970], [7, 230, 4], [5, 6, 231]])

    def predict(dataset):
        logits = np.tile(-np.arange(1000.0), (len(dataset), 1))
        for row, (image, _) in zip(logits, dataset, strict=True):
            row[ranked[round(np.mean(image) / 60) - 1]] = 3, 2, 1
        return logits

    found = evaluate.evaluate(predict, "imagenet_ilsvrc/mine", tmp_path)
    assert found == pytest.approx({"top-1": 25, "top-5": 75, "masked": 50, "ReaL": 100 / 3})


def test_the_keras_example_learns(built):
    accuracy = train_keras.train(
        "imagenet_ilsvrc/bboxes", built.data_dir_root, epochs=15, image_size=32, batch_size=8
    )
    assert accuracy >= 7 / 8
