"""Which images an earlier attempt has finished. It lies beside the unfinished tree.

plan        the digest of the tree. The rest holds only for that tree
done/<id>   gzip of pairs of int64: an image's row in the tree, and its size
"""

import gzip
import uuid
from collections.abc import Mapping

import numpy as np

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.engine.entries import Texts
from imagenet_ilsvrc_tfds.files.listings import read_gzipped
from imagenet_ilsvrc_tfds.storage.attempts import Attempt

PATHS = r"plan|done/[0-9a-f]{32}"


def record(attempt: Attempt, sizes_by_row: Mapping[int, int]) -> None:
    pairs = np.array(list(sizes_by_row.items()), "<i8")
    path = f"{attempt.folder}/done/{uuid.uuid4().hex}"
    storage.store(path).write(path, gzip.compress(pairs.tobytes(), 1))


def resume(attempt: Attempt, digest: str, paths: Texts) -> dict[int, int]:
    """Returns the sizes of the images that are finished, by row, and deletes all other content.

    After a loss of power an image may be recorded and yet be short, so its size is compared.
    """
    store, plan = storage.store(attempt.folder), f"{attempt.folder}/plan"
    records = [f"{attempt.folder}/done/{name}" for name in store.files(f"{attempt.folder}/done")]
    if not storage.stat(plan) or storage.read_bytes(plan) != digest.encode():
        store.remove(records)
        records = []

    finished, unfinished = {}, store.walk(attempt.content)
    for path in records:
        for row, size in np.frombuffer(read_gzipped(path), "<i8").reshape(-1, 2).tolist():
            name = paths[row].decode()
            if unfinished.get(name) == size:
                finished[row] = unfinished.pop(name)
    store.remove(f"{attempt.content}/{name}" for name in unfinished)
    store.tidy(attempt.content)
    store.write(plan, digest.encode(), durable=True)
    return finished
