"""`verify --content`."""

import json
import shutil

import pytest

from imagenet_ilsvrc_tfds import alias, verify
from tests.support import TRAIN, VAL, build, build_folders, plain, validation_name, write
from tests.support.repacking import WNIDS
from tests.support.scenes import scene, stand_in

TENCH, GOLDFISH = WNIDS[:2]


def tree(folder, shown):
    """A download in which each of four classes shows the photograph of one of `shown`."""
    for wnid, other in zip(WNIDS, shown, strict=False):
        write(folder / TRAIN / wnid / f"{wnid}_1.JPEG", stand_in(other))
        write(folder / TRAIN / wnid / f"{wnid}_2.JPEG", scene(0))
    write(folder / VAL / validation_name(1), stand_in(WNIDS[7]))  # ImageNet has such twins.
    return folder


@pytest.mark.parametrize("options", [{"label_order": "wnid"}, {"test_size": 4}])
def test_a_sound_dataset_is_confirmed(cli, tmp_path, data_dir, options):
    builder = build(tree(tmp_path / "source", WNIDS[:4]), data_dir, blacklist=False, **options)
    printed = cli("verify", builder.data_dir, "--content").out
    assert "4 classes confirmed by their pictures, none contradicted" in printed


def test_swapped_classes_are_named_in_a_dataset_and_in_its_alias(cli, tmp_path, data_dir):
    builder = build(tree(tmp_path / "source", [GOLDFISH, TENCH, *WNIDS[2:4]]), data_dir, "standard")
    alias(builder)
    assert verify(builder) == []
    assert verify(builder, content=True) == [
        f"{GOLDFISH} (goldfish) holds the photograph of {TENCH} (tench): {GOLDFISH}_1.JPEG",
        f"{TENCH} (tench) holds the photograph of {GOLDFISH} (goldfish): {TENCH}_1.JPEG",
    ]
    command = "verify", "imagenet2012", "--data-dir", data_dir, "--content"
    assert "(goldfish) holds the photograph of n01440764" in cli(*command, status=1).err
    found = json.loads(cli(*command, "--json", status=1).out)
    assert (found["ok"], found["content"]["confirmed"]) == (False, WNIDS[2:4])


def test_two_swapped_folders_of_real_photographs_are_found_at_160_pixels(
    shared, tmp_path, data_dir
):
    paths = sorted((shared / "data/photos/assorted").glob("n*.JPEG"))
    folders = [path.stem for path in paths]
    folders[3], folders[50] = folders[50], folders[3]
    for path, name in zip(paths, folders, strict=True):
        shutil.copy(path, write(tmp_path / "source" / name / "a.jpg", b""))
    faults = verify(build_folders(tmp_path / "source", data_dir, resize=160), content=True)
    assert sorted(fault[:9] for fault in faults) == [paths[3].name[:9], paths[50].name[:9]]


def test_no_find_is_no_fault_but_other_classes_are_refused(cli, built, tmp_path, data_dir):
    assert "unconfirmed" in cli("verify", built.data_dir, "--content").out
    write(tmp_path / "pets/cat/a.jpg", plain("red"))
    pets = build_folders(tmp_path / "pets", data_dir)
    assert "classes that are WNIDs" in cli("verify", pets.data_dir, "--content", status=1).err
