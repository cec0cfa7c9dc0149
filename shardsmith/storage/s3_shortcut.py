"""Reads with a fraction of boto3's work a request, which would otherwise limit a worker's speed.

It repeats the form of a request that boto3 made successfully, and leaves every failure to boto3.
"""

import re
import threading
from typing import Any, NamedTuple
from urllib.parse import quote

import urllib3
from botocore import exceptions
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest

from shardsmith.storage.client import Address, Download, version_of
from shardsmith.storage.client_internals import s3_connections

_PLAIN_SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]+/\d+/([^/]+)/s3/aws4_request")


class _Route(NamedTuple):
    # Of the bucket, with a slash at its end.
    url: str
    region: str


class Shortcut:
    """Signs and sends the reads of one boto3 client, over its connections."""

    def __init__(self, session: Any, client: Any) -> None:
        self._credentials, self._connections = session.get_credentials(), s3_connections(client)
        self._routes: dict[str, _Route] = {}
        self._latest = threading.local()
        client.meta.events.register("before-send.s3.GetObject", self._note)

    def learn(self, address: Address) -> None:
        """To be called by a thread whose read of this object through boto3 has just succeeded."""
        if (request := getattr(self._latest, "request", None)) is None:  # It was made by an earlier client.
            return
        key = quote(address.key)
        signature = request.headers.get("Authorization", b"")
        signed = _PLAIN_SIGNATURE.match(signature.decode() if isinstance(signature, bytes) else signature)
        if signed and request.url.endswith(f"/{key}"):
            self._routes[address.bucket] = _Route(request.url.removesuffix(key), signed[1])

    def get(self, address: Address, headers: dict[str, str]) -> Download | None:
        """The object, or the range that `headers` name. None where boto3 must be asked."""
        if self._connections is None or (route := self._routes.get(address.bucket)) is None:
            return None
        request = AWSRequest("GET", route.url + quote(address.key), headers, stream_output=True)
        try:
            S3SigV4Auth(self._credentials.get_frozen_credentials(), "s3", route.region).add_auth(request)
            answer = self._connections.send(request.prepare())
            data = answer.raw.read()
        except (exceptions.BotoCoreError, urllib3.exceptions.HTTPError):
            return None
        if answer.status_code != (206 if headers else 200) or str(len(data)) != answer.headers.get("Content-Length"):
            return None
        size = int(answer.headers["Content-Range"].rpartition("/")[2]) if headers else len(data)
        return Download(data, version_of(size, answer.headers["ETag"]))

    def _note(self, request: Any, **_: object) -> None:
        self._latest.request = request
