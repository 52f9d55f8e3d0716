"""MinIO and a GCS emulator, in a network namespace where nothing else can be reached."""

import contextlib
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import fsspec

from tests.buckets.proxy import Proxy

HERE = Path(__file__).parent
BUCKET = "pictures"
KEY, SECRET = "made-up-key", "made-up-secret"
_OUTSIDE = "BUCKET_TESTS_OUTER_NETWORK"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def isolated():
    here = os.readlink("/proc/self/ns/net")
    return os.environ.get(_OUTSIDE, here) != here


def isolate():
    """Starts this program again with only a loopback, no credentials and no TensorFlow."""
    if isolated():
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return
    theirs = ("AWS_", "GOOGLE_", "FSSPEC_")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(theirs) and not name.lower().endswith("_proxy")
    }
    environment[_OUTSIDE] = os.readlink("/proc/self/ns/net")
    environment["FSSPEC_GCS_TOKEN"] = "anon"  # fsspec reads this when it is imported.
    environment["PYTHONPATH"] = f"{HERE / 'no_tensorflow'}:{HERE.parent.parent}"
    command = ["unshare", "--net", "--mount", "--map-root-user", sys.executable, *sys.orig_argv[1:]]
    os.execvpe("unshare", command, environment)


class Server:
    """Clients of this process and its children reach it through `proxy`, and tests by `files`."""

    def __init__(self, scheme, folder):
        if not isolated():
            raise RuntimeError("Bucket tests need a network of their own: run `make test-buckets`.")
        self.scheme, self.folder = scheme, folder
        self.root = f"{scheme}://{BUCKET}"
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.proxy = Proxy(self.port, one_at_a_time=scheme == "gs")
        os.environ.update(self._environment())

    def __enter__(self):
        self._start()
        self.files = fsspec.filesystem(
            self.scheme, endpoint_url=f"http://127.0.0.1:{self.port}", use_listings_cache=False
        )
        if self.scheme == "s3":
            self.files.call_s3("create_bucket", Bucket=BUCKET)
        else:
            bucket = {"name": BUCKET, "softDeletePolicy": {"retentionDurationSeconds": "0"}}
            self.files.call("POST", "b", project="tests", json=bucket)
        return self

    def __exit__(self, *error):
        self.proxy.close()
        self._stop()

    def restart(self, pause):
        with self.proxy.turn:  # The emulator would lose its index if stopped while it writes it.
            self._stop()
        time.sleep(pause)
        self._start()

    def unfinished_uploads(self):
        return self.files.list_multipart_uploads(BUCKET) if self.scheme == "s3" else []

    def _environment(self):
        if self.scheme == "gs":
            return {
                "STORAGE_EMULATOR_HOST": self.proxy.url,
                "NO_GCE_CHECK": "true",
                "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
            }
        return {
            "AWS_ENDPOINT_URL": self.proxy.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }

    def _start(self):
        if self.scheme == "s3":
            command = [_minio(), "server", self.folder, "--address", f"127.0.0.1:{self.port}"]
            command += ["--certs-dir", f"{self.folder}.certs"]
        else:
            command = [sys.executable, "-m", "gcp_storage_emulator", "--data-dir", self.folder]
            command += ["start", "--quiet", "--host", "127.0.0.1", "--port", str(self.port)]
        with open(f"{self.folder}.log", "a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        while self._process.poll() is None:
            with contextlib.suppress(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", self.port)).close()
                return
            time.sleep(0.1)
        raise RuntimeError(Path(f"{self.folder}.log").read_text())

    def _stop(self):
        self._process.kill()
        self._process.wait()


def _minio():
    found = shutil.which(HERE.parent.parent / ".venv-minio/bin/minio") or shutil.which("minio")
    if not found:
        raise RuntimeError("MinIO is missing: run `make test-buckets`, or put `minio` on the PATH.")
    return found
