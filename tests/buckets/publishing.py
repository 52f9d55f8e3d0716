"""Publishing a folder on any store, from this process or another."""

import contextlib
import os
import subprocess
import sys

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.storage import staging

INFO = "dataset_info.json"
OLD = {INFO: b"old", "shard-0": b"old 0", "shard-9": b"old 9"}
NEW = {INFO: b"new", "shard-0": b"new 0", "more/shard-1": b"new 1"}
HOLD = """
import sys
from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.storage import staging
with staging.staged(sys.argv[1], resumable=True) as work:
    work.check_can_publish()
    storage.write(work.content + "/shard-0", b"theirs")
    print(flush=True)
    input()
    work.publish(lambda: None)
"""


@contextlib.contextmanager
def staged(target, resumable):
    with staging.staged(target, resumable=resumable) as work:
        work.check_can_publish()
        yield work.content
        work.publish(lambda: None)


def fill(content, files):
    for name, data in files.items():
        storage.write(f"{content}/{name}", data)


def publish(target, files, resumable=True):
    with staged(target, resumable=resumable) as content:
        fill(content, files)


def python(code, *arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        env=os.environ | {"IMAGENET_ILSVRC_WORKER": "1"} | environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
