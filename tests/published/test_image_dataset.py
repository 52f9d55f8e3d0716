"""`ImageDataset`, held against the source's files, Pillow and TFDS. tests/clients adds PyTorch."""

import json
import multiprocessing
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import (
    DatasetError,
    EvalConfig,
    ImageDataset,
    ImagenetEval,
    ImagenetIlsvrc,
    alias,
    export,
    map_labels,
    storage,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import official_wnids
from tests.support import (
    DEVKIT_ORDER,
    DUMMY,
    ROOT,
    TRAIN,
    build,
    build_folders,
    files,
    pixels,
    plain,
    prepare,
    records,
    repacking,
    run,
    validation_name,
    write,
)

FORMATS = ["tfrecord", "array_record"]
RELEASES = ROOT / "tests/formats/releases"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module", params=FORMATS)
def sound(request, tmp_path_factory):
    """The same records as `built`."""
    how, download = {"file_format": request.param}, {"num_shards": 3}
    return build(DUMMY, tmp_path_factory.mktemp("sound"), "bboxes", how=how, download=download)


@pytest.fixture
def folder(sound, tmp_path):
    return Path(shutil.copytree(sound.data_dir, tmp_path / "copy"))


def items(dataset):
    return [(np.asarray(image).tolist(), label) for image, label in dataset]


def names(dataset):
    return [dataset.example(index)["name"] for index in range(len(dataset))]


def change_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest["splits"])
    write(folder / "manifest.json", manifest)


def drop_indexes(splits):
    for rows in splits.values():
        for row in rows:
            del row["index"]


def test_items_are_tensorflows_records_with_labels_in_wnid_order(sound, built):
    order = sorted(DEVKIT_ORDER)
    for split, examples in records(built).items():
        dataset = ImageDataset("imagenet_ilsvrc/bboxes", split, data_dir=sound.data_dir_root)
        labels = [order.index(DEVKIT_ORDER[e["label"][0]]) for e in examples]
        images = [pixels(e["image"][0]).tolist() for e in examples]
        assert items(dataset) == list(zip(images, labels, strict=True))
        assert dataset.targets == labels and {type(label) for label in dataset.targets} == {int}
        assert dataset.classes == order
        assert dataset.class_to_idx == {wnid: order.index(wnid) for wnid in order}
        assert {image.mode for image, _ in dataset} == {"RGB"}


def test_each_label_is_that_of_the_images_folder(sound):
    dataset = ImageDataset(sound, "train+test")
    found = dict(zip(names(dataset), dataset.targets, strict=True))
    paths = (DUMMY / TRAIN).glob("*/*")
    assert found == {path.name: dataset.class_to_idx[path.parent.name] for path in paths}


def test_transforms_and_indices_are_a_lists(built):
    dataset = ImageDataset(built, "train", lambda image: image.size, str)
    image, label = ImageDataset(built, "train")[31]
    assert dataset[-1] == dataset[np.int64(31)] == (image.size, str(label))
    for index in 32, -33:
        with pytest.raises(IndexError):
            dataset[index]


@pytest.mark.parametrize(
    "split", ["train[:10%]", "train[5:25]", "train[-3:]+test[1:]", "train[1shard]", "all"]
)
def test_a_slice_has_the_records_that_tfds_gives(sound, built, split):
    in_order = tfds.ReadConfig(interleave_cycle_length=1)
    expected = built.as_dataset(split=split, read_config=in_order).as_numpy_iterator()
    assert names(ImageDataset(sound, split)) == [e["name"].decode() for e in expected]


@pytest.mark.parametrize("split", ["val", "train[:99]", "train[3:3]", "train[a]", "", None])
def test_a_wrong_split_is_refused(built, split):
    with pytest.raises(DatasetError, match=r"has train \(32\), validation|selects no image"):
        ImageDataset(built, split)


