"""What `imagenet_ilsvrc` stores: labels, splits, boxes and the effect of each option."""

import collections
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig, ImagenetIlsvrc, map_labels
from tests.support import (
    BOXES,
    DEVKIT_ORDER,
    DUMMY,
    TRAIN,
    TRAIN_LIST,
    VAL_LIST,
    build,
    by_name,
    edit,
    files,
    notes,
    pillow_means,
    pixels,
    records,
    rgb,
    validation_name,
    write,
)


def labels(builder, *splits):
    return {name: example["label"][0] for name, example in by_name(builder, *splits).items()}


def test_label_is_the_devkit_id_less_one(built):
    assert built.info.features["label"].names == DEVKIT_ORDER
    stored = labels(built, "train", "test")
    assert len(stored) == 40
    assert stored == {name: DEVKIT_ORDER.index(name[:9]) for name in stored}
    assert built.info.metadata["readable_names"][:2] == ["red triangle", "green square"]


def test_validation_follows_the_ground_truth_less_the_blacklist(built):
    expected = {1: 1, 2: 3, 4: 2, 5: 2, 6: 0, 7: 1, 9: 0, 10: 1}
    assert labels(built, "validation") == {validation_name(n): v for n, v in expected.items()}


def test_test_split_is_pinned_and_disjoint_from_train(built):
    test = sorted(by_name(built, "test"))
    assert [name[8:-5] for name in test] == [
        "1_10",
        "1_9",
        "2_4",
        "3_5",
        "3_7",
        "3_8",
        "4_3",
        "4_8",
    ]
    assert not set(test) & set(by_name(built, "train"))


def test_test_split_depends_on_the_seed_but_not_on_any_order(built, source, tmp_path):
    edit(source / TRAIN_LIST, lambda text: "".join(reversed(text.splitlines(True))))
    reordered = build(source, tmp_path / "a", label_order="wnid")
    reseeded = build(source, tmp_path / "b", seed=7)
    assert set(by_name(reordered, "test")) == set(by_name(built, "test"))
    assert set(by_name(reseeded, "test")) != set(by_name(built, "test"))


def test_each_class_gives_to_test_in_proportion(data_dir):
    builder = build(DUMMY, data_dir, test_size=20)
    assert collections.Counter(labels(builder, "test").values()) == {0: 7, 1: 6, 2: 4, 3: 3}


def test_class_table_comes_from_the_devkit_and_not_the_folders(source, data_dir):
    edit(source / TRAIN_LIST, lambda text: "".join(text.splitlines(True)[14:]))
    for path in (source / TRAIN / "n90000003").iterdir():
        path.unlink()
    builder = build(source, data_dir)
    assert builder.info.features["label"].names == DEVKIT_ORDER
    assert set(labels(builder, "train").values()) == {1, 2, 3}


def test_shortened_validation_list_shifts_no_label(source, data_dir):
    write(source / VAL_LIST, "ILSVRC2012_val_00000009 1\nILSVRC2012_val_00000002 2\n")
    builder = build(source, data_dir)
    assert labels(builder, "validation") == {validation_name(9): 0, validation_name(2): 3}
    assert notes(builder, "left_out") == [("val", "8 images not in val.txt")]


def test_standard_has_sorted_labels_all_of_validation_and_no_test(data_dir):
    builder = build(DUMMY, data_dir, "standard")
    assert builder.info.features["label"].names == sorted(DEVKIT_ORDER)
    assert {split: len(part) for split, part in records(builder).items()} == {
        "train": 40,
        "validation": 10,
    }
    example = by_name(builder)[validation_name(3)]
    assert (example["label"], example["file_name"]) == ([2], example["name"])


def test_boxes_are_the_files_divided_by_their_size(built):
    stored = by_name(built)
    xml_files = {path.stem: path for path in (DUMMY / BOXES).rglob("*.xml")}
    assert stored["n90000001_5.JPEG"]["bboxes"] == []
    for name, example in stored.items():
        if path := xml_files.get(name.removesuffix(".JPEG")):
            xml = ElementTree.parse(path)
            sides = [("ymin", "height"), ("xmin", "width"), ("ymax", "height"), ("xmax", "width")]
            expected = [
                int(xml.findtext(f".//{a}")) / int(xml.findtext(f".//{b}")) for a, b in sides
            ]
            assert example["bboxes"] == pytest.approx(expected)


def test_faults_in_box_files_are_mended_or_dropped_and_counted(source, data_dir):
    objects = [
        ("n90000002", 80, 40, 20, 10),
        ("n90000002", 50, 15, 400, 30),
        ("Yellow_terrier", 10, 15, 20, 30),
        ("n90000002", 10, 10, 10, 30),
        ("n90000001", 10, 10, 20, 30),
    ]
    template = "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>"
    template += "<ymax>{}</ymax></bndbox></object>"
    height, width, _ = pixels((source / TRAIN / "n90000002/n90000002_1.JPEG").read_bytes()).shape
    width, height = width // 2, height // 2  # Boxes are relative to the size in the file.
    write(
        source / BOXES / "train/n90000002/n90000002_1.xml",
        f"<annotation><filename>%s</filename><size><width>{width}</width><height>{height}</height>"
        f"</size>{''.join(template.format(*row) for row in objects)}</annotation>",
    )
    builder = build(source, data_dir, "bboxes")
    stored = np.reshape(by_name(builder)["n90000002_1.JPEG"]["bboxes"], (-1, 4))
    expected = [[10, 20, 40, min(80, width)], [15, 50, 30, width], [15, 10, 30, 20]]
    np.testing.assert_allclose(stored * [height, width, height, width], expected, atol=1e-4)
    mended = " ".join(reason for _, reason in notes(builder, "boxes_mended"))
    assert all(word in mended for word in ("reversed", "clipped", "Yellow_terrier"))
    assert [reason.split(": ")[-1] for _, reason in notes(builder, "boxes_dropped")] == [
        "of another class",
        "no area",
    ]


