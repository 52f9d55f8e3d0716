"""Virtual environments outside the checkout, and programs run in them."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
READERS = Path(__file__).with_name("readers")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "imagenet-ilsvrc-tfds"


def run(*command: object) -> str:
    """The command's output. It runs in an empty folder, where it cannot import the checkout."""
    words = [str(word) for word in command]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(words, cwd=empty, env=variables, capture_output=True, text=True)
    if done.returncode:
        output = f"{done.stdout[-4000:]}{done.stderr[-4000:]}"
        pytest.fail(f"{' '.join(words)} ended with {done.returncode}:\n{output}", pytrace=False)
    return done.stdout


@dataclasses.dataclass(frozen=True)
class Environment:
    root: Path

    @classmethod
    def create(cls, root: Path, *requirements: object, python: str = sys.executable):
        run(python, "-m", "venv", "--clear", root)
        environment = cls(root)
        environment.run("pip", "install", "--no-compile", *requirements)
        return environment

    @classmethod
    def cached(cls, name: str, *requirements: str):
        """Made once. Delete its folder to test newer releases."""
        root = CACHE / "clients" / name
        stamp, wanted = root / "installed.txt", "\n".join(requirements)
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"\nInstalling {', '.join(requirements)} in {root}")
            cls.create(root, *requirements)
            stamp.write_text(wanted)
        return cls(root)

    @classmethod
    def with_package(cls):
        """The checkout and timm. ILSVRC_TORCH_ENV may name an environment that has both."""
        if named := os.environ.get("ILSVRC_TORCH_ENV"):
            return cls(Path(named).absolute())
        return cls.cached("pytorch", "timm", f"--editable={CHECKOUT}")

    def run(self, program: str, *arguments: object) -> str:
        return run(self.root / "bin" / program, *arguments)

    def read(self, reader: str, *arguments: object) -> Any:
        """What a script in readers/ prints as JSON on its last line."""
        output = self.run("python", READERS / f"{reader}.py", *arguments)
        return json.loads(output.splitlines()[-1])

    def versions(self) -> dict[str, str]:
        listed = json.loads(self.run("pip", "list", "--format=json"))
        versions = {row["name"].lower().replace("_", "-"): row["version"] for row in listed}
        return versions | {"python": self.run("python", "--version").split()[1]}

    def print_passed(self, what: str, *packages: str) -> None:
        versions = self.versions()
        named = ", ".join(f"{name} {versions[name]}" for name in ("python", *packages))
        print(f"\nPassed: {what} ({named})")
