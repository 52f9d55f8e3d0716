"""A few images under ImageNet's own names, written in each form by that form's usual library."""

import gzip
import json
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
import tensorflow_datasets as tfds

from tests.support import encode, noise, tar, write

_INSTALLED = tfds.core.tfds_path("datasets/imagenet2012")
WNIDS = (_INSTALLED / "labels.txt").read_text().split()
TRUTH = (_INSTALLED / "validation_labels.txt").read_text().split()
COMMIT = "c0ffee" * 6 + "c0de"
HUB = f"datasets--ILSVRC--imagenet-1k/snapshots/{COMMIT}/data"
ARROW = f"datasets/ILSVRC___imagenet-1k/default/0.0.0/{COMMIT}"
SIZE = 21, 17
BOX = {"xmin": 1, "ymin": 2, "xmax": 20, "ymax": 13}


class Picture(NamedTuple):
    stem: str
    wnid: str | None
    jpeg: bytes

    @property
    def label(self):
        return WNIDS.index(self.wnid) if self.wnid else -1

    @property
    def hub_name(self):
        return f"{self.stem}_{self.wnid}.JPEG" if self.wnid else f"{self.stem}.JPEG"

    @property
    def has_box(self):
        return bool(self.wnid) and self.stem[-1] in "13579"


def _pictures(named, seed):
    return [Picture(*row, encode(noise(*SIZE, seed + n))) for n, row in enumerate(named)]


CLASSES = TRUTH[:3]
IMAGES = {
    "train": _pictures([(f"{wnid}_{n}", wnid) for n in range(1, 8) for wnid in CLASSES], 0),
    "validation": _pictures([(f"ILSVRC2012_val_{n:08d}", TRUTH[n - 1]) for n in (3, 1, 2)], 100),
    "test": _pictures([(f"ILSVRC2012_test_{n:08d}", None) for n in (2, 1)], 200),
}


def shards(images, splits=("train", "validation", "test")):
    for split in splits:
        if not images.get(split):
            continue
        count = 5 if split == "train" else 1
        for index in range(count):
            yield split, index, count, images[split][index::count]


def add_devkit(folder):
    """With the classes in reverse order, and the second validation image blacklisted."""
    rows = [f"{wnid} {id_} class_{id_}\n" for id_, wnid in enumerate(reversed(WNIDS), 1)]
    write(folder / "devkit/data/map_clsloc.txt", "".join(rows))
    write(folder / "devkit/data/ILSVRC2015_clsloc_validation_blacklist.txt", "2\n")
    return folder


def tree(folder, images=IMAGES):
    size = "<size><width>{}</width><height>{}</height></size>".format(*SIZE)
    box = "".join(f"<{side}>{value}</{side}>" for side, value in BOX.items())
    for split, name in {"train": "train", "validation": "val", "test": "test"}.items():
        for p in images[split]:
            path = f"CLS-LOC/{name}/{p.wnid if split == 'train' else '.'}/{p.stem}"
            write(folder / f"ILSVRC/Data/{path}.JPEG", p.jpeg)
            if p.has_box:
                shape = f"<object><name>{p.wnid}</name><bndbox>{box}</bndbox></object>"
                xml = f"<annotation>{size}{shape}</annotation>"
                write(folder / f"ILSVRC/Annotations/{path}.xml", xml)
    return folder


def tars_of_2012(folder, images=IMAGES):
    def packed(pictures, prefix=""):
        return tar({f"{prefix}{p.stem}.JPEG": p.jpeg for p in pictures})

    classes = {f"{w}.tar": packed(p for p in images["train"] if p.wnid == w) for w in CLASSES}
    write(folder / "ILSVRC2012_img_train.tar", tar(classes))
    write(folder / "ILSVRC2012_img_val.tar", packed(images["validation"]))
    write(folder / "ILSVRC2012_img_test.tar", packed(images["test"], "test/"))
    return folder


def table(pictures, path=lambda p: p.hub_name, label=lambda p: p.label, names=None):
    cells = [{"bytes": p.jpeg, "path": path(p)} for p in pictures]
    about = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    metadata = names and {"huggingface": json.dumps(about)}
    return pa.table({"image": cells, "label": list(map(label, pictures))}, metadata=metadata)


def arrow_cache(folder, images=IMAGES, **how):
    """As `datasets.load_dataset` leaves it, with the result of a `map`."""
    place = write(folder / ARROW / "dataset_info.json", {}).parent
    write(place / "cache-0123456789abcdef.arrow", b"mapped")
    for split, index, count, some in shards(images):
        numbered = f"-{index:05d}-of-{count:05d}" if count > 1 else ""
        _write_arrow(place / f"imagenet-1k-{split}{numbered}.arrow", table(some, **how))
    return folder