def test_a_subset_counts_its_own_classes_and_a_test_set_all_1000(tmp_path, data_dir):
    subset = ImageDataset(build(DUMMY, data_dir, classes=["n90000003", "n90000002"]), "train")
    assert subset.classes == ["n90000002", "n90000003"]
    assert [subset.classes[label] for label in subset.targets] == [n[:9] for n in names(subset)]

    write(tmp_path / "set/n01751748/a.jpg", plain("red"))
    builder = ImagenetEval(data_dir=data_dir, config=EvalConfig(name="mine", label_order="devkit"))
    test_set = ImageDataset(prepare(builder, tmp_path / "set"), "test")
    assert records(builder)["test"][0]["label"] == [489]
    assert test_set.targets == [65] and test_set.classes == list(official_wnids())


def test_own_classes_keep_their_labels_when_one_is_added(tmp_path, data_dir):
    for name in "dog", "emu":
        write(tmp_path / f"source/train/{name}/a.jpg", plain("red"))
    first = build_folders(tmp_path / "source", tmp_path / "first", test_fraction=0)
    write(tmp_path / "source/train/cat/a.jpg", plain("blue"))
    second = build_folders(tmp_path / "source", data_dir, test_fraction=0, like=first.data_dir)
    dataset = ImageDataset(second, "train")
    assert dataset.classes == ["dog", "emu", "cat"]
    found = [f"train/{dataset.classes[label]}/a.jpg" for label in dataset.targets]
    assert found == names(dataset)


def test_png_is_read(data_dir):
    built = build(DUMMY, data_dir, resize=8, crop="adm", encoding="png")
    expected = [pixels(e["image"][0]).tolist() for e in records(built)["test"]]
    assert [image for image, _ in items(ImageDataset(built, "test"))] == expected


def test_aliases_have_an_index_and_unlabelled_images_are_refused(tmp_path, data_dir, cache):
    source = repacking.tree(tmp_path / "tree")
    options = {"label_order": "wnid", "blacklist": False, "test_size": 0, "file_name": True}
    built = build(source, data_dir, unlabelled_test=True, **options)
    alias(built, data_dir=data_dir)
    theirs = ImageDataset("imagenet2012", "train", data_dir=data_dir)
    assert items(theirs) == items(ImageDataset(built, "train")) != []
    assert not cache.exists()
    for dataset, split in (built, "unlabelled"), (built, "all"), ("imagenet2012", "test"):
        with pytest.raises(DatasetError, match=r"have none\. Give a labelled split"):
            ImageDataset(dataset, split, data_dir=data_dir)


def test_the_alias_with_real_labels_points_to_the_dataset_that_gives_them(tmp_path, data_dir):
    """Validation images 1 and 2 are of the classes 65 and 970."""
    for number in 1, 2:
        write(tmp_path / "source/val" / validation_name(number), plain((60 * number,) * 3))
    options = {"blacklist": False, "real_labels": [[], [970, 795]]}
    devkit = ImageDataset(build(tmp_path / "source", tmp_path / "other", **options), "validation")
    examples = [devkit.example(0), devkit.example(1)]
    assert {e["label"]: e["real_label"] for e in examples} == {65: [], 970: [970, 795]}

    built = build(tmp_path / "source", data_dir, label_order="wnid", **options)
    alias(built, data_dir=data_dir, name="imagenet2012_real")
    with pytest.raises(DatasetError, match="Open imagenet_ilsvrc/mine"):
        ImageDataset("imagenet2012_real", "validation", data_dir=data_dir)


class WithoutImages(ImagenetIlsvrc):
    def _info(self):
        features = {"moments": np.float32, "label": tfds.features.ClassLabel(num_classes=2)}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        yield "only", {"moments": 0.5, "label": 1}


def test_records_without_an_image_are_refused(data_dir):
    builder = WithoutImages(data_dir=data_dir)
    builder.download_and_prepare()
    with pytest.raises(DatasetError, match="needs images, and without_images/default has only"):
        ImageDataset(builder, "train")


