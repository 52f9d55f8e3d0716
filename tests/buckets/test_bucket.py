"""What only a bucket has to take care of."""

import contextlib
import itertools
import os
import re
import threading
import time
import traceback
from pathlib import Path

import pytest

from imagenet_ilsvrc_tfds import DatasetError, storage
from imagenet_ilsvrc_tfds.files.folders import open_folder
from imagenet_ilsvrc_tfds.published import inventory
from imagenet_ilsvrc_tfds.storage import bucket_client, lease, staging
from imagenet_ilsvrc_tfds.storage.bucket import part_size
from tests.buckets import proxy, servers
from tests.buckets.publishing import (
    HOLD,
    INFO,
    NEW,
    OLD,
    fill,
    layout,
    publish,
    python,
    recover,
    staged,
)


@pytest.fixture
def short_lease(monkeypatch):
    for name, seconds in {"LEASE_SECONDS": 3, "RENEWAL_SECONDS": 0.3, "_POLL_SECONDS": 0.2}.items():
        monkeypatch.setattr(lease, name, seconds)


def test_reading_on_takes_few_requests_and_a_range_few_bytes(bucket):
    bucket.write("", {"tar": bytes(40 << 20)})
    with storage.open_binary(bucket / "tar") as file:
        while file.read(512):
            file.seek(100_000, os.SEEK_CUR)
        assert len(bucket.proxy.requests) < 10
    bucket.proxy.reset()
    storage.read_range(bucket / "tar", 5, 1000)
    assert (len(bucket.proxy.requests), bucket.proxy.downloaded) == (1, 1000)


def test_a_swap_cut_at_any_request_shows_no_mixture_and_is_undone(bucket):
    for allowed in itertools.count():
        name, changes = f"{allowed}/set", itertools.count()
        bucket.write(name, OLD)
        with contextlib.suppress(DatasetError), staged(bucket / name, resumable=True) as work:
            fill(work, NEW)
            # Nothing more gets through, so the bucket is left as by a kill.
            bucket.proxy.fault = lambda request, n=changes, allowed=allowed: (
                403 if request.changes and next(n) >= allowed else None
            )
        bucket.proxy.reset()
        seen = bucket.read(name)
        assert INFO not in seen or seen in (OLD, NEW)
        recover(bucket / name)
        if bucket.read(name) == OLD:
            publish(bucket / name, {})
        assert bucket.read(str(allowed)) == {f"set/{key}": data for key, data in NEW.items()}
        if next(changes) <= allowed:
            break
    assert allowed > 10


def test_another_machines_claim_is_taken_over_once_it_lapses(bucket, short_lease):
    claim, stop = {f"{10**18}-elsewhere-1-node7": b""}, threading.Event()
    bucket.write("set.unfinished/claims", claim)

    def beat():
        while not stop.wait(0.3):
            bucket.write("set.unfinished/claims", claim)

    (heart := threading.Thread(target=beat)).start()
    try:
        with pytest.raises(DatasetError, match=r"at work in .*: process 1 on node7"):
            publish(bucket / "set", NEW)
    finally:
        stop.set()
        heart.join()
    assert bucket.read("set.unfinished/claims") == claim
    publish(bucket / "set", NEW)
    assert bucket.names() == sorted(f"set/{name}" for name in NEW)


def test_a_holder_keeps_its_claim_beyond_the_lease(bucket, short_lease, monkeypatch):
    with staged(bucket / "set", resumable=True) as content:
        fill(content, NEW)
        time.sleep(lease.LEASE_SECONDS + 2)
        monkeypatch.setattr(lease, "_machine", lambda: "elsewhere")
        monkeypatch.setattr(lease, "_is_running", lambda name: None)
        with pytest.raises(DatasetError, match="Another process is at work"):
            publish(bucket / "set", OLD)
    assert bucket.read("set") == NEW


