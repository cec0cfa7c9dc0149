"""The only module that touches private parts of the stores' libraries.

Each function does without its part where a release has dropped it, so that users lose some speed or some retries, and
nothing else. The tests of this module then fail, and name the part.
"""

from collections.abc import Callable
from typing import Any


def s3_connections(client: Any) -> Any | None:
    """The pool of a boto3 client, with its proxies, certificates and timeouts. Its `send` takes a prepared request."""
    return getattr(getattr(client, "_endpoint", None), "http_session", None)


def gcs_session(client: Any) -> Any | None:
    """The `requests.Session` of a GCS client, which has no public way to keep more than ten connections."""
    return getattr(client, "_http", None)


def retried_by(retry: Any, otherwise: Callable[[Exception], bool]) -> Callable[[Exception], bool]:
    """The test by which one of Google's `Retry` policies tells the errors that may pass."""
    return getattr(retry, "_predicate", otherwise)
