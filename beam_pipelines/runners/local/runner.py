"""Runs one of our own pipelines on this machine."""

import re
from collections.abc import Sequence

from beam_pipelines import beam_compat
from beam_pipelines.runners.local.executor import Build, execute
from beam_pipelines.runners.local.processes import WorkerPool
from shardsmith.errors import ShardsmithError
from transforms.runnable import AnyJob

# These only say how to reach a bucket. Any other flag may be meant for Beam's engine, as --profile_cpu is.
_STORAGE_FLAG = re.compile(r"--(s3|aws)[_-]|[^-]")


def run(job: AnyJob, beam_args: Sequence[str], build: Build[AnyJob], pool: WorkerPool) -> None:
    """Builds a pipeline and runs it to its end, on workers that have already been started. `build` must pickle."""
    if all(map(_STORAGE_FLAG.match, beam_args)):
        return execute(job, build, pool)
    beam = beam_compat.import_beam()
    from beam_pipelines.runners.local.engine import PoolRunner, try_out
    from beam_pipelines.runners.local.options import ParsedOnce

    try_out(has_workers=bool(pool.processes))
    build(pipeline := beam.Pipeline(PoolRunner(lambda: pool), ParsedOnce(list(beam_args))), job)
    try:
        pipeline.run().wait_until_finish()
    except ShardsmithError as error:
        raise type(error)(re.sub(r" \[while running '.*'\]$", "", str(error))) from error.__cause__
