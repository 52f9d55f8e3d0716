"""The same tasks on Apache Beam give the same bytes."""

import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.dask.dask_runner import DaskRunner
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from distributed import Client, LocalCluster

from tests.support import DUMMY, TRAIN, build, files, plain, write

PROCESSES = "runner=FnApiRunner,direct_running_mode=multi_processing,direct_num_workers=2"


def test_several_processes(cli, built, data_dir):
    flags = "--config", "bboxes", "--num-shards", 3, "--beam-pipeline-options", PROCESSES
    assert "9 tasks on Apache Beam" in cli("build", DUMMY, "--data-dir", data_dir, *flags).err
    assert files(data_dir) == files(built.data_dir_root)


def test_a_dask_cluster(built, data_dir):
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        options = PipelineOptions(["--dask_client_address", cluster.scheduler_address])
        download = {"num_shards": 3, "beam_runner": DaskRunner(), "beam_options": options}
        build(DUMMY, data_dir, "bboxes", download=download)
        for client in list(Client._instances):  # Beam leaves them open, to complain at exit.
            client.close()
        assert cluster.scheduler.n_tasks > 0
    assert files(data_dir) == files(built.data_dir_root)


def test_a_task_that_runs_twice_does_no_harm(built, data_dir):
    download = {"num_shards": 3, "beam_runner": FnApiRunner(bundle_repeat=1)}
    build(DUMMY, data_dir, "bboxes", download=download)
    assert files(data_dir) == files(built.data_dir_root)


@pytest.mark.parametrize(
    ("options", "message"),
    [("runner=FnApiRunner", "n90000002_1.JPEG: cut short"), ("runner=Nonesuch", "Nonesuch")],
)
def test_a_failure_gives_its_cause(cli, source, data_dir, options, message):
    write(source / TRAIN / "n90000002/n90000002_1.JPEG", plain("red")[:-100])
    flags = "--data-dir", data_dir, "--beam_pipeline_options", options
    assert message in cli("build", source, *flags, status=1).err
