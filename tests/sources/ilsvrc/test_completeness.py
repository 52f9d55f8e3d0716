"""A real copy that lacks a part does not build under the name of the whole."""

import json
import os

import pyarrow.parquet as pq
import pytest

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig, check
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from tests.support import build, plain, repacking, validation_name, write
from tests.support.annotations import voc

# The three classes with the fewest training images.
WNIDS = sorted(facts.classes(), key=lambda wnid: facts.classes()[wnid].train_images)[:3]
NUMBERS = list(facts.validation_images(WNIDS))


def lay_out(folder, *, lacking=0, numbers=NUMBERS, train="train", val="val"):
    """All the images of those classes, but for `lacking` of the last one's."""
    image = write(folder.with_name("image"), plain("red", (8, 8)))
    names = [f"{val}/{validation_name(number)}" for number in numbers]
    for wnid in WNIDS if train else ():
        count = facts.classes()[wnid].train_images - lacking * (wnid == WNIDS[-1])
        names += [f"{train}/{wnid}/{wnid}_{n}.JPEG" for n in range(count)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(image, folder / name)
    return folder


def test_three_whole_classes_are_not_imagenet(cli, tmp_path, data_dir):
    flags = (
        lay_out(tmp_path / "source"),
        "--config",
        "standard",
        "--data-dir",
        data_dir,
        "--no-stats",
    )
    for command in "check", "build":
        message = cli(command, *flags, status=1).err
        assert "in 997 classes" in message and "n01440764 (tench): 0 of 1,300" in message
        assert "--classes" in message and "--allow-incomplete" in message
    assert not data_dir.exists()
    cli("build", *flags, "--classes", *WNIDS)

    folder = json.loads(cli("build", *flags, "--allow-incomplete", "--json").out)["folder"]
    assert "/standard-" in folder
    assert cli("list", "--data-dir", data_dir).out.count("built, incomplete") == 1
    assert "an incomplete copy" in cli("alias", folder, status=1).err
    again = "build", folder, "--data-dir", data_dir, "--resize", 4
    assert "incomplete copy" in cli(*again, "--config", "standard", status=1).err


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"lacking": 1}, "train lacks 1 of"),
        ({"numbers": NUMBERS[1:]}, "validation lacks 1 of 150"),
    ],
)
def test_a_subset_must_be_whole_too(tmp_path, data_dir, how, message):
    with pytest.raises(DatasetError, match=message):
        build(lay_out(tmp_path / "source", **how), data_dir, classes=WNIDS, on_bad_image="skip")


def is_ready(source, data_dir, **options):
    return check(source, config=IlsvrcConfig(name="a", **options), data_dir=data_dir)["ok"]


def test_a_source_of_one_split_is_judged_on_that(tmp_path, data_dir):
    assert is_ready(lay_out(tmp_path / "a/source", numbers=[]), data_dir, classes=WNIDS)
    assert is_ready(lay_out(tmp_path / "b/source", train=None, numbers=range(1, 500)), data_dir)
    with pytest.raises(DatasetError, match="validation lacks 37,000 of 50,000"):
        is_ready(lay_out(tmp_path / "c/source", train=None, numbers=range(1, 13_001)), data_dir)


@pytest.mark.parametrize("chosen", [WNIDS[-1:], [WNIDS[-1], "n01440764"], ["n01440764"]])
def test_the_classes_that_are_not_chosen_show_that_a_copy_is_real(tmp_path, data_dir, chosen):
    with pytest.raises(DatasetError, match="incomplete copy"):
        is_ready(lay_out(tmp_path / "source", lacking=400), data_dir, classes=chosen)


def test_so_they_do_in_a_table(tmp_path, data_dir):
    sizes = {WNIDS[0]: facts.classes()[WNIDS[0]].train_images, WNIDS[1]: 5}
    rows = [repacking.Picture(f"{w}_{n}", w, b"x") for w in sizes for n in range(sizes[w])]
    pq.write_table(repacking.table(rows), write(tmp_path / "source/train.parquet", b""))
    with pytest.raises(DatasetError, match="incomplete copy"):
        is_ready(tmp_path / "source", data_dir, classes=WNIDS[1:2])


