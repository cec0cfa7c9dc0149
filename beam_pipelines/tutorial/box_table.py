"""Turns XML files into one CSV, in place of the tutorials' `xml_to_csv.py`."""

import codecs
import dataclasses

from beam_pipelines.outputs import file_to_write, output_files, require_passed, save_findings
from beam_pipelines.running import OnProgress, early_workers, reaching_files, run
from shardsmith.storage import StrPath
from transforms.config.options import Options
from transforms.formats.csv_table import COLUMNS
from transforms.listing.overwriting import OutputFile
from transforms.model.summary import Summary
from transforms.opening import job_that_writes
from transforms.publishing.box_table import UnjudgedBoxes

_DEFAULTS = Options()


def xml_to_csv(
    xml_dir: StrPath,
    csv_path: StrPath,
    *,
    options: Options = _DEFAULTS,
    findings_file: StrPath | None = None,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Writes the boxes of a folder of XML as one table, under the images' real names. Raises `RunFailed`."""
    options = dataclasses.replace(options, split={"all": 1})
    with reaching_files():
        path = file_to_write(csv_path)
        outputs = output_files(findings_file, OutputFile(path, _is_box_table))
        with early_workers(options) as pool, job_that_writes(outputs, UnjudgedBoxes, xml_dir, options=options) as job:
            job = dataclasses.replace(job, trusts_names=not job.source.image_count and not options.images)
            summary = save_findings(run(job, "box_table", (), on_progress, pool, path), job, findings_file)
    if job.trusts_names:
        warning = "No image was found, so the names are as the XML has them. Pass --image_dir to have them checked."
        summary = dataclasses.replace(summary, warnings=(warning,))
    return require_passed(summary)


def _is_box_table(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).startswith(",".join(COLUMNS).encode())
