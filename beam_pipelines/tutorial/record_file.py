"""Writes one TFRecord file, in place of the tutorials' `generate_tfrecord.py`."""

import dataclasses
import os

from beam_pipelines.outputs import file_to_write, output_files, require_distinct, require_passed, save_findings
from beam_pipelines.running import OnProgress, early_workers, reaching_files, run
from shardsmith import layout
from shardsmith.containers import tfrecord
from shardsmith.containers.tfrecord_container import TFRecord
from shardsmith.storage import StrPath
from transforms.config.options import Options
from transforms.listing.overwriting import OutputFile
from transforms.model.summary import Summary
from transforms.opening import job_that_writes
from transforms.publishing.record_file import label_map_beside

_DEFAULTS = Options()


def generate_tfrecord(
    source: StrPath,
    output_path: StrPath,
    *,
    options: Options = _DEFAULTS,
    findings_file: StrPath | None = None,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Writes one TFRecord file of detection examples. Raises `RunFailed`.

    With no `options.label_map`, the ids come from `label_map.pbtxt` beside the file, which the first call writes.
    """
    options = dataclasses.replace(options, split={"all": 1}, shards=1, shard_size=None, container=TFRecord.name)
    with reaching_files():
        path = file_to_write(output_path)
        outputs = output_files(findings_file, OutputFile(path, _is_record_file))
        if not options.label_map:
            require_distinct(f"{os.path.dirname(path)}/{layout.LABEL_MAP}", outputs)
        # Working beside the output lets a rename publish it.
        with (
            early_workers(options) as pool,
            job_that_writes(outputs, "detection", source, options=options, work_dir=os.path.dirname(path)) as job,
        ):
            job = dataclasses.replace(job, writes_shards=True, label_map=job.label_map or label_map_beside(path))
            return require_passed(
                save_findings(run(job, "record_file", (), on_progress, pool, path), job, findings_file)
            )


def _is_record_file(start: bytes) -> bool:
    return not start or start.startswith(b"\x1f\x8b") or tfrecord.checksum(start[:8]) == start[8:12]
