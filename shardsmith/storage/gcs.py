"""Google Cloud Storage."""

import contextlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import requests
from google.api_core import exceptions
from google.auth import exceptions as auth_exceptions
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from shardsmith.errors import UsageError
from shardsmith.storage.client import MARK, REQUESTS_AT_ONCE, Address, failure, no_such_bucket, stamp_of
from shardsmith.storage.stamps import Stamp

# Each request here may be repeated, which the library assumes only of some.
_RETRY = DEFAULT_RETRY.with_timeout(30)


class GcsClient:
    def __init__(self) -> None:
        with _explained(Address("gs", "", "")):
            self._gcs = Client(project=None)
        if not getattr(self._gcs._http, "is_mtls", False):
            for scheme in ("https://", "http://"):
                self._gcs._http.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=2 * REQUESTS_AT_ONCE))

    def pages(
        self, folder: Address, *, after: str = "", shallow: bool = False, size: int = 1000
    ) -> Iterator[list[tuple[str, Stamp | None]]]:
        request = {"prefix": folder.prefix, "start_offset": after or None, "delimiter": "/" if shallow else None}
        try:
            with _explained(folder):
                for page in self._gcs.list_blobs(folder.bucket, **request, page_size=size, retry=_RETRY).pages:
                    yield [*((blob.name, _stamp(blob)) for blob in page), *((name, None) for name in page.prefixes)]
        except FileNotFoundError:
            raise no_such_bucket(folder) from None

    def head(self, address: Address) -> tuple[Stamp, str]:
        with _explained(address):
            (blob := self._blob(address)).reload(retry=_RETRY)
        return _stamp(blob), (blob.metadata or {}).get(MARK, str(blob.generation))

    def get(self, address: Address, start: int = 0, length: int | None = None) -> tuple[bytes, Stamp]:
        with _explained(address):
            blob = self._blob(address)
            if length is None:
                data = blob.download_as_bytes(raw_download=True, retry=_RETRY)
                if blob.generation is None:  # Not every server says it with the content.
                    blob.reload(retry=_RETRY)
                return data, stamp_of(len(data), str(blob.generation))
            blob.reload(retry=_RETRY)  # The answer to a range does not give the size.
            if start >= blob.size:
                return b"", _stamp(blob)
            end = min(start + length, blob.size) - 1
            data = blob.download_as_bytes(start=start, end=end, raw_download=True, checksum=None, retry=_RETRY)
            return data, _stamp(blob)

    def put(self, address: Address, file: BinaryIO, mark: str) -> None:
        with _explained(address):
            blob = self._blob(address)
            blob.metadata = {MARK: mark}
            blob.upload_from_file(file, size=file.seek(0, 2), rewind=True, retry=_RETRY)

    def copy(self, source: Address, target: Address) -> None:
        with _explained(source):
            original, blob, token = self._blob(source), self._blob(target), None
            while token := blob.rewrite(original, token=token, retry=_RETRY)[0]:
                pass

    def delete(self, address: Address) -> None:
        with _explained(address):
            self._blob(address).delete(retry=_RETRY)

    def _blob(self, address: Address) -> Any:
        return self._gcs.bucket(address.bucket).blob(address.key)


def _stamp(blob: Any) -> Stamp:
    return stamp_of(blob.size, str(blob.generation))


@contextlib.contextmanager
def _explained(address: Address) -> Iterator[None]:
    try:
        yield
    except exceptions.GoogleAPICallError as error:
        raise failure(address, error.code or 0, type(error).__name__) from None
    except (auth_exceptions.DefaultCredentialsError, auth_exceptions.RefreshError):
        raise UsageError(
            "gs:// needs Google credentials, and no valid ones were found. Run gcloud auth application-default login, "
            "or set GOOGLE_APPLICATION_CREDENTIALS. Each worker needs its own."
        ) from None
    except (exceptions.RetryError, auth_exceptions.TransportError, requests.RequestException, DataCorruption) as error:
        raise failure(address, 0, type(getattr(error, "cause", error)).__name__) from None
