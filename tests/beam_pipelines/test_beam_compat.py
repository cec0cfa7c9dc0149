"""The parts of Beam that `beam_compat` relies on. When a new Beam fails one of these, that module must follow."""

import ast
import functools
import importlib
import inspect
import io
import pickle
import re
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
    f"{ENGINE}.fn_runner:BundleManager.process_bundle": "self inputs expected_outputs fired_timers "
    "expected_output_timers dry_run",
    f"{ENGINE}.execution:BundleContextManager.get_buffer": "self buffer_id transform_id",
    f"{ENGINE}.execution:ListBuffer.partition": "self n",
    f"{ENGINE}.execution:GroupingBuffer.partition": "self n",
    "runners.worker.data_plane:InMemoryDataChannel.output_stream": "self instruction_id transform_id",
    "runners.worker.sdk_worker:SdkWorker.do_instruction": "self request",
    "runners.worker.sdk_worker:_Future.done": "",
    "runners.worker.statesampler:StateSampler.__init__": "self prefix counter_factory sampling_period_ms",
    "runners.portability.portable_runner:PortableRunner.create_job_service": "self options",
    "runners.portability.portable_runner:PortableRunner.create_job_service_handle": "self job_service options",
    "options.pipeline_options:PipelineOptions._add_argparse_args": "parser",
    "options.pipeline_options_validator:PipelineOptionsValidator": "options runner",
    "options.pipeline_options_validator:PipelineOptionsValidator.validate": "self",
    # For deploy/worker/boot, which must start where our package is missing.
    "runners.worker.sdk_worker_main:main": "unused_argv",
}
# By module and name: the attributes that its code must use, because we read, set or override them.
ATTRIBUTES = {
    f"{ENGINE}:FnApiRunner.run_stages": "_num_workers",
    f"{ENGINE}:FnApiRunner": "_get_bundle_manager run_stages",
    f"{ENGINE}.execution:BundleContextManager": "execution_context worker_handlers pcoll_buffers stage",
    f"{ENGINE}.execution:GroupingBuffer": "_pre_grouped_coder _key_coder _table",
    f"{ENGINE}.worker_handlers:WorkerHandler": "state",
    f"{ENGINE}.worker_handlers:EmbeddedWorkerHandler": "_process_bundle_descriptors data_conn worker.do_instruction",
    "runners.worker.data_plane:InMemoryDataChannel": "_inputs",
    "runners.portability.portable_runner:PortableRunner.create_job_service": "create_job_service_handle",
    "runners.portability.portable_runner:PipelineResult.cancel": "_job_id",
    "options.pipeline_options:PipelineOptions.get_all_options": "_flags",
}
MESSAGES = {
    "beam_fn_api_pb2": "Elements.Data InstructionRequest InstructionResponse ProcessBundleDescriptor StateKey",
    "beam_job_api_pb2": "DescribePipelineOptionsRequest",
    "beam_provision_api_pb2": "GetProvisionInfoRequest",
}
# What any other module may take from Beam: the parts that its documentation offers to users.
PUBLIC = re.compile(
    r"apache_beam(\.([A-Z]\w*|coders|typehints|options\.pipeline_options|runners\.(create_runner|dask\.dask_runner)"
    r"|runners\.PipelineRunner|pipeline\.PipelineVisitor|metrics|pvalue\.AsSideInput|window\.GlobalWindows)"
    r"(\.[A-Za-z]\w*)*)?"
)


def find(part):
    module, _, name = part.partition(":")
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(f"apache_beam.{module}"))
    except (ImportError, AttributeError):
        pytest.fail(f"Beam no longer has {part}, which beam_compat.py uses")


def private_parts(code):
    """The parts of Beam outside `PUBLIC` that the code names, and the private attributes that it does not own."""
    nodes, imported = list(ast.walk(ast.parse(code))), {"import_beam()": "apache_beam"}
    names = []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [prefix + alias.name for alias in node.names]
            imported |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    inner = {node.value for node in attributes}
    for first, _, rest in (ast.unparse(node).partition(".") for node in attributes if node not in inner):
        names += [f"{imported[first]}.{rest.partition('(')[0]}"] if first in imported else []
    found = {name for name in names if name.startswith("apache_beam") and not PUBLIC.fullmatch(name)}

    beams = {name for text in (*FUNCTIONS, *ATTRIBUTES.values()) for name in re.findall(r"\b_\w+", text)}
    members = [member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body]
    used = {node.attr for node in attributes} | {node.name for node in members if isinstance(node, ast.FunctionDef)}
    foreign = {node.attr for node in attributes if ast.unparse(node.value) not in ("self", "os")}
    # Our own classes may have a `_table` too.
    private = (foreign | used & beams - {"_table"}) - {"_asdict", "_fields", "_make", "_replace"}
    return sorted(found | {name for name in private if re.match(r"_[^_]", name)})


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("import apache_beam as beam; beam.Map(f).with_output_types(int); box._replace(); self._own", []),
        ("from apache_beam.internal import pickler", ["apache_beam.internal.pickler"]),
        ("from apache_beam.options.pipeline_options import _Parser", ["apache_beam.options.pipeline_options._Parser"]),
        ("import apache_beam as beam; beam.runners.worker.x()", ["apache_beam.runners.worker.x"]),
        ("import_beam().internal.pickler", ["apache_beam.internal.pickler"]),
        ("options._all_options", ["_all_options"]),
        ("class R:\n def _get_bundle_manager(s): s._num_workers = 2", ["_get_bundle_manager", "_num_workers"]),
    ],
)
def test_a_private_part_is_noticed(code, parts):
    assert private_parts(code) == parts


def test_no_other_module_touches_a_private_part(project):
    files = [path for package in ("beam_pipelines", "transforms") for path in (project / package).rglob("*.py")]
    near_beam = [path for path in files if "beam_pipelines" in path.parts or "apache_beam" in path.read_text()]
    near_beam = [path for path in near_beam if path.parent != project / "beam_pipelines/runners/local/engine"]
    touching = {path.name: parts for path in near_beam if (parts := private_parts(path.read_text()))}
    assert touching.pop("beam_compat.py")
    assert touching == {}, "move these uses into beam_compat.py, and list them in this file"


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
    assert defaults == (200,), "Beam has changed the defaults of StateSampler, which a worker replaces"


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
