"""Each form of download that the tests can write, by name."""

from pathlib import Path

from imagenet_ilsvrc_tfds import export
from tests.support import build, repacking
from tests.support.repacking import add_devkit

STANDARD = {"label_order": "wnid", "blacklist": False, "test_size": 0, "file_name": True}


def ours(file_format):
    def rebuilt(folder):
        tree = add_devkit(repacking.tree(folder.with_name("tree")))
        options = {"blacklist": False, "bboxes": True, "unlabelled_test": True}
        return Path(build(tree, folder, how={"file_format": file_format}, **options).data_dir)

    return rebuilt


def exported(file_format):
    def write_export(folder):
        export(ours("tfrecord")(folder.with_name("ours")), folder, format=file_format)
        return folder

    return write_export


FORMS = {
    "2012 tars": repacking.tars_of_2012,
    "Parquet": repacking.hub,
    "Arrow": repacking.arrow_cache,
    "save_to_disk": repacking.saved_to_disk,
    "imagefolder": repacking.imagefolder_cache,
    "tarballs": repacking.hub_tarballs,
    "tarballs in their folders": repacking.unpacked_into(lambda stem: stem),
    "tarballs in split folders": repacking.unpacked_into(lambda stem: stem.split("_")[0]),
    "tarballs in one folder": repacking.unpacked_into(lambda stem: "."),
    "WebDataset": repacking.webdataset,
    "classic": repacking.classic,
    "imagenet2012": repacking.imagenet2012("tfrecord"),
    "imagenet2012 as ArrayRecord": repacking.imagenet2012("array_record"),
    "ours": ours("tfrecord"),
    "ours as ArrayRecord": ours("array_record"),
    "our classic export": exported("classic"),
    "our WebDataset export": exported("webdataset"),
}
WITHOUT_TEST = ["WebDataset", "classic"]
WITH_BOXES = ["classic", "ours", "our classic export", "our WebDataset export"]
