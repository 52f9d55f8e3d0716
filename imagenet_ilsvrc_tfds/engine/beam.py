"""Apache Beam in place of this machine's worker processes. It runs the same tasks."""

import dataclasses
import logging
import pickle
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import plan
from imagenet_ilsvrc_tfds.errors import DatasetError

log = logging.getLogger(__name__)

# Beam does not tell how many workers it has, so it is taken to have up to this many.
_BEAM_WORKERS = 64


@dataclasses.dataclass(frozen=True)
class Beam:
    """Has the methods of `parallel.Pool`, but a task must leave its result in the workspace.

    Tasks travel in the pipeline, so nothing that is found in a data_dir is ever unpickled.
    """

    runner: Any
    options: Any
    ahead: int = 0  # So many of the first tasks end before any other starts.

    def size_for(self, seconds: float) -> int:
        return max(1, min(_BEAM_WORKERS, int(seconds / 60)))

    def run(
        self,
        function: Callable[[Any, parallel.Tick], None],
        tasks: Sequence[Any],
        progress: parallel.Progress,
        *,
        seconds: float,
        budget: parallel.Budget | None = None,
    ) -> None:
        """A pipeline cannot wait for room, so each takes the tasks that the budget admits."""
        start = 0
        while (stop := start) < len(tasks):
            last = self.ahead if start < self.ahead else len(tasks)
            while stop < last and (not budget or budget.admit(stop, is_idle=stop == start)):
                stop += 1
            self._run_pipeline(progress.title, [(function, task) for task in tasks[start:stop]])
            for index in range(start, stop):
                if budget:
                    budget.finish(index)
            start = stop

    def _run_pipeline(self, title: str, calls: list[tuple[Any, Any]]) -> None:
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

        packed = [zlib.compress(pickle.dumps(call), 1) for call in calls]
        options = self.options or PipelineOptions(flags=[])
        # Beam's own default downloads a program.
        runner = self.runner or options.view_as(StandardOptions).runner or "FnApiRunner"
        log.info("%s: %d tasks on Apache Beam.", title, len(packed))
        try:
            with beam.Pipeline(runner=runner, options=options) as pipeline:
                _ = pipeline | beam.Create(packed) | beam.Map(_run_packed, plan.versions())
        except Exception as error:
            raise DatasetError(f"{title} failed on Apache Beam: {error}") from error


Runner = parallel.Pool | Beam


def _run_packed(packed: bytes, versions: dict[str, list[str]]) -> None:
    own = plan.versions()
    if other := [
        f"{n}=={wanted[0]}" for n, wanted in versions.items() if wanted and own[n] != wanted
    ]:
        raise DatasetError(
            f"A worker lacks the driver's {' '.join(other)}. Install those on the workers, or "
            "list them in the pipeline's requirements_file."
        )
    function, task = pickle.loads(zlib.decompress(packed))
    function(task, lambda units: None)
