"""Each container is damaged at random. The result is the right records, or names the file.

Left alone are the bytes that have no checksum and no second copy: those of a JPEG in a tar or an
Arrow file, and the names in an Arrow file.
"""

import os
import random
import re

import pytest

from imagenet_ilsvrc_tfds import DatasetError, ImagenetIlsvrc
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import loading
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.images.prepare import Treatment, prepare
from imagenet_ilsvrc_tfds.parallel import Pool
from imagenet_ilsvrc_tfds.sources.ilsvrc import reader
from tests.support import build, files, repacking, tar, write
from tests.support.forms import FORMS
from tests.support.layouts import zipped
from tests.support.repacking import IMAGES

TRIALS = int(os.environ.get("DAMAGE_TRIALS", 150))
PICTURES = [picture for some in IMAGES.values() for picture in some]


def packed(name, pack):
    def make(folder):
        content = files(repacking.tree(folder.with_name("tree")))
        return write(folder / name, pack(content)).parent

    return make


CONTAINERS = {
    "tar": (repacking.tars_of_2012, "*val.tar"),
    "nested tar": (repacking.tars_of_2012, "*train.tar"),
    "whole tar": (packed("ILSVRC2017_CLS-LOC.tar", tar), "*.tar"),
    "gzip": (repacking.hub_tarballs, "*_0.tar.gz"),
    "zip": (packed("kaggle.zip", zipped), "*.zip"),
    "Parquet": (repacking.hub, "train-00000*"),
    "Arrow": (repacking.arrow_cache, "*train-00000*"),
    "WebDataset": (repacking.webdataset, "*train-0000.tar"),
    "classic": (repacking.classic, "train-00000*"),
    "TFRecord": (FORMS["imagenet2012"], "*train.tfrecord-00000*"),
    "ArrayRecord": (FORMS["imagenet2012 as ArrayRecord"], "*train.array_record-00000*"),
}


def read(source):
    catalog = reader.read(Source(str(source), Pool(1)), ImagenetIlsvrc.PRESETS["standard"])
    entries = sorted(
        (e for some in catalog.splits.values() for e in some), key=lambda e: e.image.place()
    )
    images = loading.loaded([entry.image for entry in entries], 1 << 20)
    found = set()
    for entry, blob in zip(entries, images, strict=True):
        try:
            image = prepare(blob.read(1 << 20), Treatment(None, 90))
        except BadFile as error:  # As a build reports it.
            raise BadFile(error.reason, blob.where) from None
        found.add((entry.name, entry.label, image.data.rpartition(b"\xff\xd9")[0]))
    return found


@pytest.mark.parametrize("kind", CONTAINERS)
def test_damage_at_random_places(tmp_path, kind):
    make, pattern = CONTAINERS[kind]
    source = make(tmp_path / "source")
    (file,) = source.rglob(pattern)
    whole, expected, chance = file.read_bytes(), read(source), random.Random(kind)
    unprotected = (
        [p.jpeg for p in PICTURES] if "tar" in kind or kind in ("WebDataset", "Arrow") else []
    )
    unprotected += [p.hub_name.encode() for p in PICTURES] * (kind == "Arrow")
    spared = {
        i
        for part in unprotected
        for at in re.finditer(re.escape(part), whole)
        for i in range(*at.span())
    }
    places = [i for i in range(len(whole)) if i not in spared and any(whole[max(i - 8, 0) : i + 8])]
    refused = 0
    for trial in range(TRIALS):
        data, place = bytearray(whole), chance.choice(places)
        if trial % 10:
            data[place] ^= 1 << chance.randrange(8)
        else:
            del data[place:]
        file.write_bytes(data)
        try:
            found = read(source)
        except DatasetError as error:
            assert file.name in str(error), (trial, place)
            refused += 1
        else:
            assert found == expected, (trial, place)
    assert refused > TRIALS / 10


def test_a_flipped_bit_in_a_tars_second_header(cli, tmp_path, data_dir):
    file = repacking.tars_of_2012(tmp_path / "source") / "ILSVRC2012_img_val.tar"
    data = bytearray(file.read_bytes())
    data[data.index(IMAGES["validation"][1].stem.encode()) + 3] ^= 1
    file.write_bytes(data)
    assert f"{file}: cut or damaged" in cli("check", file.parent, status=1).err
    with pytest.raises(DatasetError, match="bad checksum"):
        build(file.parent, data_dir)
