"""The names of a dataset's files. docs/format.md says what each holds."""

import re

from imagenet_ilsvrc_tfds import storage

INFO = "dataset_info.json"  # Nothing loads without it.
FEATURES = "features.json"
METADATA = "metadata.json"
MANIFEST = "manifest.json"
MEANS = "imagenet_mean.json"
ALWAYS_THERE = frozenset({INFO, FEATURES, METADATA, MANIFEST})

SHARD_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_SHARD = r"\w+-[\w-]+\.(tfrecord|array_record)-\d{5,}-of-\d{5,}"
_SMALL_FILES = [*map(re.escape, sorted([*ALWAYS_THERE, MEANS])), r"[\w.-]+\.labels\.txt"]
ANY_FILE = "|".join([_SHARD, storage.PARTIAL_NAME, *_SMALL_FILES])

is_shard = re.compile(_SHARD).fullmatch
is_dataset_file = re.compile(ANY_FILE).fullmatch


def shard(builder: str, split: str, file_format: str, index: int, count: int) -> str:
    position = f"{index:05d}-of-{count:05d}"
    return SHARD_TEMPLATE.format(
        DATASET=builder, SPLIT=split, FILEFORMAT=file_format, SHARD_X_OF_Y=position
    )
