"""Test sets in ImageNet's classes, against the class list that TFDS installs."""

import shutil

import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, EvalConfig, ImagenetEval
from tests.support import DEVKIT_ORDER, DUMMY, build, by_name, notes, plain, prepare, tar, write

WNIDS = tfds.core.tfds_path("datasets/imagenet2012/labels.txt").read_text().split()
PICTURE = plain("red", (8, 8))


def folders(root, names):
    for name in names:
        write(root / name / "0.jpg", PICTURE)
    return root


def build_eval(source, data_dir, **options):
    config = EvalConfig(name="mine", **options)
    return prepare(ImagenetEval(data_dir=data_dir, config=config), source)


def labels(builder):
    return {name.split("/")[0]: example["label"][0] for name, example in by_name(builder).items()}


def test_v2s_numbers_are_its_labels(cli, tmp_path, data_dir):
    members = {f"imagenetv2-matched-frequency-format-val/{n}/a.jpeg": PICTURE for n in range(1000)}
    source = write(tmp_path / "imagenetv2-matched-frequency.tar.gz", tar(members))  # Not gzipped.
    assert "warning" not in cli("eval-set", source, "--name", "v2", "--data-dir", data_dir).err
    examples, info = tfds.load("imagenet_eval/v2", split="test", data_dir=data_dir, with_info=True)
    stored = {e["name"].decode(): e["label"] for e in examples.as_numpy_iterator()}
    assert stored == {f"{n}/a.jpeg": n for n in range(1000)}
    assert info.features["label"].names == WNIDS


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_part_of_the_classes_keeps_its_labels(tmp_path, data_dir, packing):
    source = folders(tmp_path / "sets/imagenet-r", WNIDS[1::5])
    write(source / "README.txt", "About this set.")
    if packing:
        source = shutil.make_archive(tmp_path / "r", packing, source.parent)
    builder = build_eval(source, data_dir)
    assert labels(builder) == {WNIDS[n]: n for n in range(1, 1000, 5)}
    assert builder.info.metadata["present_labels"] == list(range(1, 1000, 5))
    assert not any(builder.info.metadata["notes"].values())


def test_the_real_classes_of_imagenet_r(shared, tmp_path, data_dir):
    wnids = (shared / "data/evaluation/imagenet_r_synsets.txt").read_text().split()
    builder = build_eval(folders(tmp_path / "r", wnids), data_dir)
    assert labels(builder) == {wnid: WNIDS.index(wnid) for wnid in wnids}
    assert builder.info.metadata["present_labels"][:5] == [1, 2, 4, 6, 8]
    assert len(builder.info.metadata["present_labels"]) == 200


def test_labels_like_another_datasets_or_the_devkits(tmp_path, data_dir):
    build(DUMMY, data_dir)
    source = folders(tmp_path / "sets/a", ["0", "n90000003_third", "03"])
    shutil.copytree(DUMMY / "ILSVRC/devkit", tmp_path / "sets/devkit")
    for builder in (
        build_eval(source, data_dir, like="imagenet_ilsvrc/default"),
        build_eval(source, tmp_path / "other", label_order="devkit"),
    ):
        assert builder.info.features["label"].names == DEVKIT_ORDER
        assert labels(builder) == {"0": 1, "n90000003_third": 0, "03": 2}


def test_like_a_subset_leaves_the_other_classes_out(tmp_path, data_dir):
    for wnid in WNIDS[7], WNIDS[9]:
        write(tmp_path / f"ilsvrc/train/{wnid}/{wnid}_1.JPEG", PICTURE)
    subset = build(tmp_path / "ilsvrc", data_dir, classes=WNIDS[7:10:2], label_order="wnid")
    builder = build_eval(folders(tmp_path / "set", WNIDS[8:10]), data_dir, like=subset.data_dir)
    assert labels(builder) == {WNIDS[9]: 1}
    assert [name for name, _ in notes(builder, "left_out")] == [f"{WNIDS[8]}/"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["1", "1000"], {}, "1000 is none of the 1,000 classes"),
        (["0", "tench"], {}, "tench is none of"),
        (["n01440764", "n00000001"], {}, "n00000001 is none of"),
        (["top/0", "threshold/0"], {}, "folder or archive of one test set"),
    ],
)
def test_uncertain_labels_are_refused(tmp_path, data_dir, names, options, message):
    with pytest.raises(DatasetError, match=message):
        build_eval(folders(tmp_path / "set", names), data_dir, **options)


def test_the_devkits_order_needs_no_devkit(tmp_path, data_dir):
    builder = build_eval(folders(tmp_path / "set", ["n01751748"]), data_dir, label_order="devkit")
    assert labels(builder) == {"n01751748": 489}
    assert builder.info.metadata["readable_names"][489] == "sea snake"


