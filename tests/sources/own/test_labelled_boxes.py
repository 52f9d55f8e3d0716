"""The builder `labelled_boxes`, its annotation formats and the detection export."""

import base64

import globox
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from PIL import Image, ImageOps

from imagenet_ilsvrc_tfds import DatasetError, export
from tests.support import build_boxes, by_name, encode, notes, plain, read_file, write
from tests.support.annotations import PICTURE, labelme, objects, parse_label_map, rectlabel, voc


def coco(*boxes, size=(200, 100)):
    return {
        "images": [{"id": 7, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [{"id": 5 * i, "name": box[0]} for i, box in enumerate(boxes)],
        "annotations": [
            {"image_id": 7, "category_id": 5 * i, "bbox": [x, y, r - x, b - y]}
            for i, (_, x, y, r, b) in enumerate(boxes)
        ],
    }


FORMATS = {voc: "xml", rectlabel: "json", labelme: "json", coco: "json"}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "source/a.jpg", PICTURE).parent


def test_the_panda(cli, tmp_path, data_dir):
    image = plain("white", (453, 340))
    write(tmp_path / "pandas/61.jpg", image)
    panda = {"label": "panda", "x_y_w_h": [90, 104, 364, 233]}
    annotation = {"filename": "61.jpg", "image_w_h": [453, 340], "objects": [panda]}
    write(tmp_path / "pandas/annotations/61.json", annotation)
    cli("boxes", tmp_path / "pandas", "--name", "pandas", "--data-dir", data_dir)
    cli(
        "export",
        "labelled_boxes/pandas",
        tmp_path / "out",
        "--format",
        "detection",
        "--data-dir",
        data_dir,
    )

    assert read_file(tmp_path / "out/val.record") == [
        {
            "image/encoded": [image],
            "image/format": [b"jpeg"],
            "image/filename": [b"61.jpg"],
            "image/source_id": [b"61.jpg"],
            "image/width": [453],
            "image/height": [340],
            "image/object/bbox/xmin": [np.float32(90 / 453)],
            "image/object/bbox/ymin": [np.float32(104 / 340)],
            "image/object/bbox/xmax": [1.0],
            "image/object/bbox/ymax": [np.float32(336 / 340)],
            "image/object/class/text": [b"panda"],
            "image/object/class/label": [1],
        }
    ]
    (example,) = tfds.load("labelled_boxes/pandas", split="validation", data_dir=data_dir)
    np.testing.assert_allclose(example["objects"]["bbox"], [[104 / 340, 90 / 453, 336 / 340, 1]])


@pytest.mark.parametrize("size", [(200, 100), (0, 0)])
@pytest.mark.parametrize("annotate", FORMATS)
def test_every_format_gives_the_same_boxes(folder, data_dir, annotate, size):
    good = [("猫", 10, 20, 110, 70), ("dog's", 0.5, 1.25, 30, 40), ("ant", 1, 1, 9, 9)]
    faulty = [("cow", -5, 50, 250, 120), ("cow", 5, 5, 5, 50), ("cow", 300, 0, 400, 50)]
    write(folder / f"labels/a.{FORMATS[annotate]}", annotate(*good, *faulty, size=size))
    builder = build_boxes(folder, data_dir)
    assert objects(builder) == {"a.jpg": [*good, ("cow", 0, 50, 200, 100)]}
    dropped = {(name, why.split(": ")[-1]) for name, why in notes(builder, "boxes_dropped")}
    assert dropped == {("a.jpg", why) for why in ("no area", "outside the image")}


def test_polygons_circles_and_masks_give_their_bounding_boxes(folder, data_dir):
    shapes = {
        "polygon": [[50, 10], [90, 40], [20, 60]],
        "circle": [[100, 50], [103, 54]],
        "mask": [[1, 2], [30, 40]],
        "line": [[0, 0], [9, 9]],
    }
    listed = [{"label": k, "shape_type": k, "points": points} for k, points in shapes.items()]
    write(folder / "a.json", {"shapes": listed})
    builder = build_boxes(folder, data_dir)
    assert objects(builder)["a.jpg"] == [
        ("polygon", 20, 10, 90, 60),
        ("circle", 95, 45, 105, 55),
        ("mask", 1, 2, 30, 40),
    ]
    assert notes(builder, "boxes_dropped") == [("a.jpg", "line: a line encloses nothing")]


def test_voc_parts_are_no_objects_and_reversed_corners_are_sorted(folder, data_dir):
    part = voc(("hand", 1, 1, 5, 5)).split("</size>")[1].removesuffix("</annotation>")
    whole = voc(("man", 90, 60, 10, 20)).replace(
        "<object>", "<object>" + part.replace("object", "part")
    )
    write(folder / "a.xml", whole)
    assert objects(build_boxes(folder, data_dir)) == {"a.jpg": [("man", 10, 20, 90, 60)]}


def test_negatives_are_kept_and_orphans_reported(folder, data_dir):
    for name, content in {
        "a.xml": voc(("cat", 1, 1, 9, 9)),
        "negative.xml": voc(),
        "negative.png": PICTURE,
        "no_image.xml": voc(),
        "no_annotation.jpg": PICTURE,
    }.items():
        write(folder / name, content)
    builder = build_boxes(folder, data_dir, accept="unpaired")
    assert objects(builder) == {"a.jpg": [("cat", 1, 1, 9, 9)], "negative.png": []}
    assert sorted(dict(notes(builder, "left_out"))) == ["no_annotation.jpg", "no_image.xml"]


def test_an_image_embedded_by_labelme_is_used(tmp_path, data_dir):
    embedded = {"imageData": base64.b64encode(PICTURE).decode()}
    write(tmp_path / "source/a.json", labelme(("cat", 1, 1, 9, 9)) | embedded)
    (example,) = by_name(build_boxes(tmp_path / "source", data_dir)).values()
    assert example["image"] == [PICTURE]


def test_equal_names_pair_within_their_own_folders(tmp_path, data_dir):
    for day, label in {"monday": "cat", "tuesday": "dog"}.items():
        write(tmp_path / f"source/{day}/images/1.jpg", PICTURE)
        write(tmp_path / f"source/{day}/labels/1.xml", voc((label, 1, 1, 9, 9)))
    found = objects(build_boxes(tmp_path / "source", data_dir))
    assert {name: boxes[0][0] for name, boxes in found.items()} == {
        "monday/images/1.jpg": "cat",
        "tuesday/images/1.jpg": "dog",
    }


@pytest.mark.parametrize(
    ("pictures", "annotated", "paired"),
    [
        ("cats/1.jpg dogs/2.jpg", "dogs/1 dogs/2", "dogs/2.jpg"),
        ("cats/1.jpg cats/2.jpg", "cats/2 dogs/1", "cats/2.jpg"),
        ("img/a/2.jpg img/b/1.jpg", "xml/a/1 xml/a/2", "img/a/2.jpg"),
        ("img/a/1.jpg img/b/2.jpg", "xml/1 xml/2", "img/a/1.jpg img/b/2.jpg"),
        ("img/a/1.jpg masks/1.png", "xml/1", "img/a/1.jpg"),
        ("img/1.jpg xml/plot.png", "xml/1", "img/1.jpg"),
    ],
)
def test_an_annotation_never_takes_a_namesake(tmp_path, data_dir, pictures, annotated, paired):
    source = tmp_path / "source"
    for path in pictures.split():
        write(source / path, PICTURE + path.encode())
    for path in annotated.split():
        write(source / f"{path}.xml", voc(("cat", 1, 1, 9, 9)).replace(".png", ".jpg"))
    stored = by_name(build_boxes(source, data_dir, accept="unpaired")).values()
    assert sorted(e["image"][0][len(PICTURE) :].decode() for e in stored) == paired.split()


def test_two_images_that_fit_equally_are_refused(folder, data_dir):
    write(folder / "old/a.jpg", PICTURE)
    write(folder / "labels/a.xml", voc(("cat", 1, 1, 9, 9)))
    with pytest.raises(DatasetError, match=r"could be of a\.jpg or of old/a\.jpg"):
        build_boxes(folder, data_dir)


@pytest.mark.parametrize("place", ["{}/{}", "images/{}2017/{}"])
def test_split_folders_are_respected(tmp_path, data_dir, place):
    def annotate(path):
        write(tmp_path / f"source/{path}.jpg", PICTURE)
        write(tmp_path / f"source/{path}.xml", voc(("cat", 1, 1, 9, 9)))

    for split, name in ("train", "a"), ("Valid", "b"), ("test", "c"), ("test", "d"):
        annotate(place.format(split, name))
    builder = build_boxes(tmp_path / "source", data_dir)
    found = [sorted(by_name(builder, split)) for split in ("train", "validation", "test")]
    assert found == [["a.jpg"], ["b.jpg"], ["c.jpg", "d.jpg"]]

    annotate("stray")
    with pytest.raises(DatasetError, match=r"stray\.jpg lies in no split"):
        build_boxes(tmp_path / "source", data_dir)


@pytest.mark.parametrize("counts", [[1020, 40, 45, 20, 105, 1, 18769], "lo0X1]1\\Ol1]OXWb0"])
def test_a_coco_mask_gives_its_bounding_box(folder, data_dir, counts):
    document = coco(("cat", 0, 0, 0, 0))
    document["annotations"][0] |= {
        "bbox": [],
        "segmentation": {"size": [100, 200], "counts": counts},
    }
    write(folder / "all.json", document)
    assert objects(build_boxes(folder, data_dir)) == {"a.jpg": [("cat", 10, 5, 13, 60)]}


def test_several_formats_need_a_choice(folder, data_dir):
    write(folder / "a.xml", voc(("cat", 1, 1, 9, 9)))
    write(folder / "a.json", rectlabel(("dog", 1, 1, 9, 9)))
    with pytest.raises(DatasetError, match=r"(?s)voc and rectlabel differ.*--annotations"):
        build_boxes(folder, data_dir)
    assert objects(build_boxes(folder, data_dir, annotations="voc"))["a.jpg"][0][0] == "cat"


def test_every_broken_annotation_is_named(folder, data_dir):
    write(folder / "a.xml", "<annotation><object>")
    write(folder / "b.json", '{"shapes": [{"label": "cat"}]}')
    with pytest.raises(DatasetError, match=r"(?s)a\.xml: not well-formed.*b\.json: .*'points'"):
        build_boxes(folder, data_dir)


def test_the_split_is_70_to_30_with_one_class_table(tmp_path):
    for number in range(19):
        write(tmp_path / f"source/{number}.jpg", PICTURE)
        write(tmp_path / f"source/{number}.xml", voc((f"class {number}", 1, 1, 9, 9)))
    builder = build_boxes(tmp_path / "source", tmp_path / "a")
    assert [len(by_name(builder, split)) for split in ("train", "validation")] == [13, 6]
    assert all(boxes[0][0] == f"class {name[:-4]}" for name, boxes in objects(builder).items())
    other = build_boxes(tmp_path / "source", tmp_path / "b", seed=1)
    assert set(by_name(other, "train")) != set(by_name(builder, "train"))


def test_a_label_map_fixes_the_ids_and_any_name_survives(folder, tmp_path, data_dir):
    write(folder / "a.json", labelme(("dog's", 1, 1, 9, 9), ("猫", 1, 1, 9, 9)))
    given = 'item { id: 9 name: "dog\'s" }\r\nitem {\n name: \'猫\' id: 2 display_name: "cat" }'
    file = write(tmp_path / "map.pbtxt", "\ufeff" + given + ' item { id: 3 name: "a\\\\\\"b" }')
    export(build_boxes(folder, data_dir, label_map=file), tmp_path / "out", "detection")
    assert parse_label_map(tmp_path / "out/label_map.pbtxt") == {"猫": 2, 'a\\"b': 3, "dog's": 9}
    assert read_file(tmp_path / "out/val.record")[0]["image/object/class/label"] == [9, 2]


def test_a_label_that_the_map_lacks_is_an_error(folder, data_dir):
    write(folder / "a.xml", voc(("Cat", 1, 1, 9, 9)))
    with pytest.raises(DatasetError, match=r"'Cat' in .*a\.xml"):
        build_boxes(folder, data_dir, label_map={"cat": 1})


def white_box(image):
    ys, xs = np.nonzero(np.asarray(image)[..., 0] > 127)
    return int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1


@pytest.mark.parametrize(
    ("orientation", "drawn_on"),
    [*((n, "upright") for n in range(1, 9)), *((n, "stored") for n in range(5, 9))],
)
@pytest.mark.parametrize(
    ("file_format", "size"),
    [("JPEG", (200, 100)), ("JPEG", (200, 199)), ("TIFF", (200, 100)), ("HEIF", (200, 100))],
)
def test_the_box_covers_its_object_under_every_orientation(
    folder, data_dir, file_format, size, orientation, drawn_on
):
    stored, exif = Image.new("RGB", size), Image.Exif()
    stored.paste("white", (20, 10, 80, 40))
    exif[0x0112] = orientation
    write(folder / "a.jpg", encode(stored, file_format, exif=exif.tobytes()))
    seen = (
        ImageOps.exif_transpose(Image.open(folder / "a.jpg")) if drawn_on == "upright" else stored
    )
    write(folder / "a.xml", voc(("thing", *white_box(seen)), size=seen.size))

    builder = build_boxes(folder, data_dir)
    decoded = tf.io.decode_jpeg(by_name(builder)["a.jpg"]["image"][0])
    assert objects(builder)["a.jpg"] == [("thing", *white_box(decoded))]


def test_an_image_that_lost_its_orientation_is_refused(folder, data_dir):
    write(folder / "a.xml", voc(("cat", 1, 1, 9, 9), size=(100, 200)))
    with pytest.raises(DatasetError, match=r"a\.jpg: its annotation is of 100x200, but it is 200x"):
        build_boxes(folder, data_dir)


def test_a_rebuild_after_relabelling_is_not_silent(folder, data_dir):
    write(folder / "a.xml", voc(("cat", 1, 1, 9, 9)))
    build_boxes(folder, data_dir)
    write(folder / "a.xml", voc(("cat", 1, 1, 9, 8)))
    with pytest.raises(DatasetError, match="has changed since"):
        build_boxes(folder, data_dir)


@pytest.mark.parametrize(
    ("name", "annotations", "read"),
    [
        ("voc_raccoon", "voc", lambda p: globox.AnnotationSet.from_pascal_voc(p / "annotations")),
        ("voc_bccd", "voc", lambda p: globox.AnnotationSet.from_pascal_voc(p / "Annotations")),
        ("rectlabel_json", "voc", globox.AnnotationSet.from_pascal_voc),
        ("rectlabel_xml", "coco", lambda p: globox.AnnotationSet.from_coco(p / "annotations.json")),
        ("labelme_boxes", "labelme", globox.AnnotationSet.from_labelme),
    ],
)
def test_globox_agrees_on_real_files(shared, data_dir, name, annotations, read):
    source = shared / "data/labelled" / name
    ours = objects(build_boxes(source, data_dir, annotations=annotations))
    theirs = {item.image_id.split("/")[-1].split(".")[0]: item for item in read(source)}
    assert len(ours) == len(theirs)
    for image, boxes in ours.items():
        item = theirs[image.split(".")[0]]
        expected = [box for box in item.boxes if box.area]
        assert [box[0] for box in boxes] == [box.label for box in expected]
        corners = np.clip([box.ltrb for box in expected], 0, item.image_size * 2)
        np.testing.assert_allclose([box[1:] for box in boxes], corners, atol=0.01)


def test_rectlabels_json_and_xml_agree(shared, tmp_path):
    source = shared / "data/labelled/rectlabel_json"
    found = [
        objects(build_boxes(source, tmp_path / a, annotations=a)) for a in ("voc", "rectlabel")
    ]
    assert found[0] == found[1]
    assert all(found[0].values())


def test_the_other_real_folders_and_label_maps(shared, tmp_path):
    labelled = shared / "data/labelled"
    shapes = build_boxes(labelled / "labelme_shapes", tmp_path / "a")
    assert {box[0] for box in objects(shapes)["primitives.jpg"]} >= {"circle", "rectangle"}
    polygons = build_boxes(labelled / "rectlabel_xml", tmp_path / "b", annotations="voc")
    assert [bool(boxes) for boxes in objects(polygons).values()] == [True, True]
    label_map = labelled / "voc_raccoon/training/object-detection.pbtxt"
    raccoons = build_boxes(labelled / "voc_raccoon", tmp_path / "c", label_map=label_map)
    assert raccoons.info.metadata["options"]["label_map"] == {"raccoon": 1}
