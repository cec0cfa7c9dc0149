"""Remembers what the published dataset was made from, so that an unchanged rerun needs no pipeline at all."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Iterable

import PIL

from shardsmith import layout, storage
from shardsmith.dataset.manifest import read_manifest
from transforms.build import code_digest
from transforms.job import Job
from transforms.model.summary import Summary, image_changes


def recall(job: Job) -> Summary | None:
    """The summary of the last run, if neither its input nor its output has changed. Otherwise it is forgotten."""
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # A power cut may leave it empty.
        record = json.loads(storage.read_bytes(_path(job)))
        is_same_call = not job.options.force and job.source_digest and record["input"] == _input(job)
        if is_same_call and record["output"] == _file_versions(job, record["output"]):
            summary = Summary.from_json(record["summary"])
            kept = sum(split.shards for split in summary.splits.values())
            changes = image_changes(summary.images.written) if job.grows else None
            summary = dataclasses.replace(summary, shards_kept=kept, workers=0, warnings=(), changes=changes)
            summary = dataclasses.replace(summary, job_id=None, job_url=None)
            job.work.write_outcome(summary.to_json())
            return summary
    storage.remove(_path(job))
    return None


def remember(job: Job, summary: Summary) -> None:
    if not (summary.ok and job.output and job.source_digest):
        return
    try:
        names = [layout.MANIFEST, *read_manifest(job.output).files()]
        # Once a user's README.md is gone, the card takes its place.
        files = _file_versions(job, [*names, layout.CARD] if layout.SPARE_CARD in names else names)
    finally:
        job.work.require_current()  # Else those may be the files of a later run.
    record = {"input": _input(job), "output": files, "summary": summary.to_json()}
    storage.write_bytes(_path(job), json.dumps(record).encode())


def _input(job: Job) -> str:
    """A digest of all that decides the dataset: the code, the options and the source's files."""
    options = dataclasses.replace(job.options, workers=None, runner="", force=False)
    setting = code_digest(), PIL.__version__, job.kind, job.source, options, job.label_map, job.output
    return hashlib.sha256(ascii((setting, job.source_digest)).encode()).hexdigest()


def _file_versions(job: Job, names: Iterable[str]) -> dict[str, list[int]]:
    return dict(
        storage.each(job.work.path, lambda name: (name, list(storage.file_version(f"{job.output}/{name}"))), names)
    )


def _path(job: Job) -> str:
    return f"{job.work.path}/last-run.json"
