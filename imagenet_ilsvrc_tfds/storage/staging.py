"""Making a folder beside its target, under a lease, and then publishing it.

attempts.py describes the work folder, and swap.py how it takes the target's place.
"""

import contextlib
import dataclasses
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.storage import attempts, bucket, lease, paths, swap
from imagenet_ilsvrc_tfds.storage.attempts import Attempt


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a caller writes into its attempt's folder."""

    patterns: tuple[str, ...]  # Regular expressions. No file of another path is ever deleted.
    last_file: str  # The file of the content that shows it to be whole.
    resumable: bool


@contextlib.contextmanager
def staged(target: str, layout: Layout) -> Iterator["Staging"]:
    """Takes the lease and any earlier work. At the end, only work that can be resumed is kept."""
    if not paths.is_local(target) and target.count("/") < 3:
        raise DatasetError(f"{target} is a whole bucket. Name a folder in it.")
    work, store = attempts.work_folder(target), paths.store(target)
    paths.require_writable(work)
    new_parents = [p for p in Path(work).parents if paths.is_local(work) and not p.exists()]
    try:
        with lease.Lease(work) as held:
            staging = Staging(attempts.followed(target), layout, held)
            try:
                staging.open()
                yield staging
            except BaseException as error:
                staging.close_after(error)
                raise
            staging.close()
    finally:
        with contextlib.suppress(DatasetError, OSError):
            store.tidy(f"{work}/{lease.FOLDER}")
            store.remove_if_empty(work)
            for parent in new_parents:
                parent.rmdir()


def recover(target: str, layout: Layout) -> None:
    """Clears up after a process that was killed in or after its swap, if we may."""
    work = attempts.work_folder(target)
    store, attempt = paths.store(work), attempts.unfinished(target)
    is_in_use = attempt and len(store.files(attempt.folder)) > 1  # It has more than its mark.
    if (store.folders(work) and not is_in_use) or swap.begun(attempts.followed(target)):
        with contextlib.suppress(DatasetError, OSError), staged(target, layout):
            pass


def require_usable(target: str, layout: Layout) -> None:
    """Raises for what would stop the work or its publishing, as far as looking can tell."""
    work, target = attempts.work_folder(target), attempts.followed(target)
    paths.require_writable(work)
    paths.require_writable(target)
    if os.path.ismount(target):
        raise DatasetError(f"{target} is a mount point, and cannot be replaced. Mount its parent.")
    attempts.require_ours(work, layout.patterns)
    swap.require_clear(target)


