"""What a scheduler passes, and what is refused before any cluster or store is reached."""

import json
import os
import pickle

import pytest

import beam_pipelines
from beam_pipelines import Options
from beam_pipelines.cli.operator_flags import as_command
from beam_pipelines.running import reaching_files
from shardsmith import TransientError, UsageError, storage
from tests.datasets import CAT, DOG, run_command
from transforms import open_job


def test_the_module_takes_the_flags_of_airflows_operator(source):
    source.pair("a/1")
    source.pair("b/1", [CAT, DOG])
    flags = [
        "--runner=DirectRunner",
        "--kind=detection",
        f"--source=train={source / 'a'}",
        f"--source=val={source / 'b'}",
    ]
    flags += [
        f"--output={source.output}",
        "--drop_class=dog",
        "--max_rejects=2%",
        "--json",
        "--labels=airflow-version=v3",
    ]
    summary = json.loads(run_command(*flags).stdout)
    assert (summary["ok"], list(summary["splits"]), summary["boxes"]["skipped"]) == (True, ["train", "val"], 1)
    verified = run_command("--runner=DirectRunner", "--command=verify", f"--source={source.output}", "--labels=a=b")
    assert (verified.returncode, verified.stderr) == (0, "Verified 2 records in 2 files.\n")
    refused = run_command("--runner=DirectRunner", "--json", "--kind=detection")
    assert (refused.returncode, "--source=PATH" in json.loads(refused.stdout)["error"]) == (2, True)


def test_switches_may_have_a_value_and_beams_flags_keep_their_spelling():
    flags = [
        "--kind=ctc",
        "--source=a",
        "--command=check",
        "--force=True",
        "--spaced=false",
        "--job_name=a_b",
        "--work_dir=c_d",
    ]
    assert as_command(flags) == ["check", "ctc", "a", "--force", "--job_name=a_b", "--work-dir=c_d"]


@pytest.mark.parametrize(
    "words",
    [
        ["--s3_secret_access_key=hunter2"],
        ["--aws_session_token", "hunter2"],
        ["--s3_endpoint_url=http://me:hunter2@127.0.0.1:9"],
        ["s3://me:hunter2@bucket/images"],
    ],
)
def test_a_secret_on_the_command_line_is_refused_and_not_repeated(source, words):
    result = run_command("convert", "detection", source.path, "-o", source.output, *words)
    assert (result.returncode, "environment" in result.stderr or "AWS_" in result.stderr) == (2, True)
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("runner", "flags", "error", "words"),
    [
        ("FlunkRunner", [], UsageError, "is not known. Choose from DirectRunner, DaskRunner"),
        ("PortableRunner", [], UsageError, "needs --job_endpoint"),
        ("SparkRunner", ["--job_server_java_launcher=no-java"], UsageError, "needs Java"),
        ("FlinkRunner", ["--max_reject=3"], UsageError, "Did you mean --max-rejects"),
        ("FlinkRunner", ["--flink_master=127.0.0.1:9"], TransientError, "no Flink JobManager answers"),
        ("PortableRunner", ["--job_endpoint=127.0.0.1:9", "--job_server_timeout=1"], TransientError, "no job server"),
    ],
)
def test_a_runner_that_cannot_work_says_why(source, runner, flags, error, words):
    source.pair("a")
    with pytest.raises(error, match=words):
        beam_pipelines.convert(
            "detection", source, output=source.output, options=Options(runner=runner), beam_args=flags
        )


def test_a_job_carries_the_endpoint_to_its_workers_and_no_credentials(source):
    source.pair("a")
    with reaching_files(["--s3_endpoint_url=http://127.0.0.1:7"]), open_job("detection", source) as job:
        carried = pickle.dumps(job)
    assert b"http://127.0.0.1:7" in carried
    assert not any(os.environ[name].encode() in carried for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))


def test_a_job_that_succeeds_and_leaves_no_manifest_has_failed(source, monkeypatch):
    source.pair("a")
    monkeypatch.setattr(
        "transforms.writing.saved_shards.remove_others",
        lambda *_, published_too: published_too and (source.output / "manifest.json").unlink(),
    )
    with pytest.raises(TransientError, match=r"left no manifest\.json"):
        source.convert()


@pytest.mark.parametrize(
    ("given", "meant"),
    [("S3://b/", "s3://b"), ("gs://b/a/./c/../d/", "gs://b/a/d"), ("s3://b//a[1] *", "s3://b/a[1] *")],
)
def test_a_url_has_one_spelling(given, meant):
    assert storage.absolute(given) == meant