def test_means_equal_pillows_and_stand_in_a_file_too(built):
    means = built.info.metadata["rgb_mean"]
    np.testing.assert_allclose(rgb(means), pillow_means(records(built)["train"]), atol=1e-9)
    assert json.loads((built.data_path / "imagenet_mean.json").read_text()) == means


def test_without_statistics_there_are_no_means(data_dir):
    builder = build(DUMMY, data_dir, stats=False)
    assert "rgb_mean" not in builder.info.metadata
    assert not (builder.data_path / "imagenet_mean.json").exists()


@pytest.mark.parametrize(
    ("order", "names"),
    [("devkit", ["n90000004", "n90000002"]), ("wnid", ["n90000002", "n90000004"])],
)
def test_classes_are_renumbered_in_the_chosen_order(data_dir, order, names):
    builder = build(DUMMY, data_dir, classes=["n90000002", "n90000004"], label_order=order)
    assert builder.info.features["label"].names == names
    stored = labels(builder, "train", "test")
    assert len(stored) == 14
    assert stored == {name: names.index(name[:9]) for name in stored}
    assert labels(builder, "validation")[validation_name(2)] == names.index("n90000002")


def test_classes_can_come_from_a_file(tmp_path):
    file = write(tmp_path / "classes.txt", "\ufeff# Mine\r\nn90000004 blue disc\r\n\r\nn90000002")
    assert IlsvrcConfig(name="mine", classes=file).classes == ("n90000002", "n90000004")


def test_max_per_class_thins_train_and_leaves_test_alone(built, data_dir):
    builder = build(DUMMY, data_dir, max_per_class=2)
    assert collections.Counter(labels(builder, "train").values()) == dict.fromkeys(range(4), 2)
    assert set(by_name(builder, "test")) == set(by_name(built, "test"))


def test_resize_shrinks_keeps_boxes_and_measures_the_stored_pixels(built, data_dir):
    builder = build(DUMMY, data_dir, resize=130, bboxes=True)
    originals = by_name(built)
    shapes = {(144, 192): (130, 173), (192, 144): (173, 130), (128, 192): (128, 192)}
    for name, example in by_name(builder).items():
        before = pixels(originals[name]["image"][0]).shape[:2]
        assert pixels(example["image"][0]).shape[:2] == shapes[before]
        assert (example["image"] == originals[name]["image"]) == (before == (128, 192))
        assert example["bboxes"] == originals[name]["bboxes"]
    means = rgb(builder.info.metadata["rgb_mean"])
    np.testing.assert_allclose(means, pillow_means(records(builder)["train"]), atol=1e-9)


def test_the_source_is_left_as_it_was(source, data_dir):
    before = files(source)
    build(source, data_dir, "bboxes")
    assert files(source) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_order": "sorted"}, "expected one of devkit, wnid"),
        ({"test_size": -1}, "test_size is -1"),
        ({"test_size": 0.2}, "expected a whole number"),
        ({"blacklist": "no"}, "True or False"),
        ({"quality": 101}, "from 1 to 100"),
        ({"classes": ["tench"]}, "neither a WNID"),
        ({"classes": []}, "classes is empty"),
        ({"classes": ["n01440764"]}, "class table lacks"),
        ({"test_size": 40}, "only 40 training images"),
    ],
)
def test_bad_options_are_refused(data_dir, options, message):
    with pytest.raises(DatasetError, match=message):
        build(DUMMY, data_dir, **options)
    assert not files(data_dir)


def test_a_preset_name_cannot_stand_for_other_options(data_dir):
    with pytest.raises(DatasetError, match="preset's name"):
        ImagenetIlsvrc(data_dir=data_dir, config=IlsvrcConfig(name="standard"))


def test_standard_knows_its_labels_before_it_is_built(data_dir):
    label = tfds.builder("imagenet_ilsvrc/standard", data_dir=data_dir).info.features["label"]
    assert (label.num_classes, label.int2str(0)) == (1000, "n01440764")


def test_labels_map_between_orders(built):
    by_wnid = sorted(DEVKIT_ORDER)
    assert map_labels([0, 1, 2, 3], built.info, by_wnid).tolist() == [2, 0, 3, 1]
    assert map_labels([[2], [0]], by_wnid, built.info).tolist() == [[0], [1]]
    assert map_labels([0], ["n01751748"], "wnid").tolist() == [65]
    with pytest.raises(DatasetError, match="from 0 to 3"):
        map_labels([-1], built.info, by_wnid)
    with pytest.raises(DatasetError, match="no class n90000003"):
        map_labels([0], built.info, "wnid")


def test_a_fraction_of_each_class_lies_within_a_larger_one(tmp_path):
    def train(**options):
        return set(by_name(build(DUMMY, tmp_path / str(options), test_size=0, **options), "train"))

    tenth, half = train(fraction=0.1), train(fraction=0.5)
    assert sorted(name[:9] for name in tenth) == sorted(DEVKIT_ORDER)
    assert tenth == train(max_per_class=1) < half
    assert 20 <= len(half) <= 22
