"""Real servers for the tests, each on loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.conftest import PROJECT, installed, lacking

TOOLS = Path(os.environ.get("SHARDSMITH_TOOLS", PROJECT / ".venv/tools"))


_ports_given = set()


def free_port():
    """The system may offer a port again before its first taker has bound it."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def wait_for(condition, seconds=120, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(pause)
    return result


def program(name):
    if not (path := shutil.which(name, path=f"{TOOLS / 'programs/bin'}{os.pathsep}{os.environ['PATH']}")):
        lacking(f"{name} is not installed; scripts/setup-services installs it")
    return path


def listening_addresses(pid):
    addresses = set()
    for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            addresses |= {entry.laddr.ip for entry in process.net_connections() if entry.status == "LISTEN"}
    return {address.removeprefix("::ffff:") for address in addresses}


@dataclass
class Deployment:
    process: subprocess.Popen
    # What its start script printed.
    words: list[str]

    def processes(self, word):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [child] if word in " ".join(child.cmdline()) else []
        return found


@contextlib.contextmanager
def deployed(target, *tools):
    for tool in tools:
        if not (TOOLS / tool / "installed").exists():
            lacking(f"{tool} is not installed; deploy/{target}/start --install installs it")
    environment = os.environ | {"SHARDSMITH_PYTHON": sys.executable}
    with subprocess.Popen([PROJECT / "deploy" / target / "start"], stdout=subprocess.PIPE, env=environment) as process:
        try:
            words = process.stdout.readline().decode().split()
            assert words, f"deploy/{target}/start failed"
            yield Deployment(process, words)
        finally:
            started = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            process.terminate()
    psutil.wait_procs(started, timeout=10)
    assert not [child for child in started if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]


@contextlib.contextmanager
def seaweed(folder):
    """Gives the endpoint of an S3 server that accepts only the tests' credentials."""
    boto3, weed = installed("boto3", "aws"), program("weed")
    keys = {"accessKey": os.environ["AWS_ACCESS_KEY_ID"], "secretKey": os.environ["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = {part: free_port() for part in parts}
    command = [weed, "server", "-ip=127.0.0.1", f"-dir={folder}", "-s3", f"-s3.config={folder}/s3.json"]
    command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=200", "-volume.max=200"]
    command += [f"-{part}={port}" for part, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with _running(command, folder, ports["s3.port"]) as server:
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="data")
        client.put_object(Bucket="data", Key="ready", Body=b"yes")
        assert listening_addresses(server.pid) == {"127.0.0.1"}
        yield endpoint


@contextlib.contextmanager
def gcs_emulator(folder):
    installed("gcp_storage_emulator", "test-services")
    port = free_port()
    # It queues only five connections, and a client whose connection is dropped waits a second before its next try.
    launch = "import runpy, socketserver; socketserver.TCPServer.request_queue_size = 128; "
    launch += "runpy.run_module('gcp_storage_emulator', run_name='__main__')"
    command = [sys.executable, "-c", launch, "start", "--host=127.0.0.1", f"--port={port}"]
    with _running([*command, "--in-memory", "--default-bucket=data"], folder, port):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def _running(command, folder, port):
    def listens():
        assert server.poll() is None, (folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with open(folder / "log", "wb") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            wait_for(listens)
            yield server
        finally:
            server.kill()
