"""Requests to gs:// and s3:// through fsspec, and what to tell the user when they fail.

Credentials and retries are left to gcsfs and s3fs. Only their calls for a single object are used,
as the others would take `*` or `[` in a name for a pattern.
"""

import contextlib
import errno
import functools
import itertools
import logging
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.store import REQUESTS_AT_ONCE, Stat

log = logging.getLogger(__name__)
# gcsfs logs a traceback for each error that it goes on to raise.
logging.getLogger("gcsfs").addFilter(lambda record: record.levelno != logging.ERROR)

BLOCK = 32 << 20


class Service(NamedTuple):
    extra: str
    credentials: str
    options: dict[str, Any]


SERVICES = {
    "gs": Service(
        "gcs",
        "`gcloud auth application-default login` or GOOGLE_APPLICATION_CREDENTIALS",
        {},
    ),
    "s3": Service(
        "s3",
        "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        {
            "max_concurrency": 2,  # Parts of one upload, each held in memory.
            "config_kwargs": {
                "max_pool_connections": 2 * REQUESTS_AT_ONCE,
                "read_timeout": 60,
                # The newer modes share a quota of retries, which many threads spend at once.
                "retries": {"mode": "legacy", "total_max_attempts": 8},
            },
        },
    ),
}
_connecting = threading.Lock()


def read(path: str, offset: int, size: int) -> bytes:
    if not size:
        return b""
    with _request(path, "read") as client:
        try:
            data: bytes = client.cat_file(path, start=offset, end=offset + size)
        except Exception as error:
            if _status(error) == 416:  # The range begins at or after the end.
                return b""
            raise
    if len(data) > size:
        raise DatasetError(
            f"{path}: the server does not serve ranges of it. "
            "Upload it again without `Content-Encoding: gzip`."
        )
    return data


def blocks(path: str) -> Iterator[bytes]:
    """A whole object, with no request for its size."""
    for offset in itertools.count(0, BLOCK):
        yield (data := read(path, offset, BLOCK))
        if len(data) < BLOCK:
            return


def write(path: str, data: bytes) -> None:
    with _request(path, "write") as client:
        client.pipe_file(path, data)


def upload(file: Path, path: str) -> None:
    with _request(path, "write") as client:
        client.put_file(os.fspath(file), path, chunksize=BLOCK)


def copy(path: str, to: str) -> None:
    with _request(path, "copy") as client:
        client.cp_file(path, to)


def delete(path: str) -> None:
    with contextlib.suppress(FileNotFoundError), _request(path, "delete") as client:
        client.rm_file(path)


def stat(path: str) -> Stat | None:
    with contextlib.suppress(FileNotFoundError), _request(path, "read") as client:
        return _stat(client.info(path))
    return None


def listing(folder: str) -> dict[str, Stat | None]:
    """What is directly in a folder, by name. A folder has no `Stat`."""
    with contextlib.suppress(FileNotFoundError), _request(folder, "list") as client:
        return _below(folder, client.ls(folder, detail=True))
    return {}


def walk(folder: str) -> list[str]:
    """The relative names of all files below a folder."""
    with contextlib.suppress(FileNotFoundError), _request(folder, "list") as client:
        return sorted(_below(folder, list(client.find(folder, detail=True).values())))
    return []


def abort_uploads(*folders: str) -> None:
    """S3 keeps, and charges for, the parts sent by a killed process. GCS drops them by itself."""
    scheme, bucket, _ = split(folders[0])
    if scheme != "s3":
        return
    prefixes = tuple(f"{split(folder)[2]}/" for folder in folders)
    page: dict[str, Any] = {"IsTruncated": True}
    try:
        with _request(folders[0], "clear unfinished uploads from") as client:
            while page["IsTruncated"]:
                markers = {k: page.get(f"Next{k}", "") for k in ("KeyMarker", "UploadIdMarker")}
                # No `Prefix` is given, as some servers take it for a whole key.
                page = client.call_s3("list_multipart_uploads", Bucket=bucket, **markers)
                for item in page.get("Uploads", []):
                    if item["Key"].startswith(prefixes):
                        with contextlib.suppress(FileNotFoundError):
                            client.abort_mpu(bucket, item["Key"], item["UploadId"])
    except DatasetError as error:
        log.warning("%s", error)