def test_boxes_are_refused():
    with pytest.raises(DatasetError, match="has one per box"):
        ImageDataset("labelled_boxes/shapes", "train", data_dir=RELEASES / "1.2.0")


@pytest.mark.parametrize("release", sorted(os.listdir(RELEASES)))
def test_an_earlier_releases_datasets_are_scanned_once_and_left_alone(release, caplog):
    data_dir, before = RELEASES / release, files(RELEASES / release)
    folders = tfds.data_source("class_folders/shapes", split="train", data_dir=data_dir)
    name = "imagenet_ilsvrc/bboxes-11b3a47f"
    imagenet, info = tfds.load(name, split="train", data_dir=data_dir, with_info=True)
    wnids = [info.features["label"].names[e["label"]] for e in imagenet.as_numpy_iterator()]
    for _ in range(2):
        dataset = pickle.loads(pickle.dumps(ImageDataset(name, "train", data_dir=data_dir)))
        assert [dataset.classes[label] for _, label in dataset] == wnids
        dataset = ImageDataset("class_folders/shapes", "train", data_dir=data_dir)
        assert items(dataset) == [(e["image"].tolist(), e["label"]) for e in folders]
    assert caplog.text.count("is scanned") == 2
    assert files(data_dir) == before


def test_a_damaged_cache_is_made_again(sound, folder, cache):
    change_manifest(folder, drop_indexes)
    ImageDataset(folder, "train")
    (kept,) = (path for path in cache.rglob("indexes/*") if not path.suffix)
    whole = kept.read_bytes()
    write(kept, whole[:-9])
    assert items(ImageDataset(folder, "train")) == items(ImageDataset(sound, "train"))
    assert kept.read_bytes() == whole


def test_without_a_cache_the_workers_get_the_index(sound, folder, cache, caplog):
    change_manifest(folder, drop_indexes)
    write(cache, "a file, so that no folder can be made")
    dataset = pickle.loads(pickle.dumps(ImageDataset(folder, "train[4:]")))
    assert items(dataset) == items(ImageDataset(sound, "train[4:]"))
    assert caplog.text.count("is scanned") == 1 and "Set XDG_CACHE_HOME" in caplog.text


@pytest.mark.parametrize("split", ["train", "+".join(["train"] * 6)], ids=["few files", "many"])
def test_a_flipped_bit_stops_its_record_and_no_other(sound, folder, split):
    shard = sorted(folder.glob("*-train.*"))[1]
    image = ImageDataset(sound, "train").example(13)["image"]
    data = bytearray(shard.read_bytes())
    data[data.index(image) + len(image) - 20] ^= 1
    write(shard, bytes(data))
    dataset = ImageDataset(folder, split)
    with pytest.raises(DatasetError, match=f"{shard.name}: record 2: .*verify"):
        dataset[13]
    assert dataset[12][0] == ImageDataset(sound, "train")[12][0]


def test_a_lost_shard_stops_only_its_own_split(folder):
    early = ImageDataset(folder, "train")
    shard = sorted(folder.glob("*-train.*"))[0]
    os.truncate(shard, 100)
    with pytest.raises(DatasetError, match=f"{shard.name}: 100 bytes"):
        ImageDataset(folder, "train")
    with pytest.raises(DatasetError, match=f"{shard.name}: record 0"):
        early[0]
    assert len(items(ImageDataset(folder, "validation"))) == 8


def test_another_shards_index_is_noticed(folder):
    def swap(splits):
        first, _, last = splits["train"]
        first["index"], last["index"] = last["index"], first["index"]

    change_manifest(folder, swap)
    with pytest.raises(DatasetError, match="record 0"):
        ImageDataset(folder, "train")[0]


def test_a_dataset_that_is_built_again_is_not_taken_for_the_old_one(data_dir):
    dataset = ImageDataset(build(DUMMY, data_dir, label_order="devkit"), "train")
    pickled = pickle.dumps(dataset)
    build(DUMMY, data_dir, label_order="wnid", download={"overwrite": True})
    with pytest.raises(DatasetError, match="built again"):
        pickle.loads(pickled)
    with pytest.raises(DatasetError, match="replaced while in use"):
        dataset[0]


