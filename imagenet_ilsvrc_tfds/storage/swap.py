"""Putting a finished folder in a target's place, so that a reader finds all of one or fails.

    <target>.before-overwrite/
      <attempt>.json    the old and the new files, with their sizes
      <attempt>/old/    the old target, until the new one is in place and has been checked
      <attempt>/stubs/  unreadable files that stand in the target while it is incomplete

Where a folder's rename is atomic, a swap is two renames. Elsewhere the files move one by one. The
file that marks the folder as whole, such as `dataset_info.json`, then leaves first and comes last.

A swap that was cut short is undone by the next holder of the lease. Every step of a swap is a move
into or out of a folder of its own attempt, which that holder removes. So a process that wakes after
losing its lease can move nothing.
"""

import contextlib
import dataclasses
import json
import logging
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Mapping

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError, listing
from imagenet_ilsvrc_tfds.storage import disk, mounts, paths
from imagenet_ilsvrc_tfds.storage.lease import Lease
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE

log = logging.getLogger(__name__)

SUFFIX = ".before-overwrite"
Sizes = Mapping[str, int]  # Of files, by their paths within a folder.

# It is not text, a TFRecord file, a tar or an image, so every reader fails on it.
_STUB = b"\xff This folder is being published, or that was cut short. Run the command again.\n"


@dataclasses.dataclass(frozen=True)
class Swap:
    target: str
    attempt: str  # The name of the attempt that began it.
    last_file: str
    old: Sizes
    new: Sizes

    @property
    def _folder(self) -> str:
        return f"{self.target}{SUFFIX}/{self.attempt}"

    @property
    def _old_folder(self) -> str:
        return f"{self._folder}/old"

    @property
    def _stub_folder(self) -> str:
        return f"{self._folder}/stubs"

    def carry_out(self, content: str, lease: Lease) -> None:
        """Makes `content` the target. Whether or not this succeeds, `settle` must follow."""
        store, by_rename = paths.store(self.target), mounts.renames_folder(self.target)
        record = {"last_file": self.last_file, "old": self.old, "new": self.new}
        try:
            store.write(f"{self._folder}.json", json.dumps(record).encode(), durable=True)
            store.make_folder(self._folder)
            if by_rename:
                self._prepare_rename(content)
            else:
                self._prepare_exchange(self.old, self._old_folder, self.new)
            lease.renew()  # Whoever takes over from now on finds our folders, and removes them.
        except BaseException:
            with contextlib.suppress(DatasetError, OSError):
                self._forget()
            raise
        if by_rename:
            self._rename(content)
        else:
            self._exchange(self.old, self._old_folder, self.new, content, lease)

    def settle(self, content: str, lease: Lease) -> bool:
        """Keeps a target that is whole, and otherwise brings the old one back.

        Returns whether the target is the new folder. What is found decides:

            no last file, and something has moved    the new files go back into `content`, and
                                                     the old ones into the target
            all the new files, or all the old ones   what was set aside is deleted
            anything else                            nothing is touched
        """
        store = paths.store(self.target)
        aside, present = store.walk(self._old_folder), store.walk(self.target)
        is_whole = self.last_file in present
        is_new = is_whole and not differences(self.new, present)
        has_changed = bool(aside or present.keys() - self.old.keys())
        if self.new and has_changed and not is_whole:
            self._undo(aside, present, content, lease)
        elif is_new or not differences(self.old, present):
            store.remove(f"{self._old_folder}/{name}" for name in aside.keys() & self.old.keys())
        self._forget()
        return is_new

    def _forget(self) -> None:
        """Removes the swap's folder and record, unless some of the old target is still there."""
        store = paths.store(self.target)
        store.remove(f"{self._stub_folder}/{name}" for name in self._stubs())
        store.tidy(self._folder)
        if not store.walk(self._folder):
            store.remove([f"{self._folder}.json"])
            store.remove_if_empty(self.target + SUFFIX)

    def _prepare_rename(self, content: str) -> None:
        for folder, _, _ in os.walk(content):
            disk.sync(folder)
        with contextlib.suppress(OSError):  # There may be no target, and some mounts have no modes.
            shutil.copymode(self.target, content)

    def _rename(self, content: str) -> None:
        if os.path.exists(self.target):
            os.rename(self.target, self._old_folder)
        os.rename(content, self.target)
        disk.sync(os.path.dirname(self.target))

    def _undo(self, aside: Sizes, present: Sizes, content: str, lease: Lease) -> None:
        log.warning("Publishing %s was cut short, so it is put back as it was.", self.target)
        store = paths.store(self.target)
        if aside and mounts.renames_folder(self._old_folder) and not os.path.exists(self.target):
            lease.renew()
            os.rename(self._old_folder, self.target)
            return
        # A bucket moves a file by a copy and a delete, so one may be in both of its places.
        unmoved, arrived = store.walk(content), []
        for name in present.keys() & self.new.keys():
            if name not in self.old or (name in aside and name not in unmoved):
                arrived.append(name)
        self._prepare_exchange(arrived, content, aside)
        lease.renew()
        self._exchange(arrived, content, aside, self._old_folder, lease)

    def _prepare_exchange(self, leaving: Collection[str], to: str, arriving: Sizes) -> None:
        stubs = self._stubs()
        for name in stubs:
            paths.store(to).write(f"{self._stub_folder}/{name}", _STUB)
        paths.make_folders(to, leaving)
        paths.make_folders(self.target, [*arriving, *stubs])

    def _exchange(
        self, leaving: Collection[str], to: str, arriving: Sizes, origin: str, lease: Lease
    ) -> None:
        """Moves the target's `leaving` files into `to`, and the `arriving` ones from `origin`."""
        store, last, stubs = paths.store(self.target), {self.last_file}, self._stubs()
        _move(last.intersection(leaving), self.target, to, lease)
        _move(stubs, self._stub_folder, self.target, lease)
        _move(set(leaving) - last, self.target, to, lease)
        _move(arriving.keys() - last, origin, self.target, lease)
        moved = {name: size for name, size in arriving.items() if name not in last}
        if lost := differences(moved, store.walk(self.target)):
            raise files_lost(self.target, lost)
        _move(stubs, self.target, self._stub_folder, lease)
        _move(last.intersection(arriving), origin, self.target, lease)
        store.tidy(self.target)

    def _stubs(self) -> set[str]:
        """A name for each group of files that a reader may find by a pattern or a listing.

        `train-00000-of-01024` gives `train-99999-of-99999`, and `train/cat/1.jpg` gives
        `train/cat/unfinished.jpg`. A file that is read by its name is whole or absent.
        """
        stubs: set[str] = set()
        for files in self.old, self.new:
            groups: dict[str, str] = {}
            for name in sorted(files, reverse=True):  # Within a folder, hidden files come last.
                top, is_nested, _ = name.partition("/")
                suffix = posixpath.splitext(name)[1]
                if is_nested and suffix:
                    groups.setdefault(top, f"{posixpath.dirname(name)}/unfinished{suffix}")
                elif not is_nested and re.search(r"-\d{4}", name):
                    pattern = re.sub(r"(?<=-)\d{4,}", lambda digits: "9" * len(digits[0]), name)
                    groups[pattern] = pattern
            stubs.update(groups.values())
        return stubs - self.old.keys() - self.new.keys()


