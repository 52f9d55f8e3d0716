"""Our side of the route through TFDS's own writer: the reference, and the route for buckets."""

import posixpath
from collections.abc import Iterator

from etils import epath

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.direct import Written, nothing_usable
from imagenet_ilsvrc_tfds.engine.job import Job
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.records.manifest import Shard


def prepare(job: Job, workspace: Workspace) -> None:
    # First, so that an old dataset in a bucket never loads with only some of its shards.
    epath.Path(workspace.dataset, "dataset_info.json").unlink(missing_ok=True)
    workspace.keep_only(set())
    if storage.is_local(workspace.dataset):
        storage.require_space(workspace.dataset, job.estimate(job.entries()), "for the dataset")


def examples(job: Job, split: str, tally: Tally) -> Iterator[tuple[str, Example]]:
    """In the order of their names, which is kind to a spinning disk. TFDS shuffles them."""
    entries = sorted(job.catalog.splits[split], key=lambda entry: entry.name)
    count = 0
    for example in tally.examples(entries, job.recipe, lambda units: None):
        count += 1
        yield example["name"], example
    if count < len(entries) and not job.skip_bad:
        job.refuse_bad(job.scan(job.recipe))
    if not count:
        raise nothing_usable(split, tally)


def survey(
    job: Job, files: dict[str, list[str]], file_format: str, tallies: dict[str, Tally]
) -> Written:
    """Reads back what TFDS wrote, for the manifest."""

    def summarise(path: str, tick: parallel.Tick) -> Shard:
        summary = FILE_FORMATS[file_format].summarise(path, lambda record: tick(1))
        return Shard(posixpath.basename(path), summary)

    shards = {
        split: parallel.run(
            summarise,
            paths,
            threads=job.threads,
            title="Reading",
            total=len(job.catalog.splits[split]),
        )
        for split, paths in files.items()
    }
    return Written(shards, tallies)
