"""As much as can be shown of the recipes that need Docker or Google Cloud."""

import importlib.metadata
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.buckets import upload
from tests.datasets import run_command
from tests.services import program

pytestmark = pytest.mark.services


def test_the_compose_file_is_valid_and_publishes_only_on_loopback(project, tmp_path):
    command = [program("docker-compose"), "-f", project / "deploy/flink/compose.yaml", "config", "--format=json"]
    services = json.loads(subprocess.check_output(command, env=os.environ | {"DATA": str(tmp_path)}))["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    assert services["workers-2"]["network_mode"] == "service:taskmanager-2"
    assert services["workers-2"]["build"]["context"] == str(project)


def test_the_worker_image_has_our_beam_and_copies_what_exists(project):
    dockerfile = (project / "deploy/worker/Dockerfile").read_text()
    assert f"ARG BEAM={importlib.metadata.version('apache-beam')}\n" in dockerfile
    copied = [path for line in re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE) for path in line.split()]
    assert len(copied) == 7 and all((project / path).exists() for path in copied)


def test_dataflow_is_refused_a_local_folder_and_names_the_flags_that_it_lacks(gcs, source):
    source.pair("a")
    for place, words in ((source.path, "cannot see a local folder"), (upload(gcs, source.path, "few"), "project")):
        result = run_command(
            "convert",
            "detection",
            place,
            "-o",
            "gs://data/none",
            "--runner=dataflow",
            "--no_auth",
            "--temp_location=gs://data/temp",
        )
        assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_dataflow_gets_a_graph_and_the_package_from_an_install_with_no_checkout(project, gcs, source, tmp_path):
    from apache_beam.portability.api import beam_runner_api_pb2

    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--target"]
    subprocess.run([*pip, site, built_wheel(project, tmp_path)], check=True)
    source.pair("a")
    places = [upload(gcs, source.path, "dataflow/source"), "--output=gs://data/dataflow/output"]
    # A template makes Beam do all but submit the job.
    offline = ["--no_auth", "--template_location=gs://data/dataflow/job.json", "--dataflow_endpoint=http://localhost:9"]
    environment = {"PROJECT": "tests", "REGION": "europe-west1", "TEMP": "gs://data/dataflow/temp"}
    environment |= {"PYTHONPATH": str(site), "PATH": f"{site}/bin{os.pathsep}{os.environ['PATH']}"}
    command = [project / "deploy/dataflow/launch", "detection", *places, "--workers=50", *offline]
    result = subprocess.run(command, env=os.environ | environment, cwd=source.path, capture_output=True, text=True)
    assert (result.returncode, "ended without reaching its last step" in result.stderr) == (3, True), result.stderr

    job = gcs.get("dataflow/job.json")
    assert re.search(rb'"max_?num_?workers": 50', job, re.IGNORECASE)
    staged = {key.rpartition("/")[2]: gcs.get(key) for key in gcs.keys("dataflow/temp/")}
    graph = beam_runner_api_pb2.Pipeline.FromString(staged["pipeline.pb"])
    steps = {transform.unique_name for transform in graph.components.transforms.values()}
    assert {"ReadAnnotations", "GroupByImage", "AssignShards", "WriteShards", "PublishDataset"} <= steps
    assert len(staged["pipeline.pb"]) < 200_000

    (name,) = (name for name in staged if name.endswith(".whl"))
    assert "Requires-Dist: lxml" in str(
        zipfile.Path(io.BytesIO(staged[name]), f"{name.rsplit('-', 3)[0]}.dist-info/METADATA").read_text()
    )
    (tmp_path / name).write_bytes(staged[name])
    subprocess.run([*pip, tmp_path / "worker", tmp_path / name], check=True)
    assert build_in(tmp_path / "worker") == build_in(site)


def built_wheel(project, folder):
    for name in ("beam_pipelines", "shardsmith", "transforms", "pyproject.toml", "setup.py", "README.md", "LICENSE"):
        (shutil.copytree if (project / name).is_dir() else shutil.copy)(project / name, folder / "checkout" / name)
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "-w", folder]
    subprocess.run([*command, folder / "checkout"], check=True)
    shutil.rmtree(folder / "checkout")
    return next(folder.glob("*.whl"))


def build_in(site):
    code = "import transforms.build as build; print(build.code_digest(), build.__file__)"
    digest, file = subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True).split()
    assert file.startswith(str(site))
    return digest
