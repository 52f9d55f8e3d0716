"""Starts `imagenet-ilsvrc`.

It lies outside the package, whose import takes a while, so that Ctrl-C is answered during that.
"""

import os
import signal


def main() -> int:
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        # An exception would not do: some libraries turn one in their import into another.
        signal.signal(signal.SIGINT, _leave)
    from imagenet_ilsvrc_tfds.cli import main as cli

    signal.signal(signal.SIGINT, usual)
    return cli.main()


def _leave(*_: object) -> None:
    os.write(2, b"Interrupted.\n")
    os._exit(128 + signal.SIGINT)
