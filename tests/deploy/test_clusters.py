"""Each cluster is the one that its folder under deploy/ starts."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest
import requests

from tests import datasets
from tests.buckets import dataset_in, proxied, upload
from tests.conftest import installed
from tests.datasets import COMMAND, dataset_bytes
from tests.parts import write_large_tables
from tests.services import TOOLS, deployed, listening_addresses, wait_for
from transforms.config.option_text import flag_name

pytestmark = pytest.mark.services


# A launcher that takes a few objects for many. Its pages have 7 keys, which tells its requests from the workers'.
HANDING_OVER = """
from beam_pipelines import cli
from shardsmith.storage import key_ranges, s3
from transforms import listing_job
s3.S3Client.pages.__kwdefaults__["size"] = key_ranges._SMALL_LISTING = 7
listing_job.OBJECTS_WORTH_A_JOB, listing_job.OBJECTS_A_RANGE = 20, 500
cli.main()
"""


def run(*arguments, command=COMMAND, **settings):
    command = [*command, *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **settings)
    assert "Traceback" not in result.stderr
    return result.returncode, json.loads(result.stdout)


def convert(kind, source, output, *flags):
    status, summary = run("convert", kind, source, "--output", output, "--shards=8", *flags)
    assert status == 0, summary
    return summary


def replaced(flags, name, *others):
    return [*(flag for flag in flags if not flag.startswith(name)), *others]


def convert_while_killing(cluster, victims, s3, source, prefix):
    """From S3 to S3. While a request for an image is held up, it kills a process of each kind in `victims`."""
    images, killed = itertools.count(), []

    def kill(method, path):
        if path.endswith(".jpg") and (victim := victims.get(next(images))):
            assert listening_addresses(cluster.process.pid) == {"127.0.0.1"}
            (process := cluster.processes(victim)[-1]).kill()
            killed.append(process)

    with proxied(s3.endpoint) as proxy:
        proxy.fault = kill
        convert("detection", source, f"s3://data/{prefix}", f"--s3_endpoint_url={proxy.endpoint}", *cluster.words)
    assert len(killed) == len(victims)
    return dataset_in(s3, prefix)


@contextlib.contextmanager
def stopped_while_writing(cluster, number, s3, source, prefix):
    """Signals a launcher, and gives its JSON. Its requests for images are held up, so the job cannot end by itself."""
    writing, released = threading.Event(), threading.Event()

    def hold(method, path):
        if path.endswith(".jpg"):
            writing.set()
            proxy.lock.release()  # So that other requests pass.
            released.wait()
            proxy.lock.acquire()

    with proxied(s3.endpoint) as proxy:
        proxy.fault = hold
        command = [*COMMAND, "convert", "detection", source, f"--output=s3://data/{prefix}", "--json", *cluster.words]
        command.append(f"--s3_endpoint_url={proxy.endpoint}")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launcher:
            try:
                announcement = next(line for line in launcher.stderr if line.startswith("Job "))
                assert writing.wait(300)
                launcher.send_signal(number)
                summary = json.loads(launcher.communicate(timeout=60)[0])
                assert (launcher.returncode, summary["job_id"] in announcement) == (128 + number, True)
                yield summary
            finally:
                released.set()
                launcher.kill()


@pytest.fixture(scope="session")
def large_source(s3_server, tmp_path_factory):
    """A folder that fills three pages of a listing, mostly with litter, and its copy in S3."""
    folder = tmp_path_factory.mktemp("large")
    for number in range(60):
        (folder / f"{number}.jpg").write_bytes(datasets.encoded(datasets.picture()))
        (folder / f"{number}.xml").write_text(datasets.voc(f"{number}.jpg"))
    for name in ("unlabelled.jpg", "z.bin", *(f"~${number}" for number in range(2100))):
        (folder / name).touch()
    return folder, upload(s3_server, folder, "sources/large")


def ask_flink(summary, subject=""):
    return requests.get(f"{summary['job_url'].partition('/#')[0]}/jobs/{summary['job_id']}{subject}", timeout=30).json()


@pytest.fixture
def other_version(project, tmp_path):
    """Settings under which the launcher has other code than the workers."""
    for package in ("beam_pipelines", "shardsmith", "transforms"):
        shutil.copytree(project / package, tmp_path / "other" / package)
    (tmp_path / "other/shardsmith/version.py").write_text('VERSION = "9.9"\n')
    return {"cwd": tmp_path / "other"}


class SameBytes:
    def test_bccd_gives_the_local_bytes_from_several_workers(self, cluster, data, local_bytes, tmp_path):
        assert convert("detection", data / "bccd", tmp_path, *cluster.words)["workers"] >= 2
        assert dataset_bytes(tmp_path) == local_bytes("bccd")
        assert listening_addresses(cluster.process.pid) == {"127.0.0.1"}

    def test_so_does_another_kind_that_grows_with_settled_splits(self, cluster, data, tmp_path):
        options = {"kind": "segmentation", "palette": "camvid11", "split": "train=0.7,val=0.3", "shards": 8}
        earlier = datasets.convert(data / "camvid", output=tmp_path / "local", ignore=["0016E5_079*"], **options)
        shutil.copytree(earlier.output, grown := tmp_path / "grown")
        switches = dict.fromkeys(["stratify", "near_duplicates", "incremental", "force"], True)
        flags = [*self.other_way(cluster.words), "--palette=camvid11", f"--split={options['split']}"]
        flags.append("--container=parquet")
        summary = convert("segmentation", data / "camvid", grown, *flags, *map(flag_name, switches))
        assert (summary["workers"] >= 2, summary["images"]["written"] > earlier.images[1]) == (True, True)
        local = datasets.convert(data / "camvid", output=earlier.output, container="parquet", **options, **switches)
        assert dataset_bytes(grown) == dataset_bytes(local.output)


@pytest.mark.xdist_group("flink")
class TestFlink(SameBytes):
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls):
        with deployed("flink", "flink", "flink-job-server") as cluster:
            yield cluster

    def other_way(self, flags):
        """Beam starts the job server."""
        loopback = "-Djava.net.preferIPv4Stack=true", "--add-opens=java.base/java.net=ALL-UNNAMED"
        java = *loopback, "--add-opens=java.base/java.util=ALL-UNNAMED", f"-javaagent:{TOOLS}/loopback-agent/agent.jar"
        jar = f"--flink_job_server_jar={TOOLS}/flink-job-server/job-server.jar"
        return replaced(flags, "--job_endpoint", jar, *(f"--job_server_jvm_property={flag}" for flag in java))

    def test_a_misspelt_flag_of_the_job_servers_is_refused(self, cluster, source):
        source.pair("a")
        status, summary = run(
            "convert", "detection", source.path, "-o", source.output, *cluster.words, "--object_reusse"
        )
        assert (status, "Did you mean --object_reuse?" in summary["error"]) == (2, True)

    def test_workers_with_another_version_say_so(self, cluster, source, other_version):
        source.pair("a")
        status, summary = run("convert", "detection", source.path, "-o", source.output, *cluster.words, **other_version)
        assert (status, "and the launcher 9.9" in summary["error"]) == (2, True), summary

    def test_failed_data_fails_the_job_in_its_last_task_and_leaves_its_counts(self, cluster, source):
        source.pair("a")
        source.write("a.jpg", b"")
        status, summary = run("convert", "detection", source.path, "-o", source.output, *cluster.words)
        assert (status, summary["images"]["rejected"], ask_flink(summary)["state"]) == (1, 1, "FAILED")
        assert summary["error"] in ask_flink(summary, "/exceptions")["root-exception"]
        steps = ask_flink(summary)["vertices"]
        tasks = [(step["name"], ask_flink(summary, f"/vertices/{step['id']}")["subtasks"]) for step in steps]
        assert not [name for name, parts in tasks if "WriteShards" in name and any(part["attempt"] for part in parts)]
        assert "images_rejected" in str(ask_flink(summary, "/accumulators"))

    def test_ctrl_c_cancels_the_job(self, cluster, s3, bccd_in_s3, prefix):
        with stopped_while_writing(cluster, signal.SIGINT, s3, bccd_in_s3, prefix) as summary:
            wait_for(lambda: ask_flink(summary)["state"] == "CANCELED", seconds=15)

    def test_it_outlives_a_python_worker_and_a_task_manager(self, cluster, s3, bccd_in_s3, local_bytes, prefix):
        victims = {80: "worker/boot", 260: "TaskManagerRunner"}
        assert convert_while_killing(cluster, victims, s3, bccd_in_s3, prefix) == local_bytes("bccd")


@pytest.mark.xdist_group("spark")
class TestSpark(SameBytes):
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls):
        with deployed("spark", "spark", "spark-job-server") as cluster:
            yield cluster

    def other_way(self, flags):
        return replaced(flags, "--runner", "--runner=PortableRunner")

    def test_workers_that_lack_the_package_say_so(self, cluster, source, tmp_path):
        source.pair("a")
        (tmp_path / "transforms.py").touch()
        hidden = f"--environment_option=process_variables=PYTHONPATH={tmp_path}"
        status, summary = run("convert", "detection", source.path, "-o", source.output, *cluster.words, hidden)
        assert (status, "so it lacks shardsmith" in summary["error"]) == (2, True), summary

    def test_sigterm_cancels_the_job(self, cluster, s3, bccd_in_s3, prefix):
        with stopped_while_writing(cluster, signal.SIGTERM, s3, bccd_in_s3, prefix):
            wait_for(lambda: not cluster.processes("CoarseGrainedExecutorBackend"), seconds=30)


@pytest.mark.xdist_group("dask")
class TestDask(SameBytes):
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls):
        installed("distributed", "dask")
        with deployed("dask") as cluster:
            yield cluster

    def test_tables_that_are_read_in_parts_give_the_local_bytes(self, cluster, source, tmp_path):
        write_large_tables(source)
        convert("detection", source / "coco", tmp_path / "cluster", source / "csv", *cluster.words)
        local = source.convert("coco", "csv", shards=8)
        assert (dataset_bytes(tmp_path / "cluster"), local.box_counts) == (dataset_bytes(local.output), (80, 80, 0, 0))

    def other_way(self, flags):
        return [*flags, "--workers=3"]

    def test_an_incremental_run_keeps_shards(self, cluster, source, tmp_path):
        for number in range(30):
            source.pair(str(number))
        shutil.copytree(source.convert(shards=8).output, grown := tmp_path / "grown")
        source.pair("0", [("ant", 1, 1, 9, 9)])
        source.pair("new")
        assert convert("detection", source.path, grown, "--incremental", *cluster.words)["shards_kept"] == 7
        assert dataset_bytes(grown) == dataset_bytes(source.convert(shards=8, incremental=True).output)

    def test_workers_list_a_large_bucket_and_give_the_local_bytes(self, cluster, s3, large_source, prefix, tmp_path):
        folder, url = large_source
        with proxied(s3.endpoint) as proxy:
            flags = f"--output=s3://data/{prefix}", "--job_name=mine", f"--s3_endpoint_url={proxy.endpoint}"
            command = [sys.executable, "-c", HANDING_OVER, "convert", "detection", url, "--json", *flags]
            result = subprocess.run([*command, *cluster.words], capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stderr
        assert dataset_in(s3, prefix) == dataset_bytes(datasets.convert(folder, output=tmp_path).output)
        first, second = (line for line in result.stderr.splitlines() if line.startswith("Job "))
        assert (job_id := json.loads(result.stdout)["job_id"]) in second and job_id not in first
        lists = [path for _, path in proxy.requests if "prefix=sources%2Flarge%2F" in path]
        assert 7 * sum("max-keys=7" in path for path in lists) < 2222 / 10
        assert sum("max-keys=1000" in path and "start-after=sources%2Flarge%2F~" in path for path in lists) >= 2
        assert not [key for key in s3.keys(f"{prefix}/") if "/listing/" in key]

    def test_a_listing_that_is_refused_to_the_workers_says_so(self, cluster, s3, large_source, tmp_path):
        with proxied(s3.endpoint) as proxy:
            proxy.fault = lambda method, path: 403 if "max-keys=1000" in path else None
            flags = "--work-dir", tmp_path, f"--s3_endpoint_url={proxy.endpoint}", *cluster.words
            launcher = sys.executable, "-c", HANDING_OVER
            status, summary = run("check", "detection", large_source[1], *flags, command=launcher)
        assert (status, "sources/large: access was refused" in summary["error"]) == (2, True), summary
        assert summary["job_id"] and not list(tmp_path.iterdir())

    def test_a_check_reports_bad_data(self, cluster, source, tmp_path):
        source.pair("a")
        source.write("a.jpg", b"")
        status, summary = run("check", "detection", source.path, "--work-dir", tmp_path, *cluster.words)
        assert (status, [group["code"] for group in summary["findings"]]) == (1, ["not-an-image"])
        assert summary["job_id"] and summary["job_url"].startswith("http://127.0.0.1:")

    def test_sigterm_cancels_the_job(self, cluster, s3, bccd_in_s3, prefix):
        with (
            stopped_while_writing(cluster, signal.SIGTERM, s3, bccd_in_s3, prefix),
            installed("distributed", "dask").Client(cluster.words[-1].partition("=")[2]) as client,
        ):
            wait_for(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)), seconds=15)

    def test_workers_with_another_version_say_so(self, cluster, source, other_version):
        source.pair("a")
        status, summary = run("convert", "detection", source.path, "-o", source.output, *cluster.words, **other_version)
        assert (status, "and the launcher 9.9" in summary["error"]) == (2, True), summary

    @pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs a path that each process sees differently")
    @pytest.mark.parametrize("hidden", ["source", "output"])
    def test_workers_that_cannot_see_a_folder_say_which(self, cluster, source, tmp_path, hidden):
        source.pair("a")
        places = {"source": source.path, "output": source.output, hidden: f"/proc/self/cwd/{hidden}"}
        status, summary = run(
            "convert", "detection", places["source"], "-o", places["output"], *cluster.words, cwd=tmp_path
        )
        assert (status, f"cannot see this {hidden}. Mount it" in summary["error"]) == (2, True), summary

    def test_it_outlives_a_worker(self, cluster, s3, bccd_in_s3, local_bytes, prefix):
        assert convert_while_killing(cluster, {150: "spawn_main"}, s3, bccd_in_s3, prefix) == local_bytes("bccd")
