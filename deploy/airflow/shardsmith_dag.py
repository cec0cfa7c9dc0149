"""Converts a dataset into a folder for each logical date, or keeps one folder up to date, then verifies it."""

import datetime
import os
import re
import subprocess
from typing import Any

import psutil
from airflow.providers.apache.beam.operators.beam import BeamRunPythonPipelineOperator
from airflow.sdk import DAG, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowException, AirflowFailException

# The Python that has shardsmith. Airflow keeps an environment of its own, as their pins differ.
PYTHON = os.environ.get("SHARDSMITH_PYTHON", "python3")
# No retry cures these.
FINAL_STATUSES = {1: "The data failed its checks.", 2: "The parameters or the set-up are wrong."}


def failure(status: int) -> Exception:
    if status in FINAL_STATUSES:
        return AirflowFailException(f"{FINAL_STATUSES[status]} The log above has the cause and the cure.")
    return AirflowException(f"shardsmith ended with status {status}, which a retry may cure.")


class Convert(BeamRunPythonPipelineOperator):
    def execute(self, context: Any) -> str:
        params, run = context["params"], context["dag_run"]
        output = params["output"].rstrip("/")
        is_incremental = params["incremental"] or params["flags"].get("incremental") in (True, "true")
        if not is_incremental:
            # A run that was triggered by hand may have no logical date.
            output += f"/{run.logical_date or run.run_after:%Y-%m-%d}"
        self.runner = params["runner"]
        self.pipeline_options = {
            **params["flags"],
            **({"incremental": True} if is_incremental else {}),
            "kind": params["kind"],
            "source": params["sources"],
            "output": output,
        }
        try:
            super().execute(context)
        except AirflowException as error:
            # The operator gives the exit status only in words.
            if status := re.search(r"return code (\d+)", str(error)):
                raise failure(int(status[1])) from error
            raise
        return output

    def on_kill(self) -> None:
        # After a time-out, the operator would leave its command running, and that would refuse the retry.
        commands = psutil.Process().children()
        for command in commands:
            command.terminate()
        for command in psutil.wait_procs(commands, timeout=30)[1]:
            command.kill()
        super().on_kill()


@task
def verify(output: str) -> None:
    # verify takes S3's endpoint from the environment only.
    endpoint = get_current_context()["params"]["flags"].get("s3_endpoint_url")
    environment = os.environ | ({"AWS_ENDPOINT_URL_S3": endpoint} if endpoint else {})
    command = [PYTHON, "-P", "-m", "beam_pipelines", "verify", output]
    if status := subprocess.run(command, env=environment).returncode:
        raise failure(status)


with DAG(
    "shardsmith",
    description=__doc__,
    # Give the parameters your own defaults, then a schedule such as "@daily".
    schedule=None,
    start_date=datetime.datetime(2025, 1, 1, tzinfo=datetime.UTC),
    # Runs may share a folder, and the retry of each would take it from the other.
    max_active_runs=1,
    # A retry keeps the shards that the attempt before it finished.
    default_args={
        "retries": 3,
        "retry_delay": datetime.timedelta(minutes=5),
        "retry_exponential_backoff": 2,
        # An attempt that hangs would hold back all later runs.
        "execution_timeout": datetime.timedelta(hours=6),
    },
    params={
        "kind": Param("detection", enum=["detection", "segmentation", "classification", "fsns", "ctc"]),
        "sources": Param(["/data/source"], type="array", minItems=1, description="Folders, files or URLs."),
        "output": Param("/data/records", type="string", minLength=1, description="Gets a folder for each date."),
        "incremental": Param(False, type="boolean", description="Keep one dataset up to date in the output itself."),
        "runner": Param("DirectRunner", type="string"),
        "flags": Param({}, type="object", description='Ours and Beam\'s, such as {"max_rejects": "2%"}.'),
    },
):
    convert = Convert(task_id="convert", py_interpreter=PYTHON, py_options=["-P", "-m"], py_file="beam_pipelines")
    verify(convert.output)
