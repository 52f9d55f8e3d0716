"""Tasks in worker processes or on Apache Beam. A task leaves its result in the workspace."""

import dataclasses
import logging
import pickle
import zlib
from collections.abc import Sequence
from typing import Any, Protocol

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import plan
from imagenet_ilsvrc_tfds.errors import DatasetError

log = logging.getLogger(__name__)

# Beam does not tell how many workers it has, so it is taken to have up to this many.
_BEAM_WORKERS = 64


class Task(Protocol):
    def run(self, tick: parallel.Tick) -> None: ...


@dataclasses.dataclass(frozen=True)
class Runner:
    """Runs tasks in this machine's worker processes."""

    pool: parallel.Pool

    def workers(self, seconds: float) -> int:
        """How many would share work that takes one core this long."""
        return self.pool.size_for(seconds)

    def run(
        self,
        title: str,
        tasks: Sequence[Task],
        images: int,
        seconds: float,
        budget: parallel.Budget | None = None,
    ) -> None:
        self.pool.run(_run, tasks, parallel.Progress(title, images), seconds=seconds, budget=budget)


def _run(task: Task, tick: parallel.Tick) -> None:
    task.run(tick)


@dataclasses.dataclass(frozen=True)
class Beam(Runner):
    """Tasks travel in the pipeline, so nothing that is found in a data_dir is ever unpickled."""

    runner: Any
    options: Any

    def workers(self, seconds: float) -> int:
        return max(1, min(_BEAM_WORKERS, int(seconds / 60)))

    def run(
        self,
        title: str,
        tasks: Sequence[Task],
        images: int,
        seconds: float,
        budget: parallel.Budget | None = None,
    ) -> None:
        """A pipeline cannot wait for room, so each takes the tasks that the budget admits."""
        start = 0
        while (stop := start) < len(tasks):
            while stop < len(tasks) and (not budget or budget.admit(stop, is_idle=stop == start)):
                stop += 1
            self._run_pipeline(title, tasks[start:stop])
            for index in range(start, stop):
                if budget:
                    budget.finish(index)
            start = stop

    def _run_pipeline(self, title: str, tasks: Sequence[Task]) -> None:
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

        packed = [zlib.compress(pickle.dumps(task), 1) for task in tasks]
        options = self.options or PipelineOptions(flags=[])
        # Beam's own default downloads a program.
        runner = self.runner or options.view_as(StandardOptions).runner or "FnApiRunner"
        log.info("%s: %d tasks on Apache Beam.", title, len(packed))
        try:
            with beam.Pipeline(runner=runner, options=options) as pipeline:
                _ = pipeline | beam.Create(packed) | beam.Map(_run_packed, plan.versions())
        except Exception as error:
            raise DatasetError(f"{title} failed on Apache Beam: {error}") from error


def _run_packed(packed: bytes, versions: dict[str, list[str]]) -> None:
    own = plan.versions()
    if other := [
        f"{n}=={wanted[0]}" for n, wanted in versions.items() if wanted and own[n] != wanted
    ]:
        raise DatasetError(
            f"A worker lacks the driver's {' '.join(other)}. Install those on the workers, or "
            "list them in the pipeline's requirements_file."
        )
    pickle.loads(zlib.decompress(packed)).run(lambda units: None)
