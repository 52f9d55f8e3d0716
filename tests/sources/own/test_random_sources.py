"""Sources that are made from a known truth, and then disturbed. Each gives that truth, or stops.

A truth has each image's split, or None where the source gives none, and its class or boxes.
Set RANDOM_SOURCES for more than the usual number of each kind.
"""

import dataclasses
import json
import os
import posixpath
import random

import numpy as np
import pytest

from imagenet_ilsvrc_tfds.boxes.geometry import FRACTIONS
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions, FoldersOptions
from tests.support import encode, noise, write
from tests.support.annotations import labelme, reading, voc

COUNT = int(os.environ.get("RANDOM_SOURCES", "150"))
PHOTOGRAPH = encode(noise(20, 10))
MASK = np.pad(np.full((4, 4), 255, np.uint8), ((3, 3), (8, 8)))
MASKS = {".png": encode(MASK, "PNG"), ".gif": encode(MASK, "GIF")}


@dataclasses.dataclass
class Made:
    chance: random.Random
    files: dict = dataclasses.field(default_factory=dict)
    truth: dict = dataclasses.field(default_factory=dict)
    label_files: dict = dataclasses.field(default_factory=dict)  # Of images that have their own.

    def pick(self, *choices):
        return self.chance.choice(choices)

    def some_images(self, least=1):
        paths = sorted(self.truth)
        return self.chance.sample(paths, self.chance.randint(least, max(least, len(paths) - 2)))

    def add_line(self, file, line, header=""):
        self.files[file] = self.files.get(file, header) + line + "\n"

    def images(self, classes, splits, names_repeat):
        """Each image's stem, class and split, and the name by which the source calls that."""
        spelling = self.pick("{}", "{}", "{}2017", "WIDER_{}", "{}_images", "Seg-{}")
        words = {"train": "train", "validation": self.pick("val", "Valid"), "test": "testing"}
        stems = self.pick("img{}", "{:06d}", "IMG 0{}", "{}")
        number = 0
        for split in splits:
            number = 0 if names_repeat else number
            for label in classes * self.chance.randint(2, 3):
                number += 1
                yield stems.format(number), label, split, split and spelling.format(words[split])

    def splits(self):
        return self.pick(
            ["train", "validation"], ["train", "test"], ["train", "validation", "test"]
        )


def class_folders(chance):
    """The five layouts of the manual."""
    made = Made(chance)
    layout = made.pick("no splits", "split folders", "in the classes", "lists", "a table")
    classes = made.pick(["cat", "dog"], ["0", "1", "2"], ["bus", "bullet_train", "=sum"])
    has_splits = layout != "no splits" and (layout != "a table" or made.pick(True, False))
    comma = made.pick(",", ";", "\t")
    splits = made.splits() if has_splits else [None]
    names_repeat = layout in ("split folders", "in the classes") and made.pick(True, False)
    for stem, label, split, name in made.images(classes, splits, names_repeat):
        folders = {"split folders": [name, label], "in the classes": [label, name]}
        folders |= {"no splits": [label], "lists": ["images", label], "a table": ["images"]}
        path = "/".join([*folders[layout], f"{stem}.jpg"])
        made.files[path], made.truth[path] = PHOTOGRAPH, (split, label)
        if layout == "lists":
            made.add_line(f"meta/{name}.txt", f"{label}/{stem}")
        elif layout == "a table":
            header = comma.join(["file", "label", "split"][: 2 + has_splits]) + "\n"
            cells = [f"{stem}.jpg", label, split][: 2 + has_splits]
            made.add_line("labels.csv", comma.join(cells), header)
    return made


def labelled_boxes(chance):
    """The three pairings of the manual, in five formats."""
    made = Made(chance)
    kind = made.pick("voc", "labelme", "yolo", "coco", "csv")
    pairings = [("{}", "{}"), ("images/{}", "labels/{}"), ("{}/images", "{}/labels")]
    images, labels = made.pick(*pairings, ("{}/left", "{}"))
    classes, documents = ["cat", "dog"], {}
    splits = made.pick(made.splits(), [None])
    for stem, label, split, name in made.images(classes, splits, made.pick(True, False)):
        x = chance.randrange(0, 100, 10)
        box = label, x, 20, x + 40, 60
        path = f"{images.format(name or 'day1')}/{stem}.jpg"
        made.files[path], made.truth[path] = PHOTOGRAPH, (split, [box])
        file = f"{labels.format(name or 'day1')}/{stem}"
        if kind == "coco":
            categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
            empty = {"images": [], "annotations": [], "categories": categories}
            document = documents.setdefault(f"annotations/{name or 'all'}.json", empty)
            size = {"width": 200, "height": 100}
            document["images"].append({"id": stem, "file_name": f"{stem}.jpg", **size})
            ids = {"image_id": stem, "category_id": classes.index(label) + 1}
            document["annotations"].append({**ids, "bbox": [x, 20, 40, 40]})
        elif kind == "csv":
            header = "filename,class,xmin,ymin,xmax,ymax\n"
            made.add_line(f"{name or 'all'}.csv", ",".join(map(str, [f"{stem}.jpg", *box])), header)
        else:
            suffix, content = {
                "voc": (".xml", voc(box)),
                "labelme": (".json", labelme(box)),
                "yolo": (".txt", f"{classes.index(label)} {(x + 20) / 200} 0.4 0.2 0.4"),
            }[kind]
            made.files[file + suffix], made.label_files[path] = content, file + suffix
    made.files |= {file: json.dumps(document) for file, document in documents.items()}
    if kind == "yolo":
        made.files["data.yaml"] = "names: [cat, dog]"
    return made


