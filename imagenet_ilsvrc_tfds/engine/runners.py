"""Running tasks on threads or on Apache Beam. A task leaves its result in the journal."""

import dataclasses
import logging
import os
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError

log = logging.getLogger(__name__)


class Task(Protocol):
    @property
    def images(self) -> int: ...

    def run(self, tick: parallel.Tick) -> None: ...


class Runner(Protocol):
    def run(self, tasks: Sequence[Task], title: str, threads: int) -> None: ...


class Threads:
    def run(self, tasks: Sequence[Task], title: str, threads: int) -> None:
        total = sum(task.images for task in tasks)
        parallel.run(
            lambda task, tick: task.run(tick), tasks, threads=threads, title=title, total=total
        )


@dataclasses.dataclass(frozen=True)
class Beam:
    """Tasks travel as files in `scratch`, so the pipeline carries nothing but their paths."""

    runner: Any
    options: Any
    scratch: Path

    def run(self, tasks: Sequence[Task], title: str, threads: int) -> None:
        if not tasks:
            return
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

        paths = [self.scratch / f"{index}.task" for index in range(len(tasks))]
        for path, task in zip(paths, tasks, strict=True):
            path.write_bytes(pickle.dumps(task))
        options = self.options or PipelineOptions(flags=[])
        # Beam's own default downloads a program.
        runner = self.runner or options.view_as(StandardOptions).runner or "FnApiRunner"
        log.info("%s: %d tasks on Apache Beam.", title, len(tasks))
        try:
            with beam.Pipeline(runner=runner, options=options) as pipeline:
                _ = pipeline | beam.Create(list(map(os.fspath, paths))) | beam.Map(_run_stored)
        except Exception as error:
            raise DatasetError(f"{title} failed on Apache Beam: {error}") from error


def _run_stored(path: str) -> None:
    task: Task = pickle.loads(Path(path).read_bytes())
    task.run(lambda units: None)
