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
layout = staging.Layout(("content/.*",), "dataset_info.json", True)
with staging.staged(sys.argv[1], layout) as work:
    work.check_can_publish()
    storage.write(work.attempt.content + "/shard-0", b"theirs")
    storage.write(work.attempt.content + "/dataset_info.json", b"theirs")
    print(flush=True)
    input()
    work.publish({"shard-0": 6, "dataset_info.json": 6}, lambda: None)
"""


def layout(resumable=True):
    return staging.Layout(("content/.*",), INFO, resumable)


def recover(target):
    staging.recover(target, layout())


@contextlib.contextmanager
def staged(target, resumable):
    with staging.staged(target, layout(resumable)) as work:
        work.check_can_publish()
        yield work.attempt.content
        work.publish(storage.store(target).walk(work.attempt.content), lambda: None)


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
