"""Real ILSVRC lists, boxes and photographs. These skip without ILSVRC_TEST_DATA."""

import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow as tf

from imagenet_ilsvrc_tfds import DatasetError, export, map_labels
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from tests.support import (
    BOXES,
    TABLE,
    TRAIN_LIST,
    TRUTH,
    VAL_LIST,
    build,
    by_name,
    edit,
    pillow_means,
    plain,
    read_file,
    records,
    rgb,
    run,
    tar,
    validation_name,
    write,
)

SMALL = ("--odd", "--per-class", 20, "--val", 120)


def make_source(shared, out, *flags):
    run("python", shared / "tools/make_source.py", out, *flags)
    return out


@pytest.fixture(scope="module")
def tree(shared, tmp_path_factory):
    return make_source(shared, tmp_path_factory.mktemp("real") / "tree", *SMALL)


@pytest.fixture(scope="module")
def real(tree):
    return build(tree, tree.with_name("data"), "bboxes")


def test_labels_and_splits(real):
    validation = by_name(real, "validation")
    assert validation[validation_name(1)]["label"] == [489]
    assert validation_name(36) not in validation
    assert validation_name(2) in validation  # Only the detection task's blacklist has it.
    assert real.info.metadata["readable_names"][0] == "kit fox"
    assert map_labels([489], real.info, "wnid").tolist() == [65]
    train, test = by_name(real, "train"), by_name(real, "test")
    assert (len(train), len(test), len(train | test)) == (160, 40, 200)


def test_boxes_equal_the_files(real, tree):
    stored, compared = by_name(real), 0
    for path in (tree / BOXES).rglob("*.xml"):
        if example := stored.get(f"{path.stem}.JPEG"):
            xml = ElementTree.parse(path)
            size = [float(xml.findtext(f"size/{side}")) for side in ("height", "width")] * 2
            corners = [
                [float(box.findtext(tag)) for tag in ("ymin", "xmin", "ymax", "xmax")]
                for box in xml.iterfind("object/bndbox")
            ]
            assert example["bboxes"] == pytest.approx(np.divide(corners, size).ravel())
            compared += 1
    assert compared > 50


def test_tensorflow_takes_every_image(real):
    assert len(real.info.metadata["notes"]["repaired"]) == 2
    for example in by_name(real).values():
        (data,) = example["image"]
        height, width, channels = tf.io.extract_jpeg_shape(data).numpy()
        assert channels in (1, 3)
        crop = tf.io.decode_and_crop_jpeg(data, [0, 0, height, width], channels=3)
        assert crop.shape == (height, width, 3)


def test_means_equal_pillows(real):
    expected = pillow_means(records(real)["train"])
    np.testing.assert_allclose(rgb(real.info.metadata["rgb_mean"]), expected, atol=1e-6, rtol=0)


def test_three_layouts_agree_and_export_the_classic_label(shared, real, tree, tmp_path):
    expected = records(build(tree, tmp_path / "tree", "standard"))
    for layout in ("kaggle", "tars"):
        source = make_source(shared, tmp_path / layout, *SMALL, "--layout", layout)
        standard = build(source, tmp_path / f"{layout}-data", "standard")
        assert records(standard) == expected

    for order, builder in {"devkit": real, "wnid": standard}.items():
        export(builder, tmp_path / order, "classic", num_shards=1)
        exported = read_file(tmp_path / order / "validation-00000-of-00001")
        (first,) = (e for e in exported if e["image/filename"] == [validation_name(1).encode()])
        assert (first["image/class/label"], first["image/class/synset"]) == ([66], [b"n01751748"])


def test_all_validation_labels_agree_across_the_three_sources(shared, tmp_path):
    names, image = [validation_name(n) for n in range(1, 50_001)], plain("red", (1, 1))
    images = write(tmp_path / "images.tar", tar(dict.fromkeys(names, image)))
    found = []
    for name in ("devkit_2012", "devkit_2016", "kaggle"):
        source = tmp_path / name
        shutil.copytree(shared / "data" / name, source / ("" if name == "kaggle" else "devkit"))
        source.chmod(0o755)
        os.link(images, source / "ILSVRC2012_img_val.tar")
        stored = by_name(build(source, tmp_path / f"{name}-data", "standard"))
        found.append([stored[name]["label"][0] for name in names])

    wnids = sorted(line[:9] for line in (shared / "data/kaggle/LOC_synset_mapping.txt").open())
    rows = sorted((shared / "data/kaggle/LOC_val_solution.csv").read_text().splitlines()[1:])
    label_of = {wnid: label for label, wnid in enumerate(wnids)}
    assert found == [[label_of[row.split(",")[1][:9]] for row in rows]] * 3


def test_lists_that_users_edited(shared, tmp_path, data_dir):
    source, lists = tmp_path / "source", shared / "data/lists"
    make_source(shared, source, "--tiny", "--per-class", 1300, "--val", 1)
    write(source / TABLE, (lists / "map_clsloc.edited_by_a_user.txt").read_bytes())
    write(source / TRAIN_LIST, (lists / "train_cls.first_10_classes.txt").read_bytes())
    write(source / VAL_LIST, (lists / "val.first_10_classes.txt").read_bytes())
    for row in (source / VAL_LIST).read_text().splitlines():
        write(source / f"ILSVRC/Data/CLS-LOC/val/{row.split()[0]}.JPEG", plain("red"))
    options = {"label_order": "wnid", "stats": False, "on_bad_image": "skip"}
    with pytest.raises(DatasetError, match="in 990 classes"):
        build(source, data_dir, **options)
    builder = build(
        source, data_dir, classes=facts.official_wnids()[:10], **options, allow_incomplete=True
    )
    assert {e["label"][0] for e in records(builder)["validation"]} == set(range(10))
    assert {e["label"][0] for e in records(builder)["train"]} == set(range(10))


def test_a_line_lost_from_the_ground_truth_is_noticed(tree, tmp_path, data_dir):
    source = shutil.copytree(tree, tmp_path / "source")
    edit(source / TRUTH, lambda text: "".join(np.delete(text.splitlines(True), 99)))
    with pytest.raises(DatasetError, match="line 100: not ILSVRC's label"):
        build(source, data_dir)


def test_two_ids_swapped_in_the_class_table_are_noticed(tree, tmp_path, data_dir):
    source = shutil.copytree(tree, tmp_path / "source")
    edit(source / TABLE, lambda text: text.replace(" 1 kit", " 2 kit").replace(" 2 Eng", " 1 Eng"))
    with pytest.raises(DatasetError, match="the class table's ids were changed"):
        build(source, data_dir)
