"""`ImageDataset` straight from a bucket."""

import json
import pickle

import pytest

from imagenet_ilsvrc_tfds import DatasetError, ImageDataset
from tests.buckets.conftest import Place
from tests.buckets.test_builds import DATASET, DUMMY, building, run


@pytest.mark.parametrize("has_index", [True, False])
def test_each_image_takes_one_request(bucket, tmp_path, monkeypatch, has_index):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    disk = Place(str(tmp_path / "disk"))
    run(*building(disk, source=DUMMY))
    files = disk.read(DATASET)
    if not has_index:
        manifest = json.loads(files["manifest.json"])
        for rows in manifest["splits"].values():
            for row in rows:
                del row["index"]
        files["manifest.json"] = json.dumps(manifest).encode()
    bucket.write(DATASET, files)

    dataset = pickle.loads(pickle.dumps(ImageDataset(bucket / DATASET, "train")))
    bucket.proxy.reset()
    assert dataset.__getitems__(range(40)) == list(ImageDataset(disk / DATASET, "train"))
    assert len(bucket.proxy.requests) == 40


def test_array_record_is_refused(bucket):
    run(*building(bucket, "--file-format", "array_record", source=DUMMY))
    with pytest.raises(DatasetError, match="Mount the bucket"):
        ImageDataset(bucket / DATASET, "train")
