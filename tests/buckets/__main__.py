"""Runs the tests of buckets and mounts in namespaces of their own. Arguments go to pytest."""

import signal
import sys
from pathlib import Path

import pytest

from tests.buckets import servers

servers.isolate()
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
here = Path(__file__).parent
sys.exit(pytest.main(["-c", str(here / "pytest.ini"), *sys.argv[1:]]))