def split(path: str) -> tuple[str, str, str]:
    """The scheme, the bucket and the key."""
    scheme, _, rest = path.partition("://")
    bucket, _, key = rest.partition("/")
    return scheme, bucket, key


def _below(folder: str, infos: list[dict[str, Any]]) -> dict[str, Stat | None]:
    """Leaves out the empty objects by which consoles mark a folder."""
    prefix = folder.partition("://")[2].rstrip("/") + "/"
    return {
        info["name"].removeprefix(prefix): _stat(info)
        for info in infos
        if info["name"].startswith(prefix) and not info["name"].endswith("/")
    }


def _stat(info: dict[str, Any]) -> Stat | None:
    if info["type"] != "file":
        return None
    modified = info.get("LastModified") or info["mtime"]
    # Whole seconds: S3 tells fractions in a listing, but not for one object.
    return Stat(info["size"], float(int(modified.timestamp())))


@functools.cache
def _client(scheme: str, process: int) -> Any:
    """One for each process, as a client does not survive a fork."""
    import fsspec

    options = SERVICES[scheme].options
    return fsspec.filesystem(scheme, use_listings_cache=False, skip_instance_cache=True, **options)


@contextlib.contextmanager
def _request(path: str, verb: str) -> Iterator[Any]:
    """Yields the client. A missing object is a `FileNotFoundError`, all else a `DatasetError`."""
    scheme, bucket, _ = split(path)
    try:
        with _connecting:
            client = _client(scheme, os.getpid())
        yield client
    except ImportError as error:
        raise DatasetError(
            f"{path}: {scheme}:// needs an extra. Install it with: "
            f"pip install 'imagenet-ilsvrc-tfds[{SERVICES[scheme].extra}]'"
        ) from error
    except Exception as error:
        # The clients' errors are not chained: they can quote a request with its credentials.
        if isinstance(error, FileNotFoundError):
            _require_bucket(scheme, bucket)
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
        _client.cache_clear()  # So that a notebook picks up mended credentials.
        raise DatasetError(f"{path}: cannot {verb} it: {_explain(error, scheme)}") from None


@functools.cache
def _require_bucket(scheme: str, bucket: str) -> None:
    try:
        _client(scheme, os.getpid()).info(bucket)
    except FileNotFoundError:
        raise DatasetError(
            f"{scheme}://{bucket}: there is no such bucket. Check its name, or create it."
        ) from None
    except Exception as error:  # Access to objects need not include access to their bucket.
        log.debug("Cannot look at %s: %s", bucket, type(error).__name__)


def _status(error: Exception) -> int | None:
    """The HTTP status, which each client keeps in its own place."""
    if str(error).startswith("Forbidden"):
        return 403
    response = getattr(error.__cause__, "response", None)
    if isinstance(response, dict):
        return int(response["ResponseMetadata"]["HTTPStatusCode"])
    return getattr(error, "code", None)


def _explain(error: Exception, scheme: str) -> str:
    kind = type(error).__name__
    if _status(error) in (401, 403) or re.search("Credential|Token|Refresh|Profile", kind):
        return (
            "access is refused. The credentials are missing, wrong or expired, or do not allow "
            f"this. They come from {SERVICES[scheme].credentials}, or from the machine's own role."
        )
    # A query may hold a signature or an upload's token, and a quoted header a key.
    said = re.sub(r"\?\S+|(?s:(Credential=|Bearer |b['\"]).*)", "", str(error))
    return f"{kind}: {' '.join(said.split())[:300]}. Run this again once the server answers."
