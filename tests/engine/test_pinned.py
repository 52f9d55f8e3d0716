"""The shards and means that release 1.1.0 makes of each form. Never update these values."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from tests.support import DUMMY, ROOT, TRAIN, build, files, rgb
from tests.support.forms import FORMS
from tests.support.layouts import LAYOUTS, TREE, lay_out
from tests.support.repacking import IMAGES

PINNED = json.loads((ROOT / "tests/formats/1.1.0-digests.json").read_text())
# These bytes are committed, so they do not change with Pillow's version.
JPEGS = iter(files(DUMMY / TRAIN).values())
FIXED = {split: [p._replace(jpeg=next(JPEGS)) for p in some] for split, some in IMAGES.items()}
REPACKED = [form for form in FORMS if form in PINNED]
# Their sizes depend on no library's version, so the source's digest is pinned too.
WITH_SOURCE_DIGEST = [*LAYOUTS, "WebDataset", "tarballs", "tarballs in one folder"]


def digests(form, folder, **how):
    if form in LAYOUTS:
        source, preset = lay_out(folder / "source", LAYOUTS[form](TREE)), "bboxes"
    else:
        source, preset = FORMS[form](folder / "source", FIXED), "standard"
    for path in source.rglob("*"):
        os.utime(path, (0, 1000.5))
    built = build(source, folder / "data", preset, how=how, download={"num_shards": 3})
    shards = sorted(Path(built.data_dir).glob("*-of-*"))
    about = built.info.metadata
    return {
        "shards": hashlib.sha256(
            b"".join(p.name.encode() + p.read_bytes() for p in shards)
        ).hexdigest(),
        "rgb_mean": rgb(about["rgb_mean"]),
        "source": about["source"]["digest"] if form in WITH_SOURCE_DIGEST else None,
    }


@pytest.mark.parametrize("read_order", ["auto", "sequential"])
@pytest.mark.parametrize("form", sorted({*LAYOUTS, *REPACKED}))
def test_the_shards_and_means_are_those_of_the_release(tmp_path, form, read_order):
    assert digests(form, tmp_path, read_order=read_order) == PINNED[form]