class Staging:
    def __init__(self, target: str, layout: Layout, held: lease.Lease) -> None:
        self.target, self.lease, self._layout = target, held, layout
        self._work, self._store = target + attempts.SUFFIX, paths.store(target)
        self.attempt = attempts.new(self._work)

    def open(self) -> None:
        """Shuts every earlier holder out, takes its work, and undoes a swap that it had begun."""
        require_usable(self.target, self._layout)
        earlier, swaps = attempts.within(self._work), swap.begun(self.target)
        self._abort_uploads()  # It renews the lease, so nothing that was listed is a successor's.
        self._take_over(earlier)
        self.attempt.mark(self._layout.patterns)
        self.lease.tie_to(self.attempt.is_marked)
        for begun in swaps:
            self._settle(begun)
        if any(begun in swaps for begun in swap.begun(self.target)):
            raise swap.in_the_way(self.target)

    def _take_over(self, earlier: list[Attempt]) -> None:
        """Two attempts' files are never mixed, as they may follow different plans."""
        patterns = self._layout.patterns
        marked = [attempt for attempt in earlier if attempt.is_marked()]
        if marked and self._layout.resumable:
            best = max(marked, key=lambda attempt: sum(attempt.files(patterns)[0].values()))
            paths.move_folder(best.folder, self.attempt.folder)
        for attempt in earlier:
            attempt.discard(patterns)

    def _settle(self, begun: swap.Swap) -> None:
        is_new = begun.settle(self.attempt.content, self.lease)
        if not self._layout.resumable:
            self._store.remove(f"{self.attempt.content}/{name}" for name in begun.new)
        elif is_new and self._store.walk(self.attempt.content).keys() <= {begun.last_file}:
            # A bucket's last move may have been cut between its copy and its delete.
            self.attempt.clear(self._layout.patterns)

    def check_can_publish(self) -> None:
        """Tries each file operation that `publish` needs, so that a job fails early."""
        first, second = (f"{self.attempt.folder}/{attempts.TRIAL}/{name}" for name in "ab")
        steps: dict[str, Callable[[], object]] = {
            "write a file": lambda: self._store.write(first, b"1", durable=True),
            "rename a file": lambda: self._store.move(first, second),
            "read a file": lambda: self._store.read_bytes(second),
            "delete a file": lambda: self._store.remove([second]),
        }
        for operation, step in steps.items():
            try:
                step()
            except OSError as error:
                raise DatasetError(
                    f"Cannot {operation} in {self._work}: {error.strerror}. Choose a folder on "
                    "another file system. For a mounted bucket, give its gs:// or s3:// path."
                ) from None
        if not paths.is_local(self._work):
            self.attempt.scratch.mkdir(0o700)  # This fails if another user has put one there.

    def publish(self, written: swap.Sizes, require_replaceable: Callable[[], None]) -> None:
        """Publishes the content if it is exactly the files that were `written`.

        `require_replaceable` raises unless every file that is now in the target may go.
        """
        found = self._store.walk(self.attempt.content)
        faults = swap.differences(written, found)
        for name in found.keys() - written.keys():
            if not paths.is_litter(name):
                faults.append(f"{name}: not ours")
        if faults:
            raise DatasetError(
                f"Something else has changed {self.attempt.content}:\n{listing(faults)}\n"
                "Nothing was published. Stop it, move its files away, and run this again."
            )
        old = self._store.walk(self.target)
        require_replaceable()
        self.lease.renew()
        begun = swap.Swap(self.target, self.attempt.name, self._layout.last_file, old, written)
        try:
            begun.carry_out(self.attempt.content, self.lease)
        except BaseException:
            with contextlib.suppress(DatasetError, OSError):  # The next run settles it otherwise.
                self._settle_own(begun)
            raise
        lost = swap.differences(written, self._store.walk(self.target))
        if not lost:
            self.attempt.clear(self._layout.patterns)
        self._settle_own(begun)
        if lost:
            raise swap.files_lost(self.target, lost)

    def _settle_own(self, begun: swap.Swap) -> None:
        self.lease.renew()
        begun.settle(self.attempt.content, self.lease)

    def close(self) -> bool:
        """Returns whether work was kept."""
        shutil.rmtree(self.attempt.scratch, ignore_errors=True)
        self._abort_uploads()
        ours, _ = self.attempt.files(self._layout.patterns)
        has_work = any("/" in name and not name.startswith(attempts.TRIAL) for name in ours)
        if self._layout.resumable and has_work:
            return True
        self.attempt.discard(self._layout.patterns)
        return False

    def close_after(self, error: BaseException) -> None:
        """The first error is the one that is told, unless the lease was lost: that explains it."""
        try:
            if self.close():
                note = f"Unfinished work is kept in {self._work}; the same command resumes it."
                error.add_note(note)
        except lease.Lost as lost:
            with contextlib.suppress(DatasetError, OSError):
                if not self.attempt.is_marked():  # What is there was written after the takeover.
                    self.attempt.discard(self._layout.patterns)
                    self._store.remove_if_empty(self._work)
            if isinstance(error, Exception):
                raise lost from None
        except (DatasetError, OSError):
            pass

    def _abort_uploads(self) -> None:
        uploads = bucket.unfinished_uploads(self._work, self.target, self.target + swap.SUFFIX)
        self.lease.renew()  # So they are no later holder's.
        bucket.abort_uploads(self._work, uploads)
