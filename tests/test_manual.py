"""The commands and the Python examples of the README and the manual, run as they are printed.

Each page gets a new home folder with the files that its examples name.
"""

import ast
import os
import re
import shlex
import shutil
import subprocess

import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import IlsvrcConfig
from imagenet_ilsvrc_tfds.cli.main import parser
from imagenet_ilsvrc_tfds.options import declared
from imagenet_ilsvrc_tfds.published.exports.writer import EXPORTS
from tests.support import BIN, DUMMY, encode, noise, tar, validation_name, write
from tests.support.annotations import voc

CHECKOUT = DUMMY.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
# These need the network, a bucket or another project. The slower suites run those that they can.
NEEDS_MORE = re.compile(
    r"^(pip|make|dask|aws|accelerate|torchrun) |gs://|s3://|install_without|big_vision\.train"
    r"|latents|evaluate\.py"
).search
# What a page takes for granted.
BEFORE = {
    "training.md": [
        ("sh", "imagenet-ilsvrc build ~/imagenet"),
        ("sh", "imagenet-ilsvrc build ~/imagenet --config standard"),
        ("python", "host, hosts, model = 0, 2, lambda images: images[:, 0, 0]"),
    ]
}
TRUTH = tfds.core.tfds_path("datasets/imagenet2012/validation_labels.txt").read_text().split()
WNIDS = sorted(set(TRUTH))


def examples(page):
    """Each shell command and each block of Python, with its language."""
    for language, block in re.findall(r"(?s)```(sh|python)\n(.*?)```", page.read_text()):
        pieces = block.replace("\\\n", " ").splitlines() if language == "sh" else [block]
        yield from ((language, piece) for piece in pieces if not NEEDS_MORE(piece))


def fill(home):
    pictures = (encode(noise(200 + 2 * (seed % 9), 100 + seed % 9, seed)) for seed in range(1000))
    tree, classes = home / "imagenet/ILSVRC", ["n01440764", "n01443537", *TRUTH[:2]]
    train = [f"train/{wnid}/{wnid}_{n}" for wnid in classes for n in range(10)]
    for stem in [*train, *(f"val/{validation_name(n)[:-5]}" for n in (1, 2))]:
        wnid = stem.split("/")[1] if stem in train else TRUTH[int(stem[-8:]) - 1]
        write(tree / f"Data/CLS-LOC/{stem}.JPEG", next(pictures))
        write(tree / f"Annotations/CLS-LOC/{stem}.xml", voc((wnid, 10, 10, 90, 90)))
    write(home / "real.json", [[WNIDS.index(wnid)] for wnid in TRUTH[:2]])
    write(home / "1percent.txt", "n01440764_1.JPEG\nn01443537_2.JPEG\n")
    write(home / "imagenet100.txt", "\n".join(classes))
    v2 = {f"matched/{label}/a.jpeg": next(pictures) for label in range(3)}
    write(home / "imagenetv2-matched-frequency.tar.gz", tar(v2))
    write(home / "imagenet-r.tar", tar({f"imagenet-r/{w}/a.jpg": next(pictures) for w in classes}))
    write(home / f"sketch/{classes[0]}/a.JPEG", next(pictures))
    shutil.make_archive(home / "ImageNet-Sketch", "zip", home, "sketch")
    for n in range(5):
        for gesture in "fist", "palm":
            write(home / f"gestures/{gesture}/{n}.jpg", next(pictures))
        write(home / f"pandas/{n}.jpg", next(pictures))
        write(home / f"pandas/{n}.xml", voc(("panda", 10, 10, 90, 90)))
    (home / "examples").symlink_to(CHECKOUT / "examples")


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path):
    fill(tmp_path)
    settings = {name: value for name, value in os.environ.items() if name != "TFDS_DATA_DIR"}
    settings |= {"HOME": str(tmp_path), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    found = [*BEFORE.get(page.name, []), *examples(page)]
    # A page's Python is one program, and follows its commands.
    program = "\n".join(code for language, code in found if language == "python")
    commands = [code for language, code in found if language == "sh"]
    for command in [*commands, f"python {write(tmp_path / 'page.py', program)}"]:
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=settings, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_table_of_options_has_each_field_with_its_default():
    page = (CHECKOUT / "docs/options.md").read_text()
    table = page.partition("| Field | Default | Meaning |")[2].partition("\n\n")[0]
    printed = {}
    for fields, default in re.findall(r"(?m)^\| (.*?) \| `(.*?)` \|", table):
        for field in re.findall(r"\w+", fields):
            printed[field] = ast.literal_eval(default)
    assert printed == {each.name: each.default for each in declared(IlsvrcConfig)}


def test_each_export_has_a_section():
    titles = re.findall(r"(?m)^## (.*)", (CHECKOUT / "docs/exports.md").read_text())
    assert EXPORTS.keys() <= set(titles)


@pytest.mark.parametrize("command", re.findall(r"(?m)^ {4}(\S+)", parser().format_help()))
def test_each_help_opens_with_examples_that_parse(cli, command):
    opening = cli(command, "--help").out.split("\n\n")[1].splitlines()
    assert opening[0] == "examples:" and opening[1:]
    for example in opening[1:]:
        program, *arguments = shlex.split(example)
        assert (program, arguments[0]) == ("imagenet-ilsvrc", command)
        parser().parse_args(arguments)