def differences(expected: Sizes, found: Sizes) -> list[str]:
    """A line for each expected file that is missing or has another size."""
    lines = []
    for name, size in expected.items():
        if name not in found:
            lines.append(f"{name}: missing")
        elif found[name] != size:
            lines.append(f"{name}: {found[name]:,} bytes, not {size:,}")
    return lines


def begun(target: str) -> list[Swap]:
    """The swaps of this target that have not been settled."""
    store, swaps = paths.store(target), []
    for name in store.files(target + SUFFIX):
        attempt, suffix = posixpath.splitext(name)
        if suffix == ".json" and attempt.startswith("attempt-"):
            try:
                record = json.loads(store.read_bytes(f"{target}{SUFFIX}/{name}"))
                parts = record["last_file"], dict(record["old"]), dict(record["new"])
            except FileNotFoundError:
                continue
            except MALFORMED:  # It was cut short while it was written, before anything moved.
                parts = "", {}, {}
            swaps.append(Swap(target, attempt, *parts))
    return swaps


def require_clear(target: str) -> None:
    """Raises if the place for the old target holds files that no swap accounts for."""
    ours = tuple(swap.attempt for swap in begun(target))
    names = paths.store(target).walk(target + SUFFIX)
    if any(not (name.startswith(ours) or paths.is_litter(name)) for name in names):
        raise in_the_way(target)


def files_lost(target: str, lines: list[str]) -> DatasetError:
    return DatasetError(
        f"Files were lost on their way into {target}:\n{listing(lines)}\nCheck that file system, "
        "and run this again. For a mounted bucket, give its gs:// or s3:// path."
    )


def in_the_way(target: str) -> DatasetError:
    return DatasetError(
        f"{target}{SUFFIX} is in the way. It may hold an earlier {posixpath.basename(target)}: "
        "move it back or away, or choose another folder."
    )


def _move(names: Iterable[str], origin: str, to: str, lease: Lease) -> None:
    def move(name: str) -> None:
        lease.require()
        paths.store(to).move(f"{origin}/{name}", f"{to}/{name}")

    list(parallel.imap(move, names, REQUESTS_AT_ONCE))