@pytest.mark.quick
@pytest.mark.parametrize("resumable", [True, False])
def test_a_holder_that_lost_its_claim_publishes_and_removes_nothing(bucket, resumable):
    bucket.write("set", OLD)
    work = staged(bucket / "set", resumable=resumable)
    with pytest.raises(DatasetError, match="took this work over"), work as content:
        fill(content, NEW)
        (claim,) = bucket.names("set.unfinished/claims")
        bucket.server.files.rm_file(bucket / f"set.unfinished/claims/{claim}")
    assert (bucket.read("set"), bucket.read(content.removeprefix(f"{bucket.root}/"))) == (OLD, NEW)


def test_a_holder_that_lost_its_claim_hears_of_it(bucket, short_lease):
    claimed = staging.staged(bucket / "set", layout())
    with pytest.raises(DatasetError, match="took this work over"), claimed as work:
        for _ in range(100):
            for claim in bucket.names("set.unfinished/claims"):
                bucket.server.files.rm_file(bucket / f"set.unfinished/claims/{claim}")
            work.lease.require()
            time.sleep(0.1)
        pytest.fail("It went on.")


@pytest.mark.quick
@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_only_our_unfinished_uploads_are_aborted(bucket):
    key = bucket_client.split(bucket.root)[2]
    ids = {
        name: bucket.server.files.call_s3(
            "create_multipart_upload", Bucket=servers.BUCKET, Key=f"{key}/{name}"
        )["UploadId"]
        for name in ("set.unfinished/content/never-again", "set/shard-7", "set-2/shard-0")
    }
    publish(bucket / "set", NEW)
    assert [item["Key"] for item in bucket.server.unfinished_uploads()] == [f"{key}/set-2/shard-0"]
    bucket.server.files.abort_mpu(servers.BUCKET, f"{key}/set-2/shard-0", ids["set-2/shard-0"])


def test_every_kind_of_passing_failure_is_retried(bucket):
    bucket.proxy.fault = proxy.one_in(5)
    publish(bucket / "set", NEW)
    assert {name: storage.read_bytes(bucket / f"set/{name}") for name in NEW} == NEW
    assert len(bucket.proxy.requests) > 25


@pytest.mark.quick
def test_a_missing_bucket_is_named(bucket):
    path = f"{bucket.server.scheme}://no-such-bucket/set"
    store = storage.store(path)
    for use in (store.files, store.stat, store.open, recover, lambda p: publish(p, NEW)):
        with pytest.raises(DatasetError, match="://no-such-bucket: there is no such bucket"):
            use(path)


@pytest.mark.quick
def test_a_denied_write_stops_the_work_before_it_starts(bucket, caplog):
    bucket.proxy.fault = lambda request: 403 if request.changes else None
    work = staged(bucket / "set", resumable=True)
    with pytest.raises(DatasetError, match="cannot write it: access is refused"), work:
        pytest.fail("It began.")
    assert not caplog.records


@pytest.mark.quick
@pytest.mark.parametrize("bucket", ["gs"], indirect=True)
def test_a_refused_token_gives_one_message(bucket, caplog):
    bucket.proxy.fault = lambda request: 401  # The emulator itself lets everyone in.
    with pytest.raises(DatasetError, match=r"access is refused.*gcloud auth") as caught:
        storage.store(bucket.root).files(bucket.root)
    assert not caplog.records
    assert "HttpError" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
@pytest.mark.parametrize(
    ("key", "secret"), [("hush", servers.SECRET), (servers.KEY, "hush"), ("", "hush")]
)
def test_a_wrong_key_is_explained_and_not_shown(bucket, key, secret):
    keys = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
    _, printed = python(HOLD, bucket / "set", **keys).communicate()
    assert "access is refused" in printed.splitlines()[-1]
    assert not any(word in printed for word in ("hush", servers.KEY, servers.SECRET))