def _write_arrow(path, content):
    with pa.ipc.new_stream(write(path, b""), content.schema) as out:
        out.write_table(content, max_chunksize=2)


def saved_to_disk(folder, images=IMAGES, **how):
    """As `DatasetDict.save_to_disk` leaves it."""
    write(folder / "dataset_dict.json", {"splits": list(images)})
    for split, index, count, some in shards(images):
        write(folder / split / "dataset_info.json", {})
        write(folder / split / "state.json", {"_split": split})
        _write_arrow(folder / split / f"data-{index:05d}-of-{count:05d}.arrow", table(some, **how))
    return folder


def table_of_paths(pictures, folder):
    """As `imagefolder` makes it of a folder without classes: no bytes, and no label."""
    cells = [{"path": str(write(folder / f"{p.stem}.JPEG", p.jpeg))} for p in pictures]
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    return pa.table({"image": pa.array(cells, kind)})


def imagefolder_cache(folder, images=IMAGES):
    place = folder / f"imagefolder/default-0aacfd2d412ede25/0.0.0/{COMMIT}"
    write(place / "dataset_info.json", {})
    for split, pictures in images.items():
        content = table_of_paths(pictures, folder.with_name("pictures") / split)
        _write_arrow(place / f"imagefolder-{split}.arrow", content)
    return folder


def hub(folder, images=IMAGES, **how):
    """As in Hugging Face's cache: links to files that are named otherwise."""
    repository = write(folder / HUB.split("/")[0] / "refs/main", COMMIT).parents[1]
    for made in (folder / HUB, repository / "blobs"):
        made.mkdir(parents=True)
    for split, index, count, some in shards(images):
        blob = repository / f"blobs/{split}{index}"
        pq.write_table(table(some, **how), blob, row_group_size=2, write_page_checksum=True)
        link = folder / HUB / f"{split}-{index:05d}-of-{count:05d}.parquet"
        link.symlink_to(f"../../../blobs/{split}{index}")
    return folder


def _tarballs(images):
    for split, index, _, some in shards(images):
        stem = {"train": f"train_images_{index}", "validation": "val_images"}.get(split)
        yield stem or "test_images", {p.hub_name: p.jpeg for p in some}


def hub_tarballs(folder, images=IMAGES):
    for stem, members in _tarballs(images):
        write(folder / f"data/{stem}.tar.gz", gzip.compress(tar(members)))
    return folder


def unpacked_into(place):
    def unpack(folder, images=IMAGES):
        for stem, members in _tarballs(images):
            for name, jpeg in members.items():
                write(folder / place(stem) / name, jpeg)
        return folder

    return unpack


def webdataset(folder, images=IMAGES):
    lengths = {}
    for split, index, _, some in shards(images, ["train", "validation"]):
        members = {}
        for p in some:
            about = json.dumps({"label": p.label, "filename": f"{p.stem}.JPEG"}).encode()
            sample = {"cls": b"%d" % p.label, "jpg": p.jpeg, "json": about}
            members |= {f"{p.stem}.{kind}": content for kind, content in sample.items()}
        write(folder / f"imagenet1k-{split}-{index:04d}.tar", tar(members))
        lengths.setdefault(split, {"shard_lengths": []})["shard_lengths"].append(len(some))
    write(folder / "_info.json", {"splits": lengths})
    return folder


def classic(folder, images=IMAGES):
    def record(p):
        example = tf.train.Example()
        feature = example.features.feature
        feature["image/encoded"].bytes_list.value.append(p.jpeg)
        feature["image/filename"].bytes_list.value.append(f"{p.stem}.JPEG".encode())
        feature["image/class/synset"].bytes_list.value.append(p.wnid.encode())
        feature["image/class/label"].int64_list.value.append(p.label + 1)
        for side, value in BOX.items():
            fractions = [value / SIZE[side[0] == "y"]] * p.has_box
            feature[f"image/object/bbox/{side}"].float_list.value.extend(fractions)
        return example.SerializeToString()

    for split, index, count, some in shards(images, ["train", "validation"]):
        path = write(folder / split / f"{split}-{index:05d}-of-{count:05d}", b"")
        with tf.io.TFRecordWriter(str(path)) as writer:
            for picture in some:
                writer.write(record(picture))
    return folder


def imagenet2012(file_format):
    def build(folder, images=IMAGES):
        manual_dir = tars_of_2012(folder.with_name(f"{folder.name}-tars"), images)
        builder = tfds.builder("imagenet2012", data_dir=folder, file_format=file_format)
        builder.download_and_prepare(
            download_config=tfds.download.DownloadConfig(manual_dir=manual_dir, num_shards=2)
        )
        return folder

    return build
