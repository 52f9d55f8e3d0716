"""The counts and sums of a shard that another writer has made."""

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.catalog import NEGATIVE
from imagenet_ilsvrc_tfds.engine.record import Tally
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example
from imagenet_ilsvrc_tfds.records.manifest import Summary
from imagenet_ilsvrc_tfds.stats import sums


def read_back(
    file_format: str, with_means: bool, task: tuple[str, str], tick: parallel.Tick
) -> tuple[Summary, Tally]:
    """`task` is the shard's split and its path."""
    (split, path), tally = task, Tally()

    def visit(record: bytes) -> None:
        features = example.decode(record)
        if "objects/label" in features:
            tally.labels.update(features["objects/label"] or [NEGATIVE])
        else:
            tally.labels.update(features.get("label", []))
        if with_means and split == "train":
            tally.totals.add_image(sums.image_sums(features["image"][0]))

    summary = FILE_FORMATS[file_format].summarise(path, visit)
    tick(1)
    return summary, tally
