"""Amazon S3, and stores that speak its protocol."""

import base64
import contextlib
import hashlib
import operator
import os
import random
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar

import boto3
import botocore.config
from botocore import exceptions

from shardsmith.errors import TransientError, UsageError
from shardsmith.storage.client import (
    ABSENT,
    MARK,
    REQUESTS_AT_ONCE,
    Address,
    Conflict,
    Download,
    Head,
    failure,
    no_such_bucket,
    version_of,
)
from shardsmith.storage.references import FileVersion
from shardsmith.storage.s3_pages import OBJECTS, parse_contents
from shardsmith.storage.s3_shortcut import Shortcut
from shardsmith.storage.settings import Settings

_Result = TypeVar("_Result")

# The waits between attempts double, and add up to about 15 seconds.
_ATTEMPTS, _FIRST_WAIT, _LONGEST_WAIT = 6, 0.5, 20
# A usual shard goes in one request, which leaves nothing behind when it is killed. Parts would stay, and cost.
_LARGEST_REQUEST, _PART = 1 << 30, 1 << 27
_EXPIRED = ("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
# These come with status 400, and yet say nothing against the request.
_PASSING = ("RequestTimeout", "BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch", "SlowDown", "Throttling")


class S3Client:
    """The `Client` for s3:// URLs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._attempts = int(os.environ.get("AWS_MAX_ATTEMPTS", _ATTEMPTS))
        self._connect()

    def pages(
        self, folder: Address, *, after: str = "", shallow: bool = False, size: int = 1000
    ) -> Iterator[list[tuple[str, FileVersion | None]]]:
        request = {"Bucket": folder.bucket, "Prefix": folder.prefix, "StartAfter": after, "Delimiter": "/" * shallow}
        request = {name: value for name, value in request.items() if value}
        while True:
            page = self._send(folder, lambda: self._s3.list_objects_v2(**request, MaxKeys=size))
            listed = page.get(OBJECTS) or map(operator.itemgetter("Key", "Size", "ETag"), page.get("Contents", ()))
            files = [(key, version_of(length, tag)) for key, length, tag in listed]
            yield [*files, *((entry["Prefix"], None) for entry in page.get("CommonPrefixes", ()))]
            if not page.get("IsTruncated") or not (token := page.get("NextContinuationToken")):
                return
            if token == request.get("ContinuationToken"):
                raise failure(folder, 0, "its listing does not go on")
            request["ContinuationToken"] = token

    def head(self, address: Address) -> Head:
        def ask() -> Any:
            try:
                return self._s3.head_object(**_named(address))
            except exceptions.ClientError as error:
                if _status(error) == 400:  # An answer to HEAD has no body, which would say that a token has expired.
                    self._s3.get_object(**_named(address))["Body"].close()
                raise

        answer = self._send(address, ask)
        metadata, tag = {name.lower(): value for name, value in answer["Metadata"].items()}, answer["ETag"]
        return Head(version_of(answer["ContentLength"], tag), metadata.get(MARK, tag.strip('"')), tag)

    def is_gzipped(self, address: Address) -> bool:
        return False

    def get(self, address: Address, start: int = 0, length: int | None = None, size: int | None = None) -> Download:
        part = {} if length is None else {"Range": f"bytes={start}-{start + length - 1}"}
        if found := self._shortcut.get(address, part):
            return found

        def download() -> Download | None:
            s3, shortcut = self._s3, self._shortcut
            try:
                answer = s3.get_object(**_named(address), **part)
            except exceptions.ClientError as error:
                if _status(error) == 416:  # The range starts past the end.
                    return None
                raise
            data = answer["Body"].read()
            shortcut.learn(address)
            size = int(answer["ContentRange"].rpartition("/")[2]) if "ContentRange" in answer else len(data)
            return Download(data, version_of(size, answer["ETag"]))

        return self._send(address, download) or Download(b"", self.head(address).version)

    def put(self, address: Address, file: BinaryIO, mark: str) -> None:
        def whole() -> None:
            file.seek(0)
            checksum = _content_md5(bytes.fromhex(mark))
            self._s3.put_object(**_named(address), Body=file, Metadata={MARK: mark}, ContentMD5=checksum)

        def part(request: dict[str, Any], start: int, end: int) -> Any:
            file.seek(start)
            data = file.read(end - start)
            checksum = _content_md5(hashlib.md5(data, usedforsecurity=False).digest())
            return self._s3.upload_part(**request, Body=data, ContentMD5=checksum)

        if (size := file.seek(0, os.SEEK_END)) < _LARGEST_REQUEST:
            self._send(address, whole)
        else:
            self._in_parts(address, size, mark, part, None)

    def copy(self, source: Address, original: Head, target: Address, over: str | None = None) -> None:
        origin = {"CopySource": _named(source), "CopySourceIfMatch": original.tag}

        def part(request: dict[str, Any], start: int, end: int) -> Any:
            answer = self._s3.upload_part_copy(**request, **origin, CopySourceRange=f"bytes={start}-{end - 1}")
            return answer["CopyPartResult"]

        if original.version.size < _LARGEST_REQUEST:
            self._send_if(target, over, "copy_object", origin | _named(target))
        else:
            self._in_parts(target, original.version.size, original.mark, part, over)

    def delete(self, address: Address, tag: str | None = None) -> None:
        self._send_if(address, tag, "delete_object", _named(address))

    def _connect(self) -> None:
        config = botocore.config.Config(
            max_pool_connections=2 * REQUESTS_AT_ONCE,
            # boto3's own retries are over in a second, share a quota between threads, and miss a body that breaks.
            retries={"mode": "standard", "total_max_attempts": 1},
            connect_timeout=10,
            # Many stores that speak S3 refuse the newer checksums. All know Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            session = boto3.Session()
            chosen = {name: value for name, value in self._settings._asdict().items() if name != "archives"}
            s3 = session.client("s3", config=config, **chosen)
            # With the star in this place, it comes before boto3's own handler, which would parse the whole page too.
            s3.meta.events.register_first("before-parse.*.ListObjectsV2", parse_contents)
            self._s3, self._shortcut = s3, Shortcut(session, s3)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise UsageError(f"S3 cannot be set up ({error}). Check the AWS_ variables and --s3_ flags.") from None

    def _in_parts(
        self, target: Address, size: int, mark: str, send: Callable[[dict[str, Any], int, int], Any], over: str | None
    ) -> None:
        """Sends a large object. boto3's transfers can give a part no Content-MD5, and their end no condition."""
        begun = self._send(target, lambda: self._s3.create_multipart_upload(**_named(target), Metadata={MARK: mark}))
        upload = _named(target) | {"UploadId": begun["UploadId"]}

        def part(number: int, start: int) -> dict[str, Any]:
            answer = self._send(target, lambda: send(upload | {"PartNumber": number}, start, min(size, start + _PART)))
            return {"PartNumber": number, "ETag": answer["ETag"]}

        try:
            parts = [part(number, start) for number, start in enumerate(range(0, size, _PART), 1)]
            self._send_if(target, over, "complete_multipart_upload", upload | {"MultipartUpload": {"Parts": parts}})
        except BaseException:
            with contextlib.suppress(exceptions.ClientError, exceptions.BotoCoreError):
                self._s3.abort_multipart_upload(**upload)
            raise

    def _send_if(self, address: Address, tag: str | None, operation: str, request: dict[str, Any]) -> None:
        condition = {} if tag is None else {"IfNoneMatch": "*"} if tag == ABSENT else {"IfMatch": tag}

        def send() -> None:
            try:
                getattr(self._s3, operation)(**request, **condition)
            except exceptions.ClientError as error:
                if _status(error) == 400 and "CopySource" in request:  # As SeaweedFS says that the source is gone.
                    self._s3.head_object(**request["CopySource"])
                # A store that has no conditional writes is used as one that ignores them.
                if not condition or _status(error) not in (400, 501) or _code(error) in _EXPIRED + _PASSING:
                    raise
                getattr(self._s3, operation)(**request)

        self._send(address, send)

    def _send(self, address: Address, request: Callable[[], _Result]) -> _Result:
        """Makes a request, and repeats it while its failure may pass."""
        attempt = 1
        while True:
            s3 = self._s3
            try:
                with _explained(address):
                    return request()
            except TransientError as error:
                if attempt >= self._attempts or isinstance(error, Conflict):
                    raise
                time.sleep(min(_FIRST_WAIT * 2 ** (attempt - 1), _LONGEST_WAIT) * random.uniform(0.9, 1.1))
                if isinstance(error, _Expired) and s3 is self._s3:
                    self._connect()  # boto3 reads a file of credentials only once, and it may have been renewed.
            attempt += 1


class _Expired(TransientError):
    pass


def _named(address: Address) -> dict[str, Any]:
    return {"Bucket": address.bucket, "Key": address.key}


def _content_md5(digest: bytes) -> str:
    return base64.b64encode(digest).decode()


def _status(error: exceptions.ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])


def _code(error: exceptions.ClientError) -> str:
    """The error's code alone, as the store's own words may quote the access key."""
    return str(error.response.get("Error", {}).get("Code", "no code"))


@contextlib.contextmanager
def _explained(address: Address) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        if (code := _code(error)) == "NoSuchBucket":
            raise no_such_bucket(address) from None
        if code in _EXPIRED:
            raise _Expired(
                f"{address}: the AWS credentials have expired ({code}). Renew them, then run the command again."
            ) from None
        raise failure(address, 408 if code in _PASSING else _status(error), code) from None
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.SSOError):
        raise UsageError(
            f"{address}: no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_PROFILE, or give the machine a role. Each worker needs its own."
        ) from None
    except exceptions.ParamValidationError:
        raise UsageError(f"{address}: is no valid S3 URL. Write it as s3://bucket/folder.") from None
    except exceptions.BotoCoreError as error:
        raise failure(address, 0, type(error).__name__) from None
