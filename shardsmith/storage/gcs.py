"""Google Cloud Storage."""

import contextlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import requests
from google.api_core import exceptions
from google.api_core.retry import if_transient_error
from google.auth import exceptions as auth_exceptions
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from shardsmith.errors import UsageError
from shardsmith.storage.client import (
    MARK,
    REQUESTS_AT_ONCE,
    Address,
    Download,
    Head,
    failure,
    no_such_bucket,
    version_of,
)
from shardsmith.storage.client_internals import gcs_session, retried_by
from shardsmith.storage.references import FileVersion
from shardsmith.storage.settings import Settings


def _may_pass(error: Exception) -> bool:
    if isinstance(error, auth_exceptions.RefreshError):
        # A metadata server that does not answer gives an error that is not marked as retryable.
        return bool(error.retryable) or isinstance(error.__cause__, auth_exceptions.TransportError)
    return bool(retried_by(DEFAULT_RETRY, if_transient_error)(error))


def _patience(seconds_of_silence: float) -> dict[str, Any]:
    """A request's timeout and retries. Each request here may be repeated, which the library assumes only of some."""
    retry = DEFAULT_RETRY.with_predicate(_may_pass).with_timeout(3 * seconds_of_silence)
    return {"timeout": seconds_of_silence, "retry": retry}


# The store is silent while it takes or copies a shard.
_QUICK, _SLOW = _patience(10), _patience(60)
_LISTED = "items(name,size,generation),prefixes,nextPageToken"


class GcsClient:
    """The `Client` for gs:// URLs."""

    def __init__(self, settings: Settings) -> None:
        with _explained(Address("gs", "", "")):
            self._gcs = Client(project=None)
        if (session := gcs_session(self._gcs)) and not getattr(session, "is_mtls", False):
            for scheme in ("https://", "http://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=2 * REQUESTS_AT_ONCE))

    def pages(
        self, folder: Address, *, after: str = "", shallow: bool = False, size: int = 1000
    ) -> Iterator[list[tuple[str, FileVersion | None]]]:
        request = {"prefix": folder.prefix, "start_offset": after or None, "delimiter": "/" if shallow else None}
        try:
            with _explained(folder):
                listing = self._gcs.list_blobs(folder.bucket, **request, page_size=size, fields=_LISTED, **_QUICK)
                listing.item_to_value = _listed  # A `Blob` for each object would take most of the time.
                for page in listing.pages:
                    yield [*page, *((name, None) for name in page.prefixes)]
        except FileNotFoundError:
            raise no_such_bucket(folder) from None

    def head(self, address: Address) -> Head:
        blob = self._described(address)
        return Head(_version(blob), (blob.metadata or {}).get(MARK, str(blob.generation)), str(blob.generation))

    def is_gzipped(self, address: Address) -> bool:
        return _is_gzipped(self._described(address))

    def get(self, address: Address, start: int = 0, length: int | None = None, size: int | None = None) -> Download:
        with _explained(address):
            if length is None:
                data = (blob := self._blob(address)).download_as_bytes(raw_download=True, **_QUICK)
                if blob.generation is None:  # Not every server says it with the content.
                    blob.reload(**_QUICK)
                return Download(data, version_of(len(data), str(blob.generation)), _is_gzipped(blob))
            if size is not None and start < size:
                blob, end = self._blob(address), min(start + length, size) - 1
                with contextlib.suppress(exceptions.RequestRangeNotSatisfiable):  # It has shrunk.
                    data = blob.download_as_bytes(start=start, end=end, raw_download=True, checksum=None, **_QUICK)
                    if blob.generation is None:
                        blob.reload(**_QUICK)
                    return Download(data, version_of(size, str(blob.generation)), _is_gzipped(blob))
            blob = self._described(address)  # The answer to a range does not give the size.
            nothing = Download(b"", _version(blob), _is_gzipped(blob))
            if start >= blob.size:
                return nothing
            end = min(start + length, blob.size) - 1
            data = blob.download_as_bytes(start=start, end=end, raw_download=True, checksum=None, **_QUICK)
            return nothing._replace(data=data)

    def put(self, address: Address, file: BinaryIO, mark: str) -> None:
        with _explained(address):
            blob, size = self._blob(address), file.seek(0, 2)
            blob.metadata = {MARK: mark}
            blob.upload_from_file(file, size=size, rewind=True, **_patience_for(size))

    def copy(self, source: Address, original: Head, target: Address, over: str | None = None) -> None:
        request = {"if_source_generation_match": int(original.tag), **_patience_for(original.version.size)}
        request["if_generation_match"] = None if over is None else int(over)
        with _explained(source):
            blob, token = self._blob(target), None
            while token := blob.rewrite(self._blob(source), token=token, **request)[0]:
                pass

    def delete(self, address: Address, tag: str | None = None) -> None:
        with _explained(address):
            self._blob(address).delete(if_generation_match=None if tag is None else int(tag), **_QUICK)

    def _described(self, address: Address) -> Any:
        with _explained(address):
            (blob := self._blob(address)).reload(**_QUICK)
        return blob

    def _blob(self, address: Address) -> Any:
        return self._gcs.bucket(address.bucket).blob(address.key)


def _patience_for(size: int) -> dict[str, Any]:
    return _QUICK if size < 1 << 20 else _SLOW


def _is_gzipped(blob: Any) -> bool:
    return (blob.content_encoding or "").lower() == "gzip"


def _listed(_: object, item: dict[str, Any]) -> tuple[str, FileVersion]:
    return item["name"], version_of(int(item["size"]), str(item.get("generation")))


def _version(blob: Any) -> FileVersion:
    return version_of(blob.size, str(blob.generation))


@contextlib.contextmanager
def _explained(address: Address) -> Iterator[None]:
    try:
        yield
    except exceptions.GoogleAPICallError as error:
        raise failure(address, error.code or 0, type(error).__name__) from None
    except (auth_exceptions.DefaultCredentialsError, auth_exceptions.RefreshError) as error:
        if _may_pass(error):
            raise failure(address, 0, type(error).__name__) from None
        raise UsageError(
            "gs:// needs Google credentials, and no valid ones were found. Run gcloud auth application-default login, "
            "or set GOOGLE_APPLICATION_CREDENTIALS. Each worker needs its own."
        ) from None
    except (exceptions.RetryError, auth_exceptions.TransportError, requests.RequestException, DataCorruption) as error:
        raise failure(address, 0, type(getattr(error, "cause", error)).__name__) from None
