"""Listing a bucket that answers late, for several ways to name objects: python -m benchmarks.listing

The server holds the keys in memory and only lists them. --seaweed fills a real one instead, which takes minutes.
"""

import argparse
import bisect
import contextlib
import http.server
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from shardsmith import storage
from shardsmith.storage import objects
from tests import buckets, services
from tests.key_names import NAMINGS

_ENTRY = (
    "<Contents><Key>{}</Key><LastModified>2024-05-01T12:00:00.000Z</LastModified><ETag>&quot;{:032x}&quot;</ETag>"
    "<Size>100000</Size><StorageClass>STANDARD</StorageClass></Contents>"
)
_PAGE = (
    '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><EncodingType>url</EncodingType>'
    "<IsTruncated>{}</IsTruncated><NextContinuationToken>{}</NextContinuationToken>{}</ListBucketResult>"
)


@contextlib.contextmanager
def in_memory(keys: list[str], content: bytes = b"") -> Iterator[str]:
    """The endpoint of another process, which answers ListObjectsV2 for sorted keys. Each object holds `content`."""
    entries = [_ENTRY.format(quote(key), number) for number, key in enumerate(keys)]

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, *_: Any) -> None:
            pass

        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            start = int(query.get("continuation-token") or bisect.bisect_right(keys, query.get("start-after", "")))
            end = start + int(query.get("max-keys", 1000))
            body = _PAGE.format(str(end < len(keys)).lower(), end, "".join(entries[start:end])).encode()
            self.answer(200, body if "list-type" in query else content)

        def do_HEAD(self) -> None:
            self.answer(404, b"")

        def answer(self, status: int, body: bytes) -> None:
            self.send_response(status)
            self.send_header("ETag", '"tag"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        (process := multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            process.kill()


@contextlib.contextmanager
def in_seaweed(keys: list[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, services.seaweed(Path(folder)) as endpoint:
        bucket = buckets.S3Bucket(endpoint)
        objects.each(lambda key: bucket.put(key, b""), keys)
        yield endpoint


def compare(proxy: buckets.Proxy) -> str:
    """The figures of a row. The first side is boto3's paginator, which does less than a listing in one thread would."""
    os.environ["AWS_ENDPOINT_URL"] = proxy.endpoint
    objects._client.cache_clear()
    objects._reach("s3://data")
    bucket = buckets.S3Bucket(proxy.endpoint)
    started = time.perf_counter()
    expected = bucket.keys("in/")
    plain, pages = time.perf_counter() - started, len(proxy.requests)
    started = time.perf_counter()
    listed = [ref.location for folder in storage.walk("s3://data/in", lambda _: False) for ref in folder.refs]
    divided, requests = time.perf_counter() - started, len(proxy.requests) - pages
    if sorted(listed) != sorted(f"s3://data/{key}" for key in expected):
        raise SystemExit("The listings differ.")
    return f"{plain:.1f} s, {pages} requests | {divided:.1f} s, {requests} requests | {plain / divided:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=200_000)
    parser.add_argument("--delay", type=float, default=0.1, help="in seconds")
    parser.add_argument("--names", nargs="+", choices=NAMINGS, default=list(NAMINGS))
    parser.add_argument("--seaweed", action="store_true")
    arguments = parser.parse_args()
    print("| Names | A page at a time | Divided | Times as fast |\n|---|---|---|---|")
    for naming in arguments.names:
        keys = sorted(f"in/{NAMINGS[naming](number)}" for number in range(arguments.objects))
        server = in_seaweed if arguments.seaweed else in_memory
        with server(keys) as endpoint, buckets.proxied(endpoint, arguments.delay) as proxy:
            print(f"| {naming} | {compare(proxy)} |", flush=True)


if __name__ == "__main__":
    main()
