"""Installs this checkout, with every dependency but TensorFlow, for the Python that runs this."""

import subprocess
import sys
import tomllib
from pathlib import Path

checkout = Path(__file__).resolve().parent.parent
project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
wanted = [line for line in project["dependencies"] if not line.startswith("tensorflow>")]
for arguments in wanted, ["--no-deps", str(checkout)]:
    subprocess.run([sys.executable, "-m", "pip", "install", *arguments], check=True)
