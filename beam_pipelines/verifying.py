"""`verify` on a Beam runner, whose workers read the shards where they lie."""

from collections.abc import Sequence
from typing import Any

from beam_pipelines.runners import cluster
from beam_pipelines.runners.local import runner as local
from beam_pipelines.runners.local.processes import WorkerPool
from beam_pipelines.running import quiet_beam, reaching_files, require_beam_flags
from shardsmith.errors import ShardsmithError, TransientError, UsageError
from shardsmith.machine import usable_cores
from shardsmith.storage import StrPath
from shardsmith.verification import results
from shardsmith.verification.datasets import are_worth_workers
from shardsmith.verification.file_sets import file_sets
from shardsmith.verification.results import Verification
from transforms.config.options import Options
from transforms.verify_job import VerifyJob, open_verify_job


def verify(
    *paths: StrPath,
    label_map: StrPath | None = None,
    runner: str = "DirectRunner",
    workers: int | None = None,
    work_dir: StrPath | None = None,
    beam_args: Sequence[str] = (),
) -> Verification:
    """Gives what `shardsmith.verify` does, from a pipeline. Faults are returned, not raised.

    It writes only under `work_dir`, which a cluster needs and its workers must share.
    """
    options = Options(runner=runner, workers=workers)
    require_beam_flags(beam_args, options)
    if not options.runs_locally and not work_dir:
        raise UsageError("Verifying on a cluster needs --work-dir, a folder that every worker can write to.")
    with reaching_files(beam_args):
        sets = file_sets(paths, label_map)
        if not (to_read := [path for files in sets for path in files.paths]):  # A pipeline would have no last step.
            result = Verification()
            for files in sets:
                files.conclude(iter(()), result)
            return result
        processes = 1
        if options.runs_locally:
            processes = min(workers or (usable_cores() if are_worth_workers(to_read) else 1), len(to_read))
        with open_verify_job(sets, options, work_dir) as job:
            return _run(job, beam_args, processes)


def _build(pipeline: Any, job: VerifyJob) -> None:
    from transforms.steps.verify import VerifyFiles

    pipeline | VerifyFiles(job)


def _run(job: VerifyJob, beam_args: Sequence[str], processes: int) -> Verification:
    with quiet_beam(), WorkerPool(processes if processes > 1 else 0, only_our_steps=True) as pool:
        try:
            if job.options.runs_locally:
                local.run(job, beam_args, _build, pool)
            else:
                cluster.run(job, beam_args, _build)
        except ShardsmithError:
            if not job.work.has_failed():  # Else its faults failed the job.
                raise
    if (outcome := job.work.read_outcome()) is None:
        raise TransientError("The pipeline ended without reaching its last step. Run it again with --verbose.")
    return results.from_json(outcome)
