"""dummy_data laid out as each of ILSVRC's own downloads."""

import gzip
import io
import zipfile

import numpy as np
import scipy.io

from tests.support import (
    BLACKLIST,
    BOXES,
    DEVKIT_ORDER,
    DUMMY,
    TRAIN,
    TRUTH,
    VAL,
    files,
    tar,
    validation_name,
    write,
)

# A layout is a function from the tree's files, by path, to its own.
TREE = {f"ILSVRC/{path}": content for path, content in files(DUMMY / "ILSVRC").items()}
CLASS_OF = {n: DEVKIT_ORDER[int(id_) - 1] for n, id_ in enumerate(TREE[TRUTH].split(), 1)}


def below(tree, folder, prefix=""):
    inside = (path for path in tree if path.startswith(f"{folder}/"))
    return {prefix + path.removeprefix(f"{folder}/"): tree[path] for path in inside}


def without(tree, *folders):
    return {path: content for path, content in tree.items() if not path.startswith(folders)}


def zipped(tree, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for path, content in tree.items():
            archive.writestr(path, content)
    return out.getvalue()


def packed_devkit(tree):
    return {"ILSVRC2017_devkit.tar.gz": gzip.compress(tar(below(tree, "ILSVRC/devkit", "devkit/")))}


def devkit_of_2014(tree):
    rows = [(id_, wnid, "a shape") for id_, wnid in enumerate(DEVKIT_ORDER, 1)]
    fields = [("ILSVRC2014_ID", "O"), ("WNID", "O"), ("words", "O")]
    table = io.BytesIO()
    scipy.io.savemat(table, {"synsets": np.array(rows, fields)})
    folder = "ILSVRC2014_devkit/data"
    return without(tree, "ILSVRC/devkit") | {
        f"{folder}/meta_clsloc.mat": table.getvalue(),
        f"{folder}/ILSVRC2014_clsloc_validation_ground_truth.txt": tree[TRUTH],
        f"{folder}/ILSVRC2014_clsloc_validation_blacklist.txt": tree[BLACKLIST],
    }


def kaggle(tree):
    rows = [f"{validation_name(n)[:-5]},{wnid} 1 2 3 4 " for n, wnid in reversed(CLASS_OF.items())]
    return without(tree, "ILSVRC/devkit") | {
        "LOC_synset_mapping.txt": "".join(
            f"{wnid} a, b\n" for wnid in sorted(DEVKIT_ORDER)
        ).encode(),
        "LOC_val_solution.csv": "\n".join(["ImageId,PredictionString", *rows, ""]).encode(),
    }


def unpacked_boxes(tree):
    return below(tree, BOXES, "ILSVRC2012_bbox/")


def tars(tree):
    classes = {f"{wnid}.tar": tar(below(tree, f"{TRAIN}/{wnid}")) for wnid in DEVKIT_ORDER}
    return {
        "ILSVRC2012_img_train.tar": tar(classes),
        "ILSVRC2012_img_val.tar": tar(below(tree, VAL)),
        **packed_devkit(tree),
        **unpacked_boxes(tree),
    }


def split_folders(tree):
    images = below(tree, "ILSVRC/Data/CLS-LOC")
    return images | packed_devkit(tree) | unpacked_boxes(tree)


def class_folders(tree):
    def moved(path):
        number = path.removeprefix("val/ILSVRC2012_val_")[:8]
        return path.replace("/", f"/{CLASS_OF[int(number)]}/") if number.isdigit() else path

    return {moved(path): content for path, content in split_folders(tree).items()}


LAYOUTS = {
    "tree": lambda tree: tree,
    "devkit packed beside": lambda tree: without(tree, "ILSVRC/devkit") | packed_devkit(tree),
    "devkit of 2014": devkit_of_2014,
    "Kaggle's tree": lambda tree: kaggle(tree) | packed_devkit(tree),
    "Kaggle's zip": lambda tree: {"archive (1).zip": zipped(kaggle(tree))} | packed_devkit(tree),
    "stored zip": lambda tree: {"imagenet.zip": zipped(tree, zipfile.ZIP_STORED)},
    "2012 tars": tars,
    "split folders": split_folders,
    "class folders": class_folders,
    "tar": lambda tree: {"ILSVRC2017_CLS-LOC.tar": tar(tree)},
    "tar.gz": lambda tree: {"ILSVRC2017_CLS-LOC.tar.gz": gzip.compress(tar(tree))},
}


def lay_out(folder, content):
    for path, data in content.items():
        write(folder / path, data)
    return folder
