"""Prepares an original once for all its variants, which hash order scatters over the shards."""

import hashlib
import pickle
import threading
from pathlib import Path

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.images.prepare import Prepared, Treatment, prepare

_LOCKS = [threading.Lock() for _ in range(256)]


def prepared(blob: Blob, treatment: Treatment, scratch: Path) -> Prepared:
    key = hashlib.sha256(repr((blob.where, blob.stamp(), treatment)).encode())
    path = scratch / f"{key.hexdigest()}.original"
    with _LOCKS[key.digest()[0]]:
        if not path.exists():
            try:
                content = pickle.dumps(prepare(blob.read(limits.IMAGE_BYTES), treatment))
            except BadFile as error:
                content = pickle.dumps(error)
            with storage.whole_file(path) as temporary:
                temporary.write_bytes(content)
    outcome: Prepared | BadFile = pickle.loads(path.read_bytes())
    if isinstance(outcome, BadFile):
        raise outcome
    return outcome
