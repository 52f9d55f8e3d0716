"""Getting planned shards written: which way each one goes, and the room that this takes."""

import dataclasses
import heapq
from collections.abc import Callable, Container, Sequence

from imagenet_ilsvrc_tfds.engine import dealing
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.runners import Runner, Stage, Task
from imagenet_ilsvrc_tfds.engine.shard import Shard, WriteTask
from imagenet_ilsvrc_tfds.engine.workspace import Workspace

# Dealing writes a record twice. It is worth that where whole shards would take this much longer.
_WORTH_SHARING = 1.5


@dataclasses.dataclass
class Writing:
    whole: list[Shard]  # Each is gathered from the source by one worker.
    groups: list[dealing.Group]  # These are dealt first.
    wanted: Container[str]
    recipe: Recipe
    sequential: bool
    seconds: float
    workers: int

    @classmethod
    def plan(
        cls,
        shards: Sequence[Shard],
        wanted: Container[str],
        recipe: Recipe,
        sequential: bool,
        runner: Runner,
    ) -> "Writing":
        """For those of all the dataset's `shards` whose names are `wanted`."""
        pending = [shard for shard in shards if shard.file.name in wanted]
        costs = [float(recipe.seconds(shard.entries).sum()) for shard in pending]
        workers, whole, groups = runner.workers(sum(costs)), pending, []
        fair = sum(costs) / workers
        if sequential:
            # Of all shards, so that a later attempt finds the same groups, and so their piles.
            every = dealing.groups(shards)
            whole, groups = [], [g for g in every if any(s.file.name in wanted for s in g)]
        elif _time_taken(costs, workers) > _WORTH_SHARING * fair:
            whole = [s for s, cost in zip(pending, costs, strict=True) if cost <= fair / 2]
            groups = [[s] for s, cost in zip(pending, costs, strict=True) if cost > fair / 2]
        return cls(whole, groups, wanted, recipe, sequential, sum(costs), workers)

    def room(self) -> int:
        """About how many bytes this takes at its height, where the dataset goes."""
        total = dealing.size(self.whole) + sum(map(dealing.size, self.groups))
        return total + self._being_gathered()

    def scratch(self) -> int:
        """The same on this machine, if the dataset goes to a bucket."""
        made = sorted(shard.size for shard in self.whole)[-self.workers :]
        if not self.groups:
            return sum(made)
        chunks = int(1.5 * self.workers * dealing.chunk_bytes(self.groups, self.workers))
        return max(sum(made) + min(chunks, self.room()), 2 * self._being_gathered())

    def _being_gathered(self) -> int:
        if not self.groups:
            return 0
        at_once = dealing.gathered_at_once(self.groups, self.workers)
        return at_once * max(map(dealing.size, self.groups))

    def run(self, work: Workspace, runner: Runner, finished: Callable[[Task], None]) -> None:
        piles = dealing.Dealing(work, self.groups, self.recipe, self.sequential)
        tasks: list[Task] = [WriteTask(s.file, s.entries, self.recipe) for s in self.whole]
        tasks += piles.deal_tasks(self.workers)
        title = "Reading" if self.sequential else "Writing"
        runner.run(Stage(title, tasks, self.seconds, finished))
        if self.groups:
            at_once = dealing.gathered_at_once(self.groups, self.workers)
            gathering = piles.gather_tasks(self.wanted)
            runner.run(Stage("Gathering", gathering, self.seconds, finished, at_once))


def _time_taken(costs: list[float], workers: int) -> float:
    """If each worker takes the next task when it is free."""
    busy_until = [0.0] * workers
    for cost in costs:
        heapq.heapreplace(busy_until, busy_until[0] + cost)
    return max(busy_until)
