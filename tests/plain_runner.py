"""Runs a pipeline's steps one after another, for the tests of rules.

The graph and the steps are the real ones, and all that any runner might pickle is pickled. Tests of the steps, the
commands, the runners and the real datasets use the local runner.
"""

import pickle
from collections import defaultdict

FOLDERS = ("tests/transforms/", "tests/shardsmith/", "tests/test_cures.py", "tests/test_properties.py")
EXCEPTIONS = ("tests/transforms/steps/",)


def serves(test_id):
    return test_id.startswith(FOLDERS) and not test_id.startswith(EXCEPTIONS)


def install(patch):
    """From now on, a job with no worker processes runs here."""
    import apache_beam as beam

    from beam_pipelines.runners.local import runner
    from beam_pipelines.runners.local.options import ParsedOnce

    run_locally = runner.run

    def run(job, beam_args, build, pool):
        if pool.processes or beam_args:
            return run_locally(job, beam_args, build, pool)
        build(pipeline := beam.Pipeline(beam.runners.PipelineRunner(), ParsedOnce([])), _copied(job))
        return evaluate(pipeline)

    patch.setattr(runner, "run", run)


def evaluate(pipeline, bundle=100):
    """Runs a pipeline that is built already. `BatchElements` gives lists of `bundle` elements."""
    _evaluate(pipeline.transforms_stack[0], {}, bundle)


def _evaluate(step, collections, bundle):
    """Puts the elements of a step's output into `collections`."""
    import apache_beam as beam

    transform = step.transform
    if step.parts and not isinstance(transform, beam.Create | beam.BatchElements):
        for part in step.parts:
            _evaluate(part, collections, bundle)
        return
    if isinstance(transform, beam.Create):
        made = transform.values
    else:
        made = [_copied(element) for source in step.inputs for element in collections[source]]
    if isinstance(transform, beam.GroupByKey):
        groups = defaultdict(list)
        for key, value in made:
            groups[key].append(value)
        made = groups.items()
    elif isinstance(transform, beam.BatchElements):
        made = [made[start : start + bundle] for start in range(0, len(made), bundle)]
    elif not isinstance(transform, beam.Create | beam.Flatten):
        made = [result for element in made for result in transform.fn.process(element)]
    (output,) = step.outputs.values()
    collections[output] = list(made)


def _copied(value):
    return pickle.loads(pickle.dumps(value))
