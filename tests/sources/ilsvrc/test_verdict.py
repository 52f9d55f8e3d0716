"""The verdict on a copy, and the facts that it rests on."""

import json
import os
import runpy

import pytest
from PIL import Image

from imagenet_ilsvrc_tfds import IlsvrcConfig, check
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from tests.support import ROOT, build, encode, plain, repacking, validation_name, write
from tests.support.forms import FORMS
from tests.support.repacking import TRUTH, Picture

SMALLEST = "n02089973"  # It has 754 training images.
NUMBERS = [n for n, wnid in enumerate(TRUTH, 1) if wnid == SMALLEST]
SIZES = [plain("red", (300 + n, 20 + n)) for n in range(9)]


def images(train=754, numbers=NUMBERS, jpegs=SIZES):
    stems = {
        "train": [f"{SMALLEST}_{n}" for n in range(train)],
        "validation": [validation_name(n)[:-5] for n in numbers],
        "test": [],
    }
    return {
        split: [Picture(stem, SMALLEST, jpegs[n % len(jpegs)]) for n, stem in enumerate(some)]
        for split, some in stems.items()
    }


def test_the_facts_are_the_devkits(shared, tmp_path):
    runpy.run_path(ROOT / "scripts/derive_facts.py")["derive"](
        shared / "data/devkit_2016", tmp_path
    )
    for made in tmp_path.iterdir():
        assert (
            made.read_text()
            == (ROOT / "imagenet_ilsvrc_tfds/sources/ilsvrc" / made.name).read_text()
        )
    table = (shared / "data/devkit_2016/data/map_clsloc.txt").read_text().splitlines()
    assert list(facts.classes()) == [row.split()[0] for row in table]


def test_the_facts_add_up_to_the_published_counts():
    assert sum(about.train_images for about in facts.classes().values()) == 1_281_167
    assert list(facts.official_wnids()) == repacking.WNIDS
    assert len(facts.blacklist()) == 1762


def test_a_whole_class_agrees_everywhere(cli, tmp_path, data_dir):
    source = repacking.hub(tmp_path / "source", images())
    flags = source, "--classes", SMALLEST, "--name", "a", "--data-dir", data_dir
    line = "The source agrees with ILSVRC in the number of train images in 1 class"
    assert line in cli("check", *flags, "--strict").out
    assert line in cli("build", *flags).out
    assert line in cli("info", "imagenet_ilsvrc/a", "--data-dir", data_dir).out
    assert json.loads(cli("build", *flags, "--json").out)["warnings"] == []


@pytest.mark.parametrize("form", ["Parquet", "Arrow", "tarballs", "WebDataset", "classic"])
def test_what_is_missing_is_named(cli, tmp_path, data_dir, form):
    source = FORMS[form](tmp_path / "source", images(724, NUMBERS[1:]))
    flags = source, "--classes", SMALLEST, "--data-dir", data_dir, "--json"
    cli("check", *flags)
    train, validation = json.loads(cli("check", *flags, "--strict", status=1).out)["warnings"]
    assert f"{SMALLEST} (English foxhound): 724, where ILSVRC has 754" in train
    assert validation.endswith(f"missing numbers (1):\n  {NUMBERS[0]}")
    assert json.loads(cli("build", *flags).out)["warnings"] == [
        "Found 724 train images; ILSVRC has 754. `check` or `info` lists them.",
        "Found 49 validation images; ILSVRC has 50. `check` or `info` lists them.",
    ]


@pytest.mark.parametrize(
    "sizes", [[(256, 256)], [(256, 341), (384, 256), (256, 256)], [(64, 48), (40, 64)]]
)
def test_a_resized_subset_draws_a_warning_wherever_it_goes(cli, tmp_path, data_dir, sizes):
    source = repacking.tree(
        tmp_path / "source", images(30, NUMBERS[:2], [plain("red", s) for s in sizes])
    )
    where = "--data-dir", data_dir
    assert "were resized" in cli("check", source, *where).err
    assert "were resized" in cli("build", source, "--config", "standard", *where).err
    assert "were resized" in cli("info", "imagenet_ilsvrc/standard", *where).out
    assert "were resized" in cli("alias", "imagenet_ilsvrc/standard", *where).err
    cli("report", "imagenet_ilsvrc/standard", *where, "-o", tmp_path / "a.html")
    assert "were resized" in (tmp_path / "a.html").read_text().partition("</header>")[0]


def test_real_photographs_draw_none_even_if_we_shrink_them(shared, tmp_path, data_dir):
    photos = [path.read_bytes() for path in sorted(shared.glob("data/photos/*/*.JPEG"))]
    source = repacking.tree(tmp_path / "source", images(40, NUMBERS, photos))
    verdict = build(source, data_dir, classes=[SMALLEST], resize=32).info.metadata["verdict"]
    assert [text.split(";")[0] for text in verdict["warnings"]] == ["Found 40 train images"]


@pytest.mark.parametrize(("size", "warns"), [(134_137, False), (134_700, False), (133_000, True)])
def test_a_whole_split_is_weighed(tmp_path, data_dir, size, warns):
    image = write(tmp_path / "image", encode(Image.new("RGB", (8, 8))))
    os.truncate(image, size)
    (tmp_path / "source/val").mkdir(parents=True)
    for number in range(1, 50_001):
        os.link(image, tmp_path / "source/val" / validation_name(number))
    verdict = check(tmp_path / "source", config=IlsvrcConfig(name="a"), data_dir=data_dir)[
        "verdict"
    ]
    assert ["recompressed" in text for text in verdict["warnings"]] == [True] * warns
    assert warns or "the bytes of all validation images" in verdict["summary"]


def test_no_list_on_the_screen_is_unbounded(cli, tmp_path, data_dir):
    source = repacking.tree(tmp_path / "source", images(400, NUMBERS, [plain("red", (64, 64))]))
    for command in ["check", "--deep"], ["build"]:
        done = cli(*command, source, "--config", "bboxes", "--data-dir", data_dir)
        assert len((done.out + done.err).splitlines()) < 80


@pytest.mark.parametrize(
    "size_of",
    [lambda n: (500, 333), lambda n: (400 + n, 375), lambda n: (100 + n, 60 + n)],
    ids=["one usual size", "one usual side", "scaled down"],
)
def test_a_large_sample_shows_resizing_to_usual_sizes_too(tmp_path, data_dir, size_of):
    photos = [plain("red", size_of(number)) for number in range(60)]
    source = repacking.tree(tmp_path / "source", images(60, NUMBERS[:2], photos))
    found = check(source, config="standard", data_dir=data_dir)
    assert any("train images were resized" in text for text in found["warnings"])
