"""The DAG, run by a real scheduler."""

import os
import subprocess

import pytest
import requests

from shardsmith import read_manifest
from tests.datasets import dataset_bytes
from tests.services import TOOLS, deployed, listening_addresses, wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("airflow")]


@pytest.fixture(scope="module")
def trigger():
    with deployed("airflow", "airflow") as airflow, requests.Session() as session:
        (url,) = airflow.words
        session.headers["Authorization"] = f"Bearer {session.get(f'{url}/auth/token').json()['access_token']}"
        dag = f"{url}/api/v2/dags/shardsmith"
        errors = f"{url}/api/v2/importErrors"
        wait_for(lambda: session.get(dag).ok or session.get(errors).json()["import_errors"], 300, 1)
        assert session.get(errors).json()["import_errors"] == []

        assert session.get(dag).json()["max_active_runs"] == 1
        limits = [task["execution_timeout"] for task in session.get(f"{dag}/tasks").json()["tasks"]]
        assert [limit["seconds"] for limit in limits] == [6 * 3600] * 2

        def run(day, **conf):
            """The state and the number of tries of each task, once the run has ended or waits for a retry."""
            session.post(
                f"{dag}/dagRuns", json={"dag_run_id": day, "logical_date": f"{day}T00:00:00Z", "conf": conf}
            ).raise_for_status()

            def settled():
                state = session.get(f"{dag}/dagRuns/{day}").json()["state"]
                tasks = session.get(f"{dag}/dagRuns/{day}/taskInstances").json()["task_instances"]
                found = {task["task_id"]: (task["state"], task["try_number"]) for task in tasks}
                if state in ("success", "failed") or found["convert"][0] == "up_for_retry":
                    return state, found
                return None

            return wait_for(settled, 300, 1)

        yield run
        assert listening_addresses(airflow.process.pid) == {"127.0.0.1"}


def test_it_converts_into_the_dates_folder_and_verifies(trigger, data, local_bytes, tmp_path):
    flags = {"shards": 8, "force": True, "skip_difficult": False}
    outcome = trigger("2025-03-01", sources=[str(data / "bccd")], output=str(tmp_path), flags=flags)
    assert outcome == ("success", {"convert": ("success", 1), "verify": ("success", 1)})
    assert dataset_bytes(tmp_path / "2025-03-01") == local_bytes("bccd")


def test_it_keeps_one_dataset_up_to_date(trigger, source):
    source.pair("a")
    source.convert()
    source.pair("b", [("ant", 1, 1, 9, 9)])
    outcome = trigger("2025-03-04", sources=[str(source.path)], output=str(source.output), incremental=True)
    assert outcome == ("success", {"convert": ("success", 1), "verify": ("success", 1)})
    assert read_manifest(source.output).names_by_id == {1: "cat", 2: "ant"}


def test_bad_data_fails_it_with_no_retry(trigger, source):
    source.pair("a")
    source.write("a.jpg", b"")
    outcome = trigger("2025-03-02", sources=[str(source.path)], output=str(source.output))
    assert outcome == ("failed", {"convert": ("failed", 1), "verify": ("upstream_failed", 0)})
    assert "not-an-image" in (source.output / "2025-03-02/.shardsmith/findings.jsonl").read_text()


def test_a_passing_fault_is_retried(trigger, source):
    source.pair("a")
    flags = {"dask_client_address": "tcp://127.0.0.1:9", "dask_connection_timeout": 1}
    state, tasks = trigger(
        "2025-03-03", sources=[str(source.path)], output=str(source.output), runner="DaskRunner", flags=flags
    )
    assert (state, tasks["convert"]) == ("running", ("up_for_retry", 1))


def test_a_task_that_runs_out_of_time_ends_its_command(trigger, project, tmp_path):
    script = """if True:
        import psutil, subprocess, shardsmith_dag
        command = psutil.Process(subprocess.Popen(["sleep", "60"]).pid)
        shardsmith_dag.convert.on_kill()
        print("running:", command.is_running())
    """
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path), "PYTHONPATH": str(project / "deploy/airflow")}
    printed = subprocess.check_output([TOOLS / "airflow/bin/python", "-B", "-c", script], env=environment, text=True)
    assert "running: False" in printed
