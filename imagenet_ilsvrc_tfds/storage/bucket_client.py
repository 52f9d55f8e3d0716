"""Requests to gs:// and s3:// through fsspec, and what to tell the user when they fail.

Credentials and the usual retries are left to gcsfs and s3fs.
"""

import errno
import functools
import logging
import os
import random
import re
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE

log = logging.getLogger(__name__)
# gcsfs logs a traceback for each error that it goes on to raise.
logging.getLogger("gcsfs").addFilter(lambda record: record.levelno != logging.ERROR)


class Service(NamedTuple):
    extra: str
    credentials: str
    requester_pays: str  # fsspec passes such variables on to its clients.
    options: dict[str, Any]


SERVICES = {
    "gs": Service(
        "gcs",
        "`gcloud auth application-default login` or GOOGLE_APPLICATION_CREDENTIALS",
        "FSSPEC_GS_REQUESTER_PAYS to the project that pays",
        {},
    ),
    "s3": Service(
        "s3",
        "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        "FSSPEC_S3_REQUESTER_PAYS=1",
        {
            "max_concurrency": 2,  # Parts of one upload, each held in memory.
            "config_kwargs": {
                "max_pool_connections": 2 * REQUESTS_AT_ONCE,
                "read_timeout": 60,
                "s3": {"payload_signing_enabled": False},  # A CRC guards each upload.
                # The newer modes share a quota of retries, which many threads spend at once.
                "retries": {"mode": "legacy", "total_max_attempts": 8},
            },
        },
    ),
}
_connecting = threading.Lock()
# A GCS bucket takes minutes to admit more requests, and gcsfs gives up after half a minute.
_THROTTLED_SECONDS = 900
_PAST_THE_END, _TOO_MANY_REQUESTS = 416, 429


def split(path: str) -> tuple[str, str, str]:
    """The scheme, the bucket and the key."""
    scheme, _, rest = path.partition("://")
    bucket, _, key = rest.partition("/")
    return scheme, bucket, key


@functools.cache
def _client(scheme: str, process: int) -> Any:
    """One for each process, as a client does not survive a fork."""
    import fsspec

    options = SERVICES[scheme].options
    return fsspec.filesystem(scheme, use_listings_cache=False, skip_instance_cache=True, **options)


def request(path: str, verb: str, call: Callable[[Any], Any], *, repeatable: bool = True) -> Any:
    """`call(client)`. A missing object is a `FileNotFoundError`, and a failure a `DatasetError`."""
    scheme, bucket, _ = split(path)
    deadline = time.monotonic() + _THROTTLED_SECONDS
    while True:
        # The clients' errors are not chained: they can quote a request with its credentials.
        try:
            with _connecting:
                client = _client(scheme, os.getpid())
            return call(client)
        except ImportError as error:
            raise DatasetError(
                f"{path}: {scheme}:// needs an extra. Install it with: "
                f"pip install 'imagenet-ilsvrc-tfds[{SERVICES[scheme].extra}]'"
            ) from error
        except FileNotFoundError:
            _require_bucket(scheme, bucket)
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
        except NotImplementedError:
            raise
        except Exception as error:
            if _status(error) == _PAST_THE_END:
                return b""
            if _status(error) == _TOO_MANY_REQUESTS and repeatable and time.monotonic() < deadline:
                time.sleep(random.uniform(1, 5))
                continue
            _client.cache_clear()  # So that a notebook picks up new credentials.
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
    paying = f"For a requester-pays bucket, set {SERVICES[scheme].requester_pays}."
    if "requester pays" in str(error).lower():
        return paying
    if _status(error) in (401, 403) or re.search("Credential|Token|Refresh|Profile", kind):
        return (
            "access is refused. The credentials are missing, wrong or expired, or do not allow "
            f"this. They come from {SERVICES[scheme].credentials}, or from the machine's own role. "
            + paying
        )
    # A query may hold a signature or an upload's token, and a quoted header a key.
    said = re.sub(r"\?\S+|(?s:(Credential=|Bearer |b['\"]).*)", "", str(error))
    return f"{kind}: {' '.join(said.split())[:300]}. Run this again once the server answers."
