"""Runs the command under an audit hook.

    python -m tests.watched ACTION PATTERN COUNT ARGUMENT...

At the COUNT-th event that matches PATTERN the process sends itself the signal ACTION. That stops
a real process at an exact step. A command that imports TensorFlow fails.
"""

import itertools
import os
import re
import signal
import sys

from imagenet_ilsvrc_tfds.cli.main import main

action, pattern, count, *arguments = sys.argv[1:]
matches = itertools.count(1)


def watch(event, details):
    if event.startswith(("open", "os.", "shutil.", "socket.", "import")):
        text = " ".join(map(str, [event, *details[:2]]))
        if re.search(pattern, text) and next(matches) == int(count):
            print(f"{action} at {text}", file=sys.stderr, flush=True)
            os.kill(os.getpid(), getattr(signal, action))


sys.addaudithook(watch)
status = main(arguments)
assert "tensorflow" not in sys.modules
sys.exit(status)
