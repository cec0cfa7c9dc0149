"""Publishes one TFRecord file, as the tutorials' script does, and keeps the ids of separate calls in step."""

import contextlib
import dataclasses

import filelock

from shardsmith import layout, storage
from shardsmith.errors import TransientError
from shardsmith.labels.label_map import format_label_map, read_label_map
from transforms.job import Job
from transforms.kinds.classes import GivenClasses
from transforms.model import names
from transforms.model.summary import Summary
from transforms.publishing.verdict import Totals
from transforms.writing import saved_shards

# Only a label map that starts so is ever changed.
_OURS = "# Written by shardsmith generate-tfrecord, which appends new classes and never renumbers.\n"


def label_map_beside(record_path: str) -> GivenClasses | None:
    path = _label_map_path(record_path)
    if not storage.exists(path):
        return None
    is_ours = storage.read_start(path, len(_OURS)) == _OURS.encode()
    return GivenClasses(layout.LABEL_MAP, read_label_map(path), may_grow=is_ours)


def publish_record_file(totals: Totals, summary: Summary, job: Job, path: str) -> Summary:
    if not summary.ok:
        return summary
    ((shard,),) = totals.shards.values()
    warnings = () if job.options.label_map else _update_label_map(summary, job, path)
    try:
        storage.move(saved_shards.staged_path(job, shard.fingerprint), path)
    except FileNotFoundError:  # Another attempt at this task may have moved it.
        if not (saved := saved_shards.load(job, shard.fingerprint)) or storage.identity(path) != saved.identity:
            raise
    storage.sync_folder(names.folder_of(path))
    return dataclasses.replace(summary, output=path, warnings=warnings)


def _update_label_map(summary: Summary, job: Job, record_path: str) -> tuple[str, ...]:
    path = _label_map_path(record_path)
    known = {entry.id for entry in job.label_map.classes} if job.label_map else set()
    added = [entry.name for entry in summary.classes if entry.id not in known]
    if not added:
        return (f"The class ids are those of {path}.",) if known else ()
    # Calls for train and for val may run side by side.
    with contextlib.nullcontext() if storage.is_url(path) else filelock.SoftFileLock(f"{path}.lock", timeout=10):
        current = label_map_beside(record_path)
        if current != job.label_map and (current is None or current.classes != summary.classes):
            raise TransientError(f"{path}: another call changed it meanwhile. Run this one again, to use its ids.")
        storage.write_bytes(path, (_OURS + format_label_map(summary.classes)).encode(), durable=True)
    if known:
        return (f"{path} lacked {', '.join(map(repr, added))}, now appended. Earlier ids are unchanged.",)
    return (f"The class ids are in {path}. Later calls that write to this folder use them.",)


def _label_map_path(record_path: str) -> str:
    return f"{names.folder_of(record_path)}/{layout.LABEL_MAP}"
