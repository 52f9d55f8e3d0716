"""The entry point.

Exit status: 0 done, 1 bad input or failure, 2 usage, and 128 plus the number of a signal.
"""

import argparse
import contextlib
import importlib.metadata
import io
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from imagenet_ilsvrc_tfds.cli import building, checking, listing, unpacking, using
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, collected_warnings, explained

_STOPS = {signal.SIGINT: "Interrupted.", signal.SIGTERM: "Terminated.", signal.SIGHUP: "Hung up."}
_SECONDS_TO_STOP = 8


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="imagenet-ilsvrc",
        usage="%(prog)s COMMAND ...\n\nexample:\n  %(prog)s build ~/imagenet --config standard",
        description="ImageNet, or your own images, as a TFDS dataset. Each command has --help.",
    )
    version = importlib.metadata.version("imagenet-ilsvrc-tfds")
    top.add_argument("--version", action="version", version=version)
    commands = top.add_subparsers(required=True, metavar="COMMAND", prog=top.prog)
    for module in (checking, building, listing, unpacking, using):
        module.add_commands(commands)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names need not fit the locale's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _logging_to_stderr(), _stopping_on_signals():
            try:
                return _run(parser().parse_args(argv))
            finally:
                sys.stdout.flush()
    except KeyboardInterrupt as error:
        number = error.args[0] if error.args else signal.SIGINT
        with contextlib.suppress(OSError):  # After SIGHUP the terminal is gone.
            print(_STOPS[number], *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
        return 128 + int(number)
    except OSError as error:  # The output could not be written. Python would try again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print(f"error: cannot write the output: {error.strerror}.", file=sys.stderr)
        return 1


def _run(args: argparse.Namespace) -> int:
    try:
        with collected_warnings() as args.warnings:
            return int(args.run(args))
    except (DatasetError, OSError) as error:
        if isinstance(error, BrokenPipeError) and not error.filename:
            raise
        print(f"error: {explained(error)}", file=sys.stderr)
        if getattr(args, "json", False):
            found = getattr(error, "found", None) or {}
            warnings = {"warnings": args.warnings} if args.warnings else {}
            result = {"ok": False, "error": explained(error), **found, **warnings}
            print(json.dumps(result, indent=2))
        return 2 if isinstance(error, OptionError) else 1


@contextlib.contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Each acts as Ctrl-C. Work is safe at any moment, so a dead server cannot delay the end."""

    def leave(number: signal.Signals) -> None:
        with contextlib.suppress(OSError):
            os.write(2, f"{_STOPS[number]} Clearing up took too long, and was left.\n".encode())
        os._exit(128 + number)

    first = threading.Lock()

    def stop(number: int, _: object) -> None:
        if not first.acquire(blocking=False):  # A second would interrupt the clearing up.
            return
        timer = threading.Timer(_SECONDS_TO_STOP, leave, [number])
        timer.daemon = True
        timer.start()
        stack.callback(timer.cancel)
        raise KeyboardInterrupt(number)

    with contextlib.ExitStack() as stack:
        for number in _STOPS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) != signal.SIG_IGN:  # As `nohup` asks.
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield


@contextlib.contextmanager
def _logging_to_stderr() -> Iterator[None]:
    log = logging.getLogger("imagenet_ilsvrc_tfds")
    handler, level = logging.StreamHandler(), log.level
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
