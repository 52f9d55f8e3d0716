"""Lays photographs out as the sources that the benchmark reads."""

import io
import itertools
import os
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

Photos = list[bytes]
_LINKS_PER_FILE = 50_000  # ext4 allows 65,000.


def _jpeg(image: Image.Image, size: tuple[int, int]) -> bytes:
    out = io.BytesIO()
    image.convert("RGB").resize(size).save(out, "JPEG", quality=90)
    return out.getvalue()


def _at_size(photos: Photos, size: tuple[int, int]) -> Photos:
    return [_jpeg(Image.open(io.BytesIO(photo)), size) for photo in photos]


def _train_classes() -> Iterator[str]:
    """The classes in turn, each until it has its real size. A build refuses other full copies."""
    sizes = {wnid: facts.classes()[wnid].train_images for wnid in facts.official_wnids()}
    for turn in range(max(sizes.values())):
        yield from (wnid for wnid, size in sizes.items() if turn < size)


def _names(train: int, validation: int) -> Iterator[str]:
    for number, wnid in enumerate(itertools.islice(_train_classes(), train)):
        yield f"train/{wnid}/{wnid}_{number}.JPEG"
    for number in range(1, validation + 1):
        yield f"val/ILSVRC2012_val_{number:08d}.JPEG"


def _tree(out: Path, photos: Photos, train: int, validation: int, *, link: bool = False) -> None:
    first: dict[tuple[int, int], Path] = {}
    for index, name in enumerate(_names(train, validation)):
        path = out / "ILSVRC/Data/CLS-LOC" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        twin = first.setdefault((index % len(photos), index // _LINKS_PER_FILE), path)
        if link and twin != path:
            os.link(twin, path)
        else:
            path.write_bytes(photos[index % len(photos)])


def _tars(out: Path, photos: Photos) -> None:
    def pack(file: io.IOBase, members: Iterator[tuple[str, bytes]]) -> None:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name, content in members:
                info = tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))

    def class_tar(wnid: str) -> tuple[str, bytes]:
        pack(inner := io.BytesIO(), ((f"{wnid}_{n}.JPEG", next(supply)) for n in range(30)))
        return f"{wnid}.tar", inner.getvalue()

    supply = itertools.cycle(photos)
    with (out / "ILSVRC2012_img_train.tar").open("wb") as file:
        pack(file, map(class_tar, facts.official_wnids()))
    with (out / "ILSVRC2012_img_val.tar").open("wb") as file:
        pack(file, ((Path(name).name, next(supply)) for name in _names(0, 2000)))


def _parquet(out: Path, photos: Photos) -> None:
    """As Hugging Face has them. The photographs repeat, so a dictionary must not fold them."""
    import pyarrow
    import pyarrow.parquet

    label = {wnid: index for index, wnid in enumerate(facts.official_wnids())}
    classes = iter(facts.official_validation_wnids())
    rows: dict[str, list[dict[str, object]]] = {"train": [], "validation": []}
    for name, photo in zip(_names(30_000, 2000), itertools.cycle(photos)):
        path, in_train = Path(name), name.startswith("train")
        wnid = path.parent.name if in_train else next(classes)
        image = {"bytes": photo, "path": f"{path.stem}_{wnid}.JPEG"}
        rows["train" if in_train else "validation"].append({"image": image, "label": label[wnid]})
    for split, count in ("train", 8), ("validation", 1):
        for index in range(count):
            path = out / f"{split}-{index:05d}-of-{count:05d}.parquet"
            table = pyarrow.Table.from_pylist(rows[split][index::count])
            pyarrow.parquet.write_table(table, path, row_group_size=870, use_dictionary=False)


def _gestures(out: Path, photos: Photos) -> None:
    """12 classes of 10 photographs, at a phone's 12 megapixels."""
    large = itertools.cycle(_at_size(photos[:10], (4000, 3000)))
    for gesture, number in itertools.product(range(12), range(10)):
        (out / str(gesture)).mkdir(exist_ok=True)
        (out / f"{gesture}/{number}.jpg").write_bytes(next(large))


MAKERS: dict[str, Callable[[Path, Photos], None]] = {
    "tree": lambda out, photos: _tree(out, photos, 30_000, 2000),
    "few": lambda out, photos: _tree(out, photos, 3000, 0),
    "tars": _tars,
    "parquet": _parquet,
    "full": lambda out, p: _tree(out, _at_size(p, (16, 16)), 1_281_167, 50_000, link=True),
    "tiny": lambda out, p: _tree(out, _at_size(p, (16, 16)), 100_000, 0, link=True),
    "gestures": _gestures,
}
