"""A Beam newer than any that we have run, played by the installed one with private parts taken away or changed."""

import argparse
import subprocess
import sys
import types

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, execution
from apache_beam.testing.util import assert_that, equal_to

from beam_pipelines import LocalRunner, beam_compat
from beam_pipelines.runners import cluster
from beam_pipelines.runners.local.engine import try_out
from shardsmith import UsageError

CURE = r"does not work with Beam 3\.1\.0 \(.+\)\. Run pip install 'apache-beam<2\.\d+'"


@pytest.fixture(autouse=True)
def _untested(monkeypatch):
    monkeypatch.setattr(beam_compat, "installed_version", lambda: "3.1.0")
    try_out.cache_clear()


@pytest.mark.parametrize(("version", "is_tested"), [("2.70.0", True), ("2.79.1rc1", True), ("2.100.0.dev0", False)])
def test_versions_are_compared_as_numbers(monkeypatch, version, is_tested):
    monkeypatch.setattr(beam_compat, "installed_version", lambda: version)
    assert beam_compat.is_tested() == is_tested


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_local_runner_works_where_nothing_that_it_needs_has_changed(workers):
    with beam.Pipeline(LocalRunner(workers)) as pipeline:
        assert_that(pipeline | beam.Create([1, 2]) | beam.CombineGlobally(sum), equal_to([3]))


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (execution.BundleContextManager, "get_buffer", lambda self, buffer_id, transform_id, more: None),
        (execution.GroupingBuffer, "__iter__", lambda self: iter(())),  # It loses elements, and raises nothing.
        (FnApiRunner, "run_stages", None),
    ],
)
def test_a_changed_engine_says_what_to_install_and_conversions_do_without_it(source, monkeypatch, owner, name, changed):
    monkeypatch.setattr(owner, name, changed)
    with pytest.raises(UsageError, match=CURE):
        LocalRunner()
    source.pair("a")
    assert source.convert().images == (1, 1, 0, 0)


def test_a_graph_of_another_shape_says_what_to_install(source, monkeypatch):
    monkeypatch.setattr(beam.Pipeline, "visit", None)
    source.pair("a")
    with pytest.raises(UsageError, match=CURE):
        source.convert()


@pytest.mark.slow
def test_nothing_is_hidden_from_it_and_a_missing_module_says_what_to_install():
    program = """if True:
        import sys
        from beam_pipelines import beam_compat
        beam_compat.installed_version = lambda: "3.1.0"
        beam_compat.trim()
        beam_compat.import_beam()
        print("pyarrow" in sys.modules)
        sys.modules["apache_beam.runners.portability.fn_api_runner.execution"] = None
        from beam_pipelines import LocalRunner
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, "Run pip install 'apache-beam<" in done.stderr.splitlines()[-1]) == ("True\n", True)


def test_the_cluster_runners_do_without_each_private_part(monkeypatch):
    options = beam_compat.pipeline_options(["--job_name=given"])
    monkeypatch.setitem(sys.modules, "apache_beam.options.pipeline_options_validator", None)
    monkeypatch.setattr("apache_beam.options.pipeline_options._BeamArgumentParser", argparse.ArgumentParser)
    del vars(options)["_flags"]
    beam_compat.add_default_flags(options, ["--project=default"])
    assert (beam_compat.given_flags(options), beam_compat.option_faults(options, None)) == (["--job_name=given"], [])
    assert ("--flink_master" in beam_compat.flag_names(), beam_compat.job_server_id(object())) == (True, None)
    for members in ({}, {"create_job_service_handle": lambda job_service, options, more: None}):
        beam_compat.before_submitting(runner := types.SimpleNamespace(**members), pytest.fail)
        assert vars(runner) == members


def test_workers_with_another_beam_are_named():
    from apache_beam.portability.api import beam_fn_api_pb2
    from apache_beam.runners.worker.bundle_processor import _verify_descriptor_created_in_a_compatible_env as verify

    newer = {"capabilities": ["beam:version:sdk_base:apache/beam_python3.11_sdk:3.1.0"]}
    stage = beam_fn_api_pb2.ProcessBundleDescriptor(
        transforms={"step": {"environment_id": "new"}}, environments={"new": newer}
    )
    with pytest.raises(UsageError, match=f"workers have Beam {beam.__version__}, and"), cluster._explained():
        verify(stage)
