"""The work folder beside a target. Each holder of the lease works in a folder of its own there.

    <target>.unfinished/
      claims/               who is at work (lease.py)
      attempt-3fa9c1d27b04/
        .imagenet-ilsvrc    patterns for the files that this attempt writes
        content/            what will be <target>
        ...                 whatever else its owner keeps for a resume

A new holder takes the earlier attempt's files into its own folder. If the earlier process or one of
its workers was only asleep, it writes on into a folder that nobody reads.
"""

import dataclasses
import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError, listing
from imagenet_ilsvrc_tfds.storage import lease, paths

SUFFIX = ".unfinished"
CONTENT, TRIAL = "content", "trial"
_MARK = ".imagenet-ilsvrc"
_ALWAYS_OURS = (re.escape(_MARK), rf"{TRIAL}/[ab]", rf"(.*/)?{paths.PARTIAL_NAME}")
_is_attempt = re.compile(r"attempt-[0-9a-f]{12}").fullmatch


@dataclasses.dataclass(frozen=True)
class Attempt:
    folder: str

    @property
    def name(self) -> str:
        return self.folder.rpartition("/")[2]

    @property
    def content(self) -> str:
        return f"{self.folder}/{CONTENT}"

    @property
    def scratch(self) -> Path:
        """A folder of the machine that asks, for files on their way to a bucket."""
        name = hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]
        return Path(tempfile.gettempdir(), f"imagenet-ilsvrc-{os.getuid()}-{name}")

    def mark(self, patterns: Sequence[str]) -> None:
        """Records which files this attempt writes, as regular expressions for their paths."""
        text = json.dumps(list(patterns))
        paths.store(self.folder).write(f"{self.folder}/{_MARK}", text.encode())

    def is_marked(self) -> bool:
        """False once another holder has taken its files."""
        return paths.stat(f"{self.folder}/{_MARK}") is not None

    def patterns(self) -> list[str]:
        try:
            patterns = list(json.loads(paths.read_bytes(f"{self.folder}/{_MARK}")))
            re.compile("|".join(patterns))
        except (FileNotFoundError, re.error, *MALFORMED):
            return []
        return patterns

    def files(self, patterns: Sequence[str]) -> tuple[dict[str, int], list[str]]:
        """The sizes of the files that fit these patterns or its own, and the others' names."""
        is_ours = re.compile("|".join([*_ALWAYS_OURS, *patterns, *self.patterns()])).fullmatch
        ours, foreign = {}, []
        for name, size in paths.store(self.folder).walk(self.folder).items():
            if is_ours(name):
                ours[name] = size
            elif not paths.is_litter(name):
                foreign.append(name)
        return ours, foreign

    def clear(self, patterns: Sequence[str]) -> None:
        """Deletes all that is ours, but for the mark."""
        ours, _ = self.files(patterns)
        paths.store(self.folder).remove(f"{self.folder}/{n}" for n in ours if n != _MARK)

    def discard(self, patterns: Sequence[str]) -> None:
        """The mark goes last, since it says which files may be deleted."""
        store = paths.store(self.folder)
        self.clear(patterns)
        store.remove([f"{self.folder}/{_MARK}"])
        store.tidy(self.folder)
        shutil.rmtree(self.scratch, ignore_errors=True)


def work_folder(target: str) -> str:
    return followed(target) + SUFFIX


def followed(target: str) -> str:
    """A link is followed, so that the work is done on the disk that it leads to."""
    return os.path.realpath(target) if os.path.islink(target) else target


def new(work: str) -> Attempt:
    return Attempt(f"{work}/attempt-{uuid.uuid4().hex[:12]}")


def within(work: str) -> list[Attempt]:
    names = paths.store(work).folders(work)
    return [Attempt(f"{work}/{name}") for name in names if _is_attempt(name)]


def unfinished(target: str) -> Attempt | None:
    """The attempt at this target that is running, or was stopped."""
    return next((a for a in within(work_folder(target)) if a.is_marked()), None)


def require_ours(work: str, patterns: Sequence[str]) -> None:
    """Raises if the work folder holds a file that we did not write."""
    store = paths.store(work)
    foreign = list(store.files(work))
    for name in store.folders(work):
        if _is_attempt(name):
            _, others = Attempt(f"{work}/{name}").files(patterns)
        else:
            others = [] if name == lease.FOLDER else list(store.walk(f"{work}/{name}"))
        foreign += [f"{name}/{other}" for other in others]
    if foreign := sorted(name for name in foreign if not paths.is_litter(name)):
        raise DatasetError(
            f"{work} is in the way, and we delete nothing that we did not write:\n"
            f"{listing(foreign, 5)}\nMove those files away, or choose another folder."
        )
