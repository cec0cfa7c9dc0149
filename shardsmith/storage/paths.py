"""The one spelling of each path and URL."""

import os
import posixpath
import re
from collections.abc import Callable

from shardsmith.errors import UsageError
from shardsmith.storage.table import OBJECT_STORES

StrPath = str | os.PathLike[str]

_URL_STARTS = tuple(f"{scheme}://" for scheme in OBJECT_STORES)


def is_url(path: str) -> bool:
    """Whether the path lies in a bucket, also by way of an archive."""
    return path.startswith(_URL_STARTS)


def absolute(path: StrPath) -> str:
    """An absolute path with forward slashes, or a URL with no slash at its end."""
    text = os.fspath(path)
    if not text:
        raise UsageError("A path is empty. Check that the variable which holds it is set.")
    if re.match(rf"({'|'.join(OBJECT_STORES)}):/[^/]", text):
        raise UsageError(f"{text}: has lost a slash, as pathlib does to URLs. Pass it as a string, with ://.")
    if not (url := re.fullmatch(r"([a-zA-Z][a-zA-Z0-9]+)://([^/]*)(.*)", text, re.DOTALL)):
        return os.path.abspath(os.path.expanduser(text)).replace(os.sep, "/")
    scheme, bucket, key = url[1].lower(), url[2], url[3]
    if ":" in bucket or "@" in bucket:
        raise UsageError(
            f"A {scheme}:// URL holds credentials or a port. Name only the bucket and the folder: "
            "credentials and the endpoint come from the environment."
        )
    if not is_url(f"{scheme}://") or not bucket:
        raise UsageError(f"{text}: cannot be opened. Give a local or mounted path, s3://bucket/... or gs://bucket/....")
    return f"{scheme}://{bucket}{posixpath.normpath('/' + key.lstrip('/'))}".removesuffix("/")


def is_same_as(target: str) -> Callable[[str], bool]:
    """A test for the paths that lead to `target`: also through a link, or in a letter case that the disk ignores."""
    if is_url(target):
        return target.__eq__
    status = _status(target)
    return lambda path: bool(status and (other := _status(path)) and os.path.samestat(status, other))


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None
