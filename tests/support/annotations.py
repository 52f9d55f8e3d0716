"""Annotation files to build from, and the boxes that were stored."""

import numpy as np
import tensorflow as tf
from google.protobuf import text_format

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources.own import readers
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions
from tests.support import build_boxes, build_folders, by_name, notes, pixels, plain, write

PICTURE = plain("grey", (200, 100))


def build_tiny_folders(source, data_dir, *, accept=(), **options):
    """For a source of a few images, which is too small to have each class in each split."""
    accept = ["one-class", "split-classes", *accept]
    return build_folders(source, data_dir, accept=accept, **options)


def build_tiny_boxes(source, data_dir, *, accept=(), **options):
    return build_boxes(source, data_dir, accept=["split-classes", *accept], **options)


def build_folders_of_boxes(source, data_dir, **options):
    """Class folders that also hold annotations, so that one tree serves both commands."""
    return build_tiny_folders(source, data_dir, ignore="*.xml", **options)


def voc(*boxes, size=(200, 100)):
    template = "<object><bndbox><ymax>{4}</ymax><xmin>{1}</xmin><xmax>{3}</xmax><ymin>{2}</ymin>"
    objects = "".join(f"{template}</bndbox><name>{{0}}</name></object>".format(*b) for b in boxes)
    about = "<filename>stale.png</filename><size><width>{}</width><height>{}</height></size>"
    return f"<annotation>{about.format(*size)}{objects}</annotation>"


def rectlabel(*boxes, size=(200, 100)):
    objects = [{"label": n, "x_y_w_h": [x, y, r - x + 1, b - y + 1]} for n, x, y, r, b in boxes]
    return {"filename": "stale.png", "image_w_h": size, "objects": objects}


def labelme(*boxes, size=(200, 100)):
    shapes = [
        {"label": name, "shape_type": "rectangle", "points": [[r, y], [x, b]]}
        for name, x, y, r, b in boxes
    ]
    return {
        "imagePath": "stale.png",
        "imageWidth": size[0],
        "imageHeight": size[1],
        "shapes": shapes,
    }


def objects(builder):
    """By image, each object's label and `x, y, x, y` in the stored image's pixels."""
    names, found = builder.info.features["objects"]["label"].names, {}
    for name, example in by_name(builder).items():
        boxes = (
            np.reshape(example["objects/bbox"], (-1, 2, 2)) * pixels(example["image"][0]).shape[:2]
        )
        corners = boxes[..., ::-1].reshape(-1, 4).round(2).tolist()
        found[name] = [
            (names[i], *c) for i, c in zip(example["objects/label"], corners, strict=True)
        ]
    return found


def parse_label_map(path):
    """By protobuf's text parser, as a message of TensorFlow's that has a name and a number."""
    text = path.read_text(encoding="utf-8").replace("item {", "dim {").replace(" id:", " size:")
    shape = text_format.Parse(text, tf.TensorShape([]).as_proto())
    return {item.name: item.size for item in shape.dim}


ROW = "0 0.5 0.5 0.2 0.4\n"


def lay_out(source, paths):
    """Each picture ends in its own path, and each XML file's label is its path."""
    for path in paths.split():
        if path.endswith(".xml"):
            write(source / path, voc((path, 1, 1, 9, 9)))
        else:
            write(source / path, ROW if path.endswith(".txt") else PICTURE + path.encode())


def path_of(example):
    return example["image"][0][len(PICTURE) :].decode()


def splits(builder):
    return {
        split: " ".join(sorted(map(path_of, by_name(builder, split).values())))
        for split in builder.info.splits
    }


def left_out(builder):
    return sorted(dict(notes(builder, "left_out")))


def tree(source, paths, texts=None):
    """Lays out the paths, and writes the texts by their paths."""
    lay_out(source, paths)
    for path, content in (texts or {}).items():
        write(source / path, content)
    return source


def classes_and_splits(builder):
    """Such as `train cat`, by each image's path."""
    names = builder.info.features["label"].names
    return {
        path_of(example): f"{split} {names[example['label'][0]]}"
        for split in builder.info.splits
        for example in by_name(builder, split).values()
    }


def reading(source, options):
    """What a build would store, without one: the split and the class or shapes, by path."""
    read = readers.read_boxes if isinstance(options, BoxesOptions) else readers.read_folders
    with parallel.Pool(1) as pool:
        catalog = read(Source(str(source), pool), options, None)
    found = {}
    for split, entries in catalog.splits.items():
        for entry in entries:
            path = entry.image.where.removeprefix(f"{source}/")
            found[path] = split, entry.boxes or entry.label
    return found


def coco_of(*names, **box):
    """COCO's JSON with one cat in each image."""
    box = {"category_id": 1, "bbox": [10, 20, 40, 60]} | box
    return {
        "images": [
            {"id": i, "file_name": name, "width": 200, "height": 100}
            for i, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": i, **box} for i in range(len(names))],
    }


def annotated(*stems):
    return " ".join(f"{stem}.jpg {stem}.xml" for stem in stems)
