"""Tasks in worker processes or on Apache Beam. A task leaves its result in the workspace."""

import dataclasses
import logging
import pickle
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import shard
from imagenet_ilsvrc_tfds.errors import DatasetError

log = logging.getLogger(__name__)

# Beam does not tell how many workers it has, so its work is cut up for this many.
_BEAM_WORKERS = 64


class Task(Protocol):
    @property
    def images(self) -> int: ...

    @property
    def finishes(self) -> list[shard.ShardFile]: ...

    def run(self, tick: parallel.Tick) -> None: ...


@dataclasses.dataclass(frozen=True)
class Stage:
    title: str
    tasks: Sequence[Task]
    seconds: float  # About how long one core would take.
    finished: Callable[[Task], None] | None = None
    at_once: int | None = None


class Runner(Protocol):
    def workers(self, seconds: float) -> int:
        """How many would share work that takes one core this long."""

    def run(self, stage: Stage) -> None: ...


@dataclasses.dataclass(frozen=True)
class Processes:
    pool: parallel.Pool

    def workers(self, seconds: float) -> int:
        return self.pool.size_for(seconds)

    def run(self, stage: Stage) -> None:
        self.pool.run(
            _run,
            stage.tasks,
            seconds=stage.seconds,
            title=stage.title,
            total=sum(task.images for task in stage.tasks),
            at_once=stage.at_once,
            finished=stage.finished,
        )


def _run(task: Task, tick: parallel.Tick) -> None:
    task.run(tick)


@dataclasses.dataclass(frozen=True)
class Beam:
    """Tasks travel in the pipeline, so nothing that is found in a data_dir is ever unpickled."""

    runner: Any
    options: Any

    def workers(self, seconds: float) -> int:
        return max(1, min(_BEAM_WORKERS, int(seconds / 60)))

    def run(self, stage: Stage) -> None:
        if not stage.tasks:
            return
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

        packed = [zlib.compress(pickle.dumps(task), 1) for task in stage.tasks]
        options = self.options or PipelineOptions(flags=[])
        # Beam's own default downloads a program.
        runner = self.runner or options.view_as(StandardOptions).runner or "FnApiRunner"
        log.info("%s: %d tasks on Apache Beam.", stage.title, len(packed))
        try:
            with beam.Pipeline(runner=runner, options=options) as pipeline:
                _ = pipeline | beam.Create(packed) | beam.Map(_run_packed, shard.versions())
        except Exception as error:
            raise DatasetError(f"{stage.title} failed on Apache Beam: {error}") from error


def _run_packed(packed: bytes, versions: dict[str, list[str]]) -> None:
    if shard.versions() != versions:
        raise DatasetError(
            f"A worker has {shard.versions()}, and the driver {versions}. Install the same."
        )
    task: Task = pickle.loads(zlib.decompress(packed))
    task.run(lambda units: None)
