"""Puts a build to sleep at each of its steps in turn, while one on "another host" takes over.

    python -m tests.engine.sleepers SOURCE FOLDER HOW WAKE

Both builds are real processes. They are forked from this one, so that the package is imported once.
HOW is `rename`, `file by file` or `workers`. The sleeper wakes at the first event of its successor
that matches WAKE, or else after that has ended. This prints the number of steps that were tried.
"""

import itertools
import os
import re
import shutil
import signal
import sys
from pathlib import Path

from imagenet_ilsvrc_tfds.cli.main import main
from imagenet_ilsvrc_tfds.parallel import processes
from imagenet_ilsvrc_tfds.storage import lease, mounts

source, folder, how, wake = sys.argv[1:]
data_dir = Path(folder, "data")
if how == "file by file":
    mounts.renames_folder = lambda folder: False
lease._POLL_SECONDS = 0.01


def start(host, flags, stop_at=None, count=1):
    """The process, and its workers, stop just before the `count`-th event that matches."""
    if pid := os.fork():
        return pid
    os.setsid()
    log = os.open(f"{folder}/{host}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    lease._machine = lambda: host
    if how == "workers" and host == "sleeper":
        processes.WORTH_SECONDS = 0
    matches, fsync = itertools.count(1), os.fsync

    def watch(event, details):
        text = " ".join(map(str, [event, *details[:2]]))
        if stop_at and re.search(stop_at, text) and next(matches) == count:
            print("Asleep at", text, flush=True)
            os.killpg(0, signal.SIGSTOP)

    sys.addaudithook(lambda e, details: e.startswith(("open", "os.")) and watch(e, details))
    os.fsync = lambda descriptor: (watch("fsync", [data_dir]), fsync(descriptor))
    status = 70
    try:
        where = "--name", "mine", "--data-dir", str(data_dir), "--overwrite", "--workers", "2"
        status = main(["build", source, *where, "--test-size", "0", *flags.split()])
    finally:
        os._exit(status)


def wait(pid):
    """The exit status, or None if it has stopped."""
    _, status = os.waitpid(pid, os.WUNTRACED)
    return None if os.WIFSTOPPED(status) else os.waitstatus_to_exitcode(status)


def finish(pid):
    os.killpg(pid, signal.SIGCONT)
    return wait(pid)


def files():
    return {str(path): path.read_bytes() for path in data_dir.rglob("*") if path.is_file()}


# The three have files of the same names, and of other names, with other labels in them.
OLD, SLEEPER, SUCCESSOR = (
    "--num-shards 2 --seed 1",
    "--num-shards 1",
    "--num-shards 2 --label-order wnid",
)
STEP = r"^(open \S*/data/\S* w|(os\.(rename|remove|mkdir|rmdir)|fsync) \S*/data)"
if how == "workers":  # The driver hands out a task, so a worker is in the middle of another.
    STEP, SLEEPER = r"^open \S*/imagenet-ilsvrc-\w+/[0-9a-f]{32} ", "--num-shards 2"

assert wait(start("successor", SUCCESSOR)) == 0
expected = files()
assert wait(start("old", OLD)) == 0
shutil.move(data_dir, old := Path(folder, "old"))

for step in itertools.count(1):
    shutil.rmtree(data_dir, ignore_errors=True)
    shutil.copytree(old, data_dir)
    sleeper = start("sleeper", SLEEPER, STEP, step)
    if wait(sleeper) is not None:
        break
    for claim in data_dir.rglob("claims/*"):
        os.utime(claim, (0, 0))  # Its lease has lapsed.
    # One that has yet to get the lease would wait a minute for the paused successor's to lapse.
    has_lease = any(data_dir.rglob("attempt-*"))
    successor = start("successor", SUCCESSOR, wake if has_lease else "never")
    status = wait(successor)
    woken = finish(sleeper)
    status = finish(successor) if status is None else status
    logs = "\n".join(Path(folder, f"{host}.log").read_text() for host in ("sleeper", "successor"))
    assert status == 0 and woken in (0, 1), f"Step {step}:\n{logs}"
    found = files()
    differing = [
        name for name in found.keys() | expected.keys() if found.get(name) != expected.get(name)
    ]
    assert not differing, f"Step {step}: {differing}\n{logs}"
print(step - 1)
