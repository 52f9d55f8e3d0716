"""Writes the package's classes.tsv and blacklist.txt from a devkit of 2014 or later.

python scripts/derive_facts.py DEVKIT imagenet_ilsvrc_tfds/sources/ilsvrc
"""

import argparse
from pathlib import Path

import scipy.io


def derive(devkit: Path, out: Path) -> None:
    notice = (devkit / "COPYING").read_text().strip()

    def write(name: str, about: str, rows: list[str]) -> None:
        credit = "Facts from the ILSVRC devkit, by the ImageNet project. Its licence follows."
        head = [f"# {line}".rstrip() for line in (about, credit, "", *notice.splitlines())]
        (out / name).write_text("\n".join([*head, *rows, ""]))

    classes = scipy.io.loadmat(devkit / "data/meta_clsloc.mat", squeeze_me=True)["synsets"]
    write(
        "classes.tsv",
        "Each class's WNID, devkit id, number of training images and readable name.",
        [f"{row['WNID']}\t{row[0]}\t{row['num_train_images']}\t{row[2]}" for row in classes],
    )
    (blacklist,) = devkit.glob("data/*_clsloc_validation_blacklist.txt")
    numbers = sorted(map(int, blacklist.read_text().split()))
    write("blacklist.txt", "The validation images that are ambiguous.", list(map(str, numbers)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devkit", type=Path, help="the folder with COPYING and data/")
    parser.add_argument("out", type=Path)
    derive(**vars(parser.parse_args()))
