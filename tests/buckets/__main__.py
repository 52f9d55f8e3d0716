"""Runs the tests of buckets and mounts in namespaces of their own. Arguments go to pytest."""

import sys
from pathlib import Path

import pytest

from tests.buckets import servers

servers.isolate()
here = Path(__file__).parent
sys.exit(pytest.main(["-c", str(here / "pytest.ini"), *sys.argv[1:]]))