@pytest.mark.parametrize(
    ("top", "splits"), [("fog", ["fog_1", "fog_2"]), (".", ["fog_1", "fog_2", "snow_1"])]
)
def test_each_parent_of_wnid_folders_is_a_split(cli, tmp_path, data_dir, top, splits):
    for parent in "fog/1", "fog/2", "snow/1":
        for wnid in WNIDS[5:7]:
            write(tmp_path / f"c/{parent}/{wnid}/a.JPEG", plain("red") + parent.encode())
    builder = build_eval(tmp_path / "c" / top, data_dir)
    assert list(builder.info.splits) == splits
    for split in splits:
        examples = by_name(builder, split)
        assert {name: e["label"] for name, e in examples.items()} == {
            f"{WNIDS[n]}/a.JPEG": [n] for n in (5, 6)
        }
        assert all(
            e["image"][0].endswith(split.replace("_", "/").encode()) for e in examples.values()
        )
    cli("verify", builder.data_dir)
    cli("report", builder.data_dir, "-o", tmp_path / "report.html")
    cli("export", builder.data_dir, tmp_path / "out", "--format", "flat")


def test_a_lone_severity_is_no_class(tmp_path, data_dir):
    write(tmp_path / f"fog/3/{WNIDS[7]}/a.JPEG", plain("red"))
    assert labels(build_eval(tmp_path / "fog", data_dir)) == {WNIDS[7]: 7}


def test_a_severity_that_lacks_classes_is_refused(cli, tmp_path, data_dir):
    for severity, wnids in (1, WNIDS[:3]), (2, WNIDS[:2]):
        folders(tmp_path / f"c/glass_blur/{severity}", wnids)
    command = "eval-set", tmp_path / "c", "--name", "c", "--data-dir", data_dir
    assert f"glass_blur_2 lacks 1 images, of {WNIDS[2]}" in cli(*command, status=1).err
    assert "  glass_blur_1 3\n" in cli(*command, "--allow-incomplete").out


@pytest.mark.parametrize("top", ["subset", "birds_v2", "v2", "desktop_images"])
@pytest.mark.parametrize("numbers", [range(5), range(1, 6), [0, 1, 2, 4, 7, 8], range(3, 9)])
def test_dense_low_numbers_may_be_a_sets_own(tmp_path, data_dir, top, numbers):
    with pytest.raises(DatasetError, match="name each by its WNID"):
        build_eval(folders(tmp_path / top, map(str, numbers)), data_dir)


@pytest.mark.parametrize(
    ("top", "numbers"),
    [("ImageNetV2", range(5)), ("matched-frequency", [0, 1, 3]), ("some", [0, 281, 950])],
)
def test_a_name_or_sparse_numbers_show_imagenets_numbering(tmp_path, data_dir, top, numbers):
    builder = build_eval(folders(tmp_path / top, map(str, numbers)), data_dir)
    assert labels(builder) == {str(number): number for number in numbers}


def whole_classes(path, parent, wnids, size):
    members = {f"{parent}/{wnid}/{n}.jpg": PICTURE for wnid in wnids for n in range(size)}
    return write(path, tar(members))


@pytest.mark.parametrize(
    ("parent", "size", "message"),
    [
        ("imagenetv2-matched-frequency-format-val", 10, "600 of the 10,000"),
        ("fog/1", 50, "3,000 of the 50,000 images of imagenet_c"),
        ("sketch", 50, "3,000 of the 50,889"),
    ],
)
def test_many_whole_classes_are_no_sample(tmp_path, data_dir, parent, size, message):
    with pytest.raises(DatasetError, match=message):
        build_eval(whole_classes(tmp_path / "set.tar", parent, WNIDS[:60], size), data_dir)


def test_nor_do_they_take_a_sets_name_later(cli, tmp_path, data_dir):
    builder = build_eval(whole_classes(tmp_path / "set.tar", "renamed", WNIDS[:60], 10), data_dir)
    refusal = cli("alias", builder.data_dir, "--name", "imagenet_v2", status=1)
    assert "600 images, not 10,000" in refusal.err


def test_only_the_classes_of_like_must_be_whole(tmp_path, data_dir):
    write(tmp_path / f"ilsvrc/train/{WNIDS[7]}/{WNIDS[7]}_1.JPEG", PICTURE)
    subset = build(tmp_path / "ilsvrc", data_dir, classes=WNIDS[7:8])
    source = whole_classes(tmp_path / "set.tar", "imagenetv2", WNIDS[:60], 10)
    assert len(by_name(build_eval(source, data_dir, like=subset.data_dir))) == 10


def test_ilsvrcs_names_exclude_nothing_from_another_set(tmp_path, data_dir):
    leaks = ["n01440764_1.JPEG"]
    with pytest.raises(DatasetError, match="None of the names in `exclude`"):
        build_eval(folders(tmp_path / "set", WNIDS[:2]), data_dir, exclude=leaks)
    build(DUMMY, data_dir, exclude=leaks)  # Here it is sure that the image is not among them.


def test_a_half_unpacked_test_set_is_refused(tmp_path, data_dir):
    members = {f"imagenet-a/{WNIDS[6]}/{n}.jpg": PICTURE for n in range(2000)}
    with pytest.raises(DatasetError, match="2,000 of the 7,500 images of imagenet_a"):
        build_eval(write(tmp_path / "set.tar", tar(members)), data_dir)
