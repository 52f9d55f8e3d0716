"""`unpack` beside `tar` and the shell loop with which people unpack the 2012 tars by hand."""

import os
import subprocess
from pathlib import Path

from benchmarks.contenders import Job

# The usual script then moves each validation image with a `mv` of its own. Here `sort.txt` lets
# one `mv` serve a whole class, which is the faster way.
_SCRIPT = """
mkdir train val
cd train
tar -xf "$1/ILSVRC2012_img_train.tar"
for tar in *.tar; do
    mkdir "${tar%.tar}"
    tar -xf "$tar" -C "${tar%.tar}"
    rm "$tar"
done
cd ../val
tar -xf "$1/ILSVRC2012_img_val.tar"
while read -r wnid images; do
    mkdir "$wnid"
    mv $images "$wnid"
done < ../sort.txt
"""


def ours(source: Path, out: Path) -> Job:
    from imagenet_ilsvrc_tfds import unpack

    return lambda: sum(unpack(source, out / "tree").values())


def shell_loop(source: Path, out: Path) -> Job:
    """It checks nothing, and writes none of the trainers' lists."""
    from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

    listing = ["tar", "-tf", source / "ILSVRC2012_img_val.tar"]
    by_class: dict[str, list[str]] = {}
    for name in subprocess.check_output(listing, text=True).split():
        wnid = facts.official_validation_wnids()[facts.validation_number(name) - 1]
        by_class.setdefault(wnid, []).append(name)
    lines = [f"{wnid} {' '.join(names)}\n" for wnid, names in by_class.items()]
    (out / "sort.txt").write_text("".join(lines))

    def job() -> int:
        subprocess.run(["sh", "-ec", _SCRIPT, "sh", source.resolve()], cwd=out, check=True)
        return sum(len(os.listdir(folder)) for folder in out.glob("*/n*"))

    return job