@pytest.mark.parametrize(
    ("scheme", "absent", "extra"), [("gs", "gcsfs", "gcs"), ("s3", "fsspec", "s3")]
)
def test_a_missing_extra_gives_the_install_line(running, scheme, absent, extra):
    code = f"import sys; sys.modules['{absent}'] = None\n{HOLD}"
    _, printed = python(code, f"{running[scheme].root}/set").communicate()
    assert printed.endswith(f"pip install 'imagenet-ilsvrc-tfds[{extra}]'\n")


@pytest.mark.quick
def test_places_that_cannot_be_used_are_refused(running):
    for path in ("az://pictures/set", "memory://set", "s3:///set"):
        with pytest.raises(DatasetError, match="not a supported place"):
            storage.store(path)
    with pytest.raises(DatasetError, match="a slash is missing"):
        storage.absolute(Path("s3://pictures/set"))
    with pytest.raises(DatasetError, match="whole bucket"):
        publish(running["s3"].root, NEW)


# What real buckets do, and the emulators do not.


@pytest.mark.parametrize("bucket", ["gs"], indirect=True)
def test_throttling_that_outlasts_the_clients_own_retries(bucket):
    refusals = itertools.count()
    bucket.proxy.fault = lambda request: 429 if request.changes and next(refusals) < 7 else None
    storage.write(bucket / "file", b"1")
    assert bucket.read() == {"file": b"1"}


@pytest.mark.quick
def test_a_bucket_that_cannot_copy_is_published_by_uploads(bucket, monkeypatch):
    def refuse(*paths):
        raise NotImplementedError  # As gcsfs does for a zonal bucket.

    monkeypatch.setattr(bucket_client._client(bucket.server.scheme, os.getpid()), "cp_file", refuse)
    publish(bucket / "set", NEW)
    assert bucket.read() == {f"set/{name}": data for name, data in NEW.items()}


@pytest.mark.quick
def test_an_empty_folder_is_no_unfinished_build(bucket):
    bucket.write("imagenet_ilsvrc/a/1.0.0.unfinished", {"attempt-000000000000/content/.keep": b""})
    assert inventory.survey(bucket.root) == []


@pytest.mark.quick
@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_uploads_are_listed_without_empty_markers(bucket):
    publish(bucket / "set", NEW)
    listings = [request.path for request in bucket.proxy.requests if "?uploads" in request.path]
    assert listings and not any("marker" in path for path in listings)


@pytest.mark.parametrize(("scheme", "value"), [("gs", "my-project"), ("s3", "1")])
def test_the_variable_for_a_requester_pays_bucket_reaches_the_client(running, scheme, value):
    variable = re.match(r"\w+", bucket_client.SERVICES[scheme].requester_pays)[0]
    code = f"""
from imagenet_ilsvrc_tfds.storage import bucket_client
client = bucket_client._client("{scheme}", 0)
print(getattr(client, "req_kw", None) or client.requester_pays)
"""
    printed, _ = python(code, **{variable: value}).communicate()
    assert printed.strip() == {"gs": "my-project", "s3": "{'RequestPayer': 'requester'}"}[scheme]


@pytest.mark.quick
def test_an_object_that_was_replaced_after_the_listing_is_not_read(bucket):
    bucket.write("", {"a.jpg": b"first"})
    listed = open_folder(bucket.root).files()["a.jpg"]
    assert listed.read(9) == b"first"
    bucket.write("", {"a.jpg": b"other"})
    with pytest.raises(DatasetError, match=r"a\.jpg: changed or replaced"):
        listed.read(9)


@pytest.mark.quick
@pytest.mark.parametrize("size", [0, 1 << 30, 335 * 10**9, 4 * 10**12])
def test_a_large_file_fits_in_the_parts_that_s3_allows(size):
    part = part_size(size)
    assert 5 << 20 <= part <= 5 << 30
    assert 2 * size <= 10_000 * part  # The expected length is only an estimate.