def test_so_they_do_in_validation_alone(tmp_path, data_dir):
    source = lay_out(tmp_path / "source", train=None, numbers=range(1, 13_001))
    with pytest.raises(DatasetError, match=r"validation lacks \d+ of 150"):
        is_ready(source, data_dir, classes=WNIDS)


@pytest.mark.parametrize(
    ("wnids", "numbers", "message"),
    [
        (WNIDS, NUMBERS, None),
        (WNIDS, NUMBERS[1:], "validation has boxes for 149 images, not 150"),
        (WNIDS, [], "validation has boxes for 0 images"),
        (WNIDS[1:], NUMBERS, f"train has no boxes in 1 class: {WNIDS[0]}"),
        ([], NUMBERS, "train has no boxes in 3 classes"),
    ],
)
def test_a_real_copy_needs_all_its_boxes(tmp_path, data_dir, wnids, numbers, message):
    source, truth = lay_out(tmp_path / "source"), facts.official_validation_wnids()
    stems = {f"{wnid}/{wnid}_0": wnid for wnid in wnids}
    stems |= {f"val/{validation_name(number)[:-5]}": truth[number - 1] for number in numbers}
    for stem, wnid in stems.items():
        write(source / f"boxes/{stem}.xml", voc((wnid, 1, 1, 5, 5)))
    options = {"classes": WNIDS, "bboxes": True, "blacklist": False}
    if message:
        with pytest.raises(DatasetError, match=message):
            is_ready(source, data_dir, **options)
    assert is_ready(source, data_dir, **options, allow_incomplete=bool(message))


def test_the_face_blurred_release_may_lack_its_104_images(tmp_path, data_dir):
    names = {"train": "train_blurred", "val": "val_blurred"}
    assert is_ready(lay_out(tmp_path / "a/source", lacking=104, **names), data_dir, classes=WNIDS)
    with pytest.raises(DatasetError, match="train lacks 105"):
        is_ready(lay_out(tmp_path / "b/source", lacking=105, **names), data_dir, classes=WNIDS)


def write_devkit(source, truth, blacklist):
    ids = {wnid: id_ for id_, wnid in enumerate(facts.classes(), 1)}
    data = source / "devkit/data"
    write(data / "map_clsloc.txt", "".join(f"{wnid} {id_} x\n" for wnid, id_ in ids.items()))
    write(
        data / "ILSVRC2015_clsloc_validation_ground_truth.txt",
        "".join(f"{ids[w]}\n" for w in truth),
    )
    write(data / "ILSVRC2015_clsloc_validation_blacklist.txt", "".join(f"{n}\n" for n in blacklist))


@pytest.mark.parametrize("edited", ["1 validation labels", "1 numbers of the blacklist"])
def test_an_edited_devkit_must_be_asked_for(tmp_path, data_dir, edited):
    source, truth = lay_out(tmp_path / "source"), list(facts.official_validation_wnids())
    blacklist = set(facts.blacklist())
    if "labels" in edited:
        truth[NUMBERS[0] - 1] = next(wnid for wnid in WNIDS if wnid != truth[NUMBERS[0] - 1])
    else:
        blacklist ^= {NUMBERS[0]}
    write_devkit(source, truth, sorted(blacklist))
    with pytest.raises(DatasetError, match=f"{edited}.*--edited-devkit"):
        is_ready(source, data_dir, classes=WNIDS)
    assert is_ready(source, data_dir, classes=WNIDS, edited_devkit=True)


def test_a_cache_with_only_a_card_is_told_to_finish_the_download(tmp_path, data_dir):
    repository = tmp_path / "datasets--ILSVRC--imagenet-1k"
    write(repository / "refs/main", "abc")
    for commit in "abc", "def":
        write(repository / f"snapshots/{commit}/README.md", "ImageNet")
    with pytest.raises(DatasetError, match=r"were not downloaded\. Finish the download\.$"):
        build(repository, data_dir)
