"""The parts of Beam that `beam_compat` relies on. When a new Beam fails one of these, that module must follow."""

import functools
import importlib
import inspect
import io
import pickle
import subprocess
import sys
import types

import pytest

from beam_pipelines import beam_compat

ENGINE = "runners.portability.fn_api_runner"
# By module and name: the parameters that we pass or override, in order.
FUNCTIONS = {
    f"{ENGINE}:FnApiRunner.run_stages": "self stage_context stages",
    f"{ENGINE}:FnApiRunner._get_bundle_manager": "self bundle_context_manager",
    f"{ENGINE}.worker_handlers:EmbeddedWorkerHandler": "unused_payload state provision_info worker_manager",
    f"{ENGINE}.worker_handlers:StateServicer.get_raw": "self state_key continuation_token",
    f"{ENGINE}.worker_handlers:StateServicer.append_raw": "self state_key data",
    f"{ENGINE}.worker_handlers:StateServicer.clear": "self state_key",
    "runners.worker.sdk_worker:SdkWorker.do_instruction": "self request",
    "runners.worker.sdk_worker:_Future.done": "",
    "runners.worker.data_plane:InMemoryDataChannel.inverse": "self",
    "runners.worker.statesampler:StateSampler.__init__": "self prefix counter_factory sampling_period_ms",
    "runners.portability.portable_runner:PortableRunner.create_job_service": "self options",
    "runners.portability.portable_runner:PortableRunner.create_job_service_handle": "self job_service options",
    "options.pipeline_options:PipelineOptions._add_argparse_args": "parser",
    "options.pipeline_options:_BeamArgumentParser.error": "self message",
    "options.pipeline_options_validator:PipelineOptionsValidator": "options runner",
    "options.pipeline_options_validator:PipelineOptionsValidator.validate": "self",
}
# By module and name: the attributes that its code must use, because we read, set or override them.
ATTRIBUTES = {
    f"{ENGINE}:FnApiRunner.run_stages": "_num_workers",
    f"{ENGINE}:FnApiRunner": "_get_bundle_manager run_stages",
    f"{ENGINE}.execution:BundleContextManager": "execution_context worker_handlers worker_handler_manager",
    f"{ENGINE}.worker_handlers:WorkerHandlerManager": "_process_bundle_descriptors",
    f"{ENGINE}.worker_handlers:WorkerHandler": "state",
    f"{ENGINE}.worker_handlers:EmbeddedWorkerHandler": "_process_bundle_descriptors data_conn worker.do_instruction",
    "runners.worker.data_plane:InMemoryDataChannel": "_inputs",
    "runners.portability.portable_runner:PortableRunner.create_job_service": "create_job_service_handle",
    "options.pipeline_options:PipelineOptions.get_all_options": "_flags",
}
MESSAGES = {
    "beam_fn_api_pb2": "Elements.Data Elements.Timers InstructionRequest InstructionResponse "
    "ProcessBundleDescriptor StateKey",
    "beam_job_api_pb2": "DescribePipelineOptionsRequest",
}


def find(part):
    module, _, name = part.partition(":")
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(f"apache_beam.{module}"))
    except (ImportError, AttributeError):
        pytest.fail(f"Beam no longer has {part}, which beam_compat.py uses")


@pytest.mark.parametrize("part", FUNCTIONS)
def test_a_function_has_its_parameters(part):
    assert " ".join(inspect.signature(find(part)).parameters) == FUNCTIONS[part], f"Beam has changed {part}"


@pytest.mark.parametrize("part", ATTRIBUTES)
def test_beam_still_uses_an_attribute(part):
    source = inspect.getsource(find(part))
    assert [name for name in ATTRIBUTES[part].split() if f".{name}" not in source] == [], f"Beam has changed {part}"


@pytest.mark.parametrize("module", MESSAGES)
def test_the_messages_exist(module):
    for name in MESSAGES[module].split():
        assert find(f"portability.api:{module}.{name}").FromString(b"").ByteSize() == 0


def test_the_samplers_only_default_is_its_period():
    defaults = find("runners.worker.statesampler:StateSampler.__init__").__defaults__
    assert defaults == (200,), "Beam has changed the defaults of StateSampler, which bundle_runner replaces"


def test_flags_can_be_listed_read_back_and_given_defaults():
    assert {"--job_name", "--flink_master"} <= set(beam_compat.flag_names())
    options = find("options.pipeline_options:PipelineOptions")(["--job_name=given"])
    beam_compat.add_default_flags(options, ["--job_name=default", "--project=default"])
    assert beam_compat.given_flags(options) == ["--job_name=default", "--project=default", "--job_name=given"]
    assert options.get_all_options(drop_default=True) == {"job_name": "given", "project": "default"}


def test_a_job_server_is_asked_for_its_flags_before_the_job_is_submitted():
    runner, asked = find("runners.portability.portable_runner:PortableRunner")(), []
    answer = find("portability.api:beam_job_api_pb2.DescribePipelineOptionsResponse")(options=[{"name": "its_own"}])
    beam_compat.before_submitting(runner, lambda options, ask: asked.append(ask()))
    options = find("options.pipeline_options:PipelineOptions")([])
    runner.create_job_service_handle(types.SimpleNamespace(DescribePipelineOptions=lambda request: answer), options)
    assert (beam_compat.has_job_server(runner), asked) == (True, [{"its_own"}])


def test_beam_loads_without_the_modules_that_we_hide():
    program = """if True:
        import sys
        from beam_pipelines import beam_compat
        beam_compat.trim()
        beam_compat.import_beam()
        print([name for name in (*beam_compat._OPTIONAL, *beam_compat._CLOUDS) if name in sys.modules])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[]\n", f"Beam now needs a module that import_beam hides: {done.stderr}"


def test_a_step_for_a_cluster_carries_a_closure_and_loads_without_our_package(source):
    from transforms import open_job
    from transforms.steps import primitives

    source.pair("a")
    offset = 10
    with open_job("detection", source) as job:
        sealed = primitives._sealed(primitives._Apply(lambda number, job: [number + offset], job))
    packed = find("internal.cloudpickle_pickler:_dumps")(sealed)

    class WithoutUs(pickle.Unpickler):
        def find_class(self, module, name):
            assert not module.startswith(("transforms", "shardsmith", "beam_pipelines"))
            return super().find_class(module, name)

    assert list(WithoutUs(io.BytesIO(packed)).load()(1)) == [11]