# Each of these disturbs a source, and corrects the truth if that changes.


def rename_an_image(made):
    path = made.pick(*made.truth)
    renamed = path.replace(".jpg", made.pick("#1.jpg", " (copy).jpg", ".webp.jpg"))
    made.files[renamed], made.truth[renamed] = made.files.pop(path), made.truth.pop(path)


def lose_an_image(made):
    path = made.pick(*made.truth)
    del made.files[path], made.truth[path]


def add_a_list(made):
    names = "exclude_from_train", "exclude_from_test", "val_errors", "test_hard", "blurry"
    for name in made.chance.sample(names, made.pick(1, 2)):
        made.files[f"{name}.txt"] = "\n".join(map(posixpath.basename, made.some_images(2)))


def add_a_table(made):
    name = made.pick("sizes.csv", "results.csv", "test_predictions.csv", "meta/notes.tsv")
    made.files[name] = made.pick("file,label\n", "image,score\n", "")
    for path in made.some_images():
        made.add_line(name, f"{posixpath.basename(path)},{made.pick('cat', 'dog', '7')}")


def move_the_splits_to_another_file(made):
    """In a form that we may not read. Then only a stop is right."""
    if any(split for split, _ in made.truth.values()) or len(made.files) < 6:
        return
    held_out = made.chance.sample(sorted(made.truth), 2)
    splits = {path: "test" if path in held_out else "train" for path in made.truth}
    made.truth = {path: (splits[path], label) for path, (_, label) in made.truth.items()}
    rows = "".join(f"{path},{split}\n" for path, split in splits.items())
    name, content = made.pick(
        ("splits.json", json.dumps(splits)),
        ("info.csv", f"path,{made.pick('mode', 'role', 'stage')}\n{rows}"),
        ("holdout.lst", "\n".join(held_out)),
        ("eval.txt", "\n".join(held_out)),
    )
    made.files[name] = content


def add_masks(made):
    suffix = made.pick(*MASKS)
    shape = made.pick(
        "{}/{}", "{}/{}_mask", "{}/{}_manual1", "{}/masks/{}", "{}/gt_{}", "masks/{1}"
    )
    for path in made.pick(sorted(made.truth), made.some_images(2)):
        folder, name = posixpath.split(path)
        made.files[shape.format(folder, name.removesuffix(".jpg")) + suffix] = MASKS[suffix]


def add_another_tools_folder(made):
    folder = made.pick("no_label", "runs/predict", "Examples", "val_old/cat", "docs", "thumbnails")
    for path in made.some_images():
        name = made.pick("", "x") + posixpath.basename(path)
        made.files[f"{folder}/{name}"] = PHOTOGRAPH
        if path in made.label_files and folder in ("runs/predict", "val_old/cat"):
            file = made.label_files[path]
            made.files[f"{folder}/{name[:-4]}{posixpath.splitext(file)[1]}"] = made.files[file]


def rename_a_class_in_one_split(made):
    for path, (split, label) in list(made.truth.items()):
        if split == "train" and isinstance(label, str) and f"/{label}/" in path:
            renamed = path.replace(f"/{label}/", f"/{label}_pics/")
            made.files[renamed], made.truth[renamed] = made.files.pop(path), made.truth.pop(path)


def add_what_stops_nothing(made):
    made.files["README.txt"] = f"Train on {min(made.truth)} and the others."
    made.files |= {"LICENSE": "Free", "split.py": "print('1.jpg')", "docs/test_notes.txt": "None."}


DISTURBANCES = [
    *(rename_an_image, lose_an_image, add_a_list, add_a_table, move_the_splits_to_another_file),
    *(add_masks, add_another_tools_folder, rename_a_class_in_one_split),
]


def as_truth(found, wrapper, has_splits):
    truth = {}
    for path, (split, label) in found.items():
        if not isinstance(label, str):
            scale = (200, 100) * 2 if label.size == FRACTIONS else 1
            label = [(name, *np.multiply(box, scale).round()) for name, box in label.shapes]
        truth[path.removeprefix(wrapper)] = split if has_splits else None, label
    return truth


@pytest.mark.parametrize(
    ("make", "options"),
    [(class_folders, FoldersOptions), (labelled_boxes, BoxesOptions)],
    ids=["folders", "boxes"],
)
def test_a_disturbed_source_gives_its_truth_or_stops(tmp_path, make, options):
    built = 0
    for seed in range(COUNT):
        made = make(random.Random(seed))
        disturbances = made.chance.sample(DISTURBANCES, made.pick(0, 1, 1, 2))
        for disturb in [*disturbances, *made.pick([], [add_what_stops_nothing])]:
            disturb(made)
        source, wrapper = tmp_path / str(seed), made.pick("", "export/", "my_data/v2/")
        for path, content in made.files.items():
            write(source / wrapper / path, content)
        about = seed, [disturb.__name__ for disturb in disturbances]

        try:
            found = reading(source, options())
        except AmbiguousSource as stop:
            assert disturbances, (about, stop.problem)
            for _, changes in stop.readings:
                assert reading(source, options(**changes)), about
            continue
        built += 1
        has_splits = any(split for split, _ in made.truth.values())
        assert as_truth(found, wrapper, has_splits) == made.truth, about
    assert built > COUNT / 4
