"""Amazon S3, and stores that speak its protocol."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any, BinaryIO

import boto3
import botocore.config
from boto3.s3.transfer import TransferConfig
from botocore import exceptions

from shardsmith.errors import UsageError
from shardsmith.storage.client import MARK, REQUESTS_AT_ONCE, Address, failure, no_such_bucket, stamp_of
from shardsmith.storage.s3_shortcut import Shortcut
from shardsmith.storage.settings import Settings
from shardsmith.storage.stamps import Stamp

# The waits between them add up to about 15 seconds.
_ATTEMPTS = 6
# A usual shard goes in one request, which leaves nothing behind when it is killed. Parts would stay, and cost.
_TRANSFER = TransferConfig(multipart_threshold=1 << 30, multipart_chunksize=1 << 27, use_threads=False)
_BROKEN_BODY = (exceptions.ResponseStreamingError, exceptions.IncompleteReadError, exceptions.ReadTimeoutError)


class S3Client:
    def __init__(self, settings: Settings) -> None:
        self._attempts = int(os.environ.get("AWS_MAX_ATTEMPTS", _ATTEMPTS))
        config = botocore.config.Config(
            max_pool_connections=2 * REQUESTS_AT_ONCE,
            retries={"mode": "standard", "total_max_attempts": self._attempts},
            connect_timeout=10,
            # Many stores that speak S3 know only the older checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            session = boto3.Session()
            self._s3 = session.client("s3", config=config, **settings._asdict())
            self._shortcut = Shortcut(session, self._s3)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise UsageError(f"S3 cannot be set up ({error}). Check the AWS_ variables and --s3_ flags.") from None

    def pages(
        self, folder: Address, *, after: str = "", shallow: bool = False, size: int = 1000
    ) -> Iterator[list[tuple[str, Stamp | None]]]:
        request = {"Bucket": folder.bucket, "Prefix": folder.prefix, "StartAfter": after, "Delimiter": "/" * shallow}
        pages = self._s3.get_paginator("list_objects_v2").paginate(
            **{name: value for name, value in request.items() if value}, PaginationConfig={"PageSize": size}
        )
        with _explained(folder):
            for page in pages:
                files = [(entry["Key"], stamp_of(entry["Size"], entry["ETag"])) for entry in page.get("Contents", ())]
                yield [*files, *((entry["Prefix"], None) for entry in page.get("CommonPrefixes", ()))]

    def head(self, address: Address) -> tuple[Stamp, str]:
        with _explained(address):
            answer = self._s3.head_object(Bucket=address.bucket, Key=address.key)
        metadata = {name.lower(): value for name, value in answer["Metadata"].items()}
        return stamp_of(answer["ContentLength"], answer["ETag"]), metadata.get(MARK, answer["ETag"])

    def get(self, address: Address, start: int = 0, length: int | None = None) -> tuple[bytes, Stamp]:
        if length is None and (found := self._shortcut.get(address)):
            return found[0], stamp_of(len(found[0]), found[1])
        part = {} if length is None else {"Range": f"bytes={start}-{start + length - 1}"}
        with _explained(address):
            try:
                data, answer = self._download(address, part)
            except exceptions.ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] == 416:  # The range starts past the end.
                    return b"", self.head(address)[0]
                raise
        self._shortcut.learn(address)
        size = int(answer["ContentRange"].rpartition("/")[2]) if "ContentRange" in answer else len(data)
        return data, stamp_of(size, answer["ETag"])

    def put(self, address: Address, file: BinaryIO, mark: str) -> None:
        with _explained(address):
            self._s3.upload_fileobj(file, address.bucket, address.key, {"Metadata": {MARK: mark}}, Config=_TRANSFER)

    def copy(self, source: Address, target: Address) -> None:
        kept = {"Metadata": {MARK: self.head(source)[1]}, "MetadataDirective": "REPLACE"}
        with _explained(target):
            original = {"Bucket": source.bucket, "Key": source.key}
            self._s3.copy(original, target.bucket, target.key, kept, Config=_TRANSFER)

    def delete(self, address: Address) -> None:
        with _explained(address):
            self._s3.delete_object(Bucket=address.bucket, Key=address.key)

    def _download(self, address: Address, part: dict[str, str], attempt: int = 1) -> tuple[bytes, dict[str, Any]]:
        answer = self._s3.get_object(Bucket=address.bucket, Key=address.key, **part)
        try:
            return answer["Body"].read(), answer
        except _BROKEN_BODY:  # boto3 retries only until an answer has begun.
            if attempt >= self._attempts:
                raise
        time.sleep(0.1 * 2**attempt)
        return self._download(address, part, attempt + 1)


@contextlib.contextmanager
def _explained(address: Address) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        # Only the code: the store's own words may quote the access key.
        code = error.response.get("Error", {}).get("Code", "no code")
        if code == "NoSuchBucket":
            raise no_such_bucket(address) from None
        status = 408 if code == "RequestTimeout" else error.response["ResponseMetadata"]["HTTPStatusCode"]
        raise failure(address, status, code) from None
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.SSOError):
        raise UsageError(
            f"{address}: no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_PROFILE, or give the machine a role. Each worker needs its own."
        ) from None
    except exceptions.ParamValidationError:
        raise UsageError(f"{address}: is no valid S3 URL. Write it as s3://bucket/folder.") from None
    except exceptions.BotoCoreError as error:
        raise failure(address, 0, type(error).__name__) from None
