"""The driver's side of a search for known pictures. finds.py has the workers' side."""

from collections.abc import Sequence

from imagenet_ilsvrc_tfds.engine.finds import Watch
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.engine.shard import WriteTask
from imagenet_ilsvrc_tfds.engine.spill import MergeTask, SpillTask


class Searching:
    """Follows some tasks, and raises as soon as what they have found contradicts the labels."""

    def __init__(
        self, plan: Plan, watch: Watch, tasks: Sequence[WriteTask | SpillTask | MergeTask]
    ) -> None:
        self._plan, self._watch = plan, watch
        self.tasks: dict[int, WriteTask | SpillTask] = {}  # Those that still search, by index.
        for index, task in enumerate(tasks):
            if not isinstance(task, MergeTask) and task.entries.count_searched():
                self.tasks[index] = task
        self._conclude_if_done()  # An earlier attempt, or the spill, may have done it all.

    def finish(self, index: int) -> None:
        if task := self.tasks.pop(index, None):
            self._watch.add(task.finds())
            self._conclude_if_done()

    def _conclude_if_done(self) -> None:
        if not self.tasks:
            self._plan.conclude_search(self._watch.finds)
