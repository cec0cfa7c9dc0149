"""One worker reading from a local S3 server that answers late: python -m benchmarks.object_storage FOLDER"""

import argparse
import asyncio
import contextlib
import os
import sys
import tempfile
import threading
from pathlib import Path

from benchmarks.comparison import SHARDSMITH, print_table
from benchmarks.corpus import build_corpus
from benchmarks.timing import Command, Measurement, measure
from tests import buckets, services

_ONE_AT_A_TIME = """
import boto3
s3 = boto3.client("s3")
for page in s3.get_paginator("list_objects_v2").paginate(Bucket="data", Prefix="corpus/"):
    for entry in page["Contents"]:
        s3.get_object(Bucket="data", Key=entry["Key"])["Body"].read()
"""


def delayed(port: int, seconds: float) -> str:
    """The endpoint of a relay that holds each request back. It parses nothing, to leave the cores to the others."""

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, pause: float) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                await asyncio.sleep(pause)
                writer.write(data)

    async def connect(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(relay(from_client, to_server, seconds), relay(from_server, to_client, 0))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the server's data: 200 kB an image")
    parser.add_argument("--images", type=int, default=2_000)
    parser.add_argument("--delay", type=float, default=0.02, help="in seconds")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus = build_corpus(arguments.folder, arguments.images)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder, services.seaweed(Path(folder)) as endpoint:
        source = buckets.upload(buckets.S3Bucket(endpoint), corpus, "corpus")
        check: Command = [*SHARDSMITH, "check", "detection", source, "--workers=1"]
        os.environ["AWS_ENDPOINT_URL"] = delayed(int(endpoint.rpartition(":")[2]), arguments.delay)
        results: dict[str, list[Measurement]] = {
            "Only reading, one request at a time": [measure([[sys.executable, "-c", _ONE_AT_A_TIME]])],
            "`shardsmith check --workers 1`": [measure([check]) for _ in range(arguments.rounds)],
        }
    print_table(results)


if __name__ == "__main__":
    main()