def test_the_pickle_does_not_grow_with_the_split_and_keeps_changed_targets(sound):
    few, many = ImageDataset(sound, "train[:01]"), ImageDataset(sound, "train[:32]")
    assert len(items(many)) == len(many.targets) == 32 and len(many.class_to_idx) == 4
    assert len(pickle.dumps(many)) == len(pickle.dumps(few)) < 2000
    assert items(pickle.loads(pickle.dumps(many))) == items(many)
    many.targets[0] = 99
    assert pickle.loads(pickle.dumps(many)).targets == many.targets


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_and_threads_read_beside_the_parent(sound):
    dataset = ImageDataset(sound, "train")
    expected, context = items(dataset), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(items(dataset) != expected), daemon=True)
    child.start()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(items, [dataset] * 4)) == [expected] * 4
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(("file_format", "most"), [("tfrecord", 0), ("array_record", 16)])
def test_few_files_stay_open(data_dir, file_format, most):
    how, download = {"file_format": file_format}, {"num_shards": 40}
    dataset = ImageDataset(build(DUMMY, data_dir, "standard", how=how, download=download), "train")

    def open_shards():
        return [f for f in psutil.Process().open_files() if f.path.startswith(str(data_dir))]

    assert len(items(dataset)) == 40 and len(open_shards()) <= most
    del dataset
    assert not open_shards()


@pytest.mark.parametrize("threads", [1, 4])
def test_a_batch_goes_through_a_subclass(sound, monkeypatch, threads):
    class Numbered(ImageDataset):
        def __getitem__(self, index):
            return index, *super().__getitem__(index)

    monkeypatch.setattr(storage, "readers", lambda folder: threads)
    dataset, batch = Numbered(sound, "train"), [30, 2, 2, -1, 17]
    assert dataset.__getitems__(batch) == [dataset[index] for index in batch]


def test_it_imports_neither_tensorflow_nor_torch(built):
    program = (
        "import sys; from imagenet_ilsvrc_tfds import ImageDataset\n"
        f"ImageDataset('{built.data_dir}', 'train[:50%]')[0]\n"
        f"ImageDataset('class_folders/shapes', 'train', data_dir='{RELEASES}/1.0.0')[0]\n"
        "print({'tensorflow', 'torch'} & sys.modules.keys())"
    )
    assert run("python", "-c", program).stdout == "set()\n"


def test_map_labels_takes_a_dataset_as_the_other_functions_do(built):
    order, place = sorted(DEVKIT_ORDER), {"data_dir": built.data_dir_root}
    for dataset in "imagenet_ilsvrc/bboxes", built, Path(built.data_dir):
        assert map_labels([0, 1, 2, 3], dataset, order, **place).tolist() == [2, 0, 3, 1]
        assert map_labels([2], np.array(order), dataset, **place).tolist() == [0]
    with pytest.raises(ValueError, match=r"(?s)imagenet_ilsvrc/bboxes.*'wnid' or 'devkit'"):
        map_labels([0], "winds", order, **place)


def test_a_build_says_its_file_format_and_how_pytorch_reads_it(cli, sound):
    done = cli("build", DUMMY, "--config", "bboxes", "--data-dir", sound.data_dir_root)
    assert f"already built, as {sound.info.file_format.value} files" in done.err
    assert "ImageDataset('imagenet_ilsvrc/bboxes', 'train', data_dir=" in done.out


def test_webdataset_gets_eight_shards_where_there_are_as_many_records(data_dir, tmp_path):
    export(build(DUMMY, data_dir, test_size=4), tmp_path / "out", "webdataset")
    splits = json.loads((tmp_path / "out/_info.json").read_text())["splits"]
    assert splits["train"]["shard_lengths"] == [4, 5] * 4
    assert splits["test"]["shard_lengths"] == [1] * 4
