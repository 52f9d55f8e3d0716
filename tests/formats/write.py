"""Has the release that it can import store three small datasets, for later releases to open.

From the checkout of a release: PYTHONPATH=. python THIS_FILE OUT
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DUMMY = Path(__file__).resolve().parents[2] / "dummy_data"
# By builder: the command, its source within `lay_out`'s folder, and its flags.
COMMANDS = {
    "imagenet_ilsvrc": ("build", "download", "--config=bboxes --resize=16 --max-per-class=3"),
    "class_folders": (
        "folders",
        "classes",
        "--name=shapes --resize=16 --test-fraction=0 --file-format=array_record",
    ),
    "labelled_boxes": ("boxes", "boxes", "--name=shapes --resize=16 --train-fraction=0.5"),
}


def lay_out(folder):
    tree = shutil.copytree(DUMMY / "ILSVRC", folder / "download/ILSVRC")
    for wnid in "n90000002", "n90000004":
        shutil.copytree(tree / "Data/CLS-LOC/train" / wnid, folder / "classes" / wnid)
    (folder / "boxes").mkdir()
    for boxes in tree.glob("Annotations/CLS-LOC/train/n9000000[24]/*.xml"):
        shutil.copy(boxes, folder / "boxes")
        shutil.copy(next(tree.glob(f"Data/CLS-LOC/train/*/{boxes.stem}.JPEG")), folder / "boxes")
    return folder


def arguments(builder, sources, data_dir):
    command, source, flags = COMMANDS[builder]
    return [command, str(sources / source), *flags.split(), "--data-dir", str(data_dir)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sources = lay_out(Path(temporary))
        for builder in COMMANDS:
            words = arguments(builder, sources, sys.argv[1])
            subprocess.run([sys.executable, "-m", "imagenet_ilsvrc_tfds", *words], check=True)
