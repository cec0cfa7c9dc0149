"""Publishes one TFRecord file, as the tutorials' script does, and keeps the ids of separate calls in step."""

import contextlib
import dataclasses

import filelock

from shardsmith import layout, storage
from shardsmith.errors import TransientError
from shardsmith.labels.label_map import format_label_map, read_label_map
from transforms.kinds.classes import GivenClasses
from transforms.model import names
from transforms.model.summary import Summary
from transforms.publishing.publication import Publication
from transforms.publishing.verdict import Totals
from transforms.writing import saved_shards

# Only a label map that starts so is ever changed.
_OURS = "# Written by shardsmith generate-tfrecord, which appends new classes and never renumbers.\n"


def label_map_beside(record_path: str) -> GivenClasses | None:
    """The label map in the record file's folder, or None. Only one that we wrote may gain classes."""
    path = _label_map_path(record_path)
    if not storage.exists(path):
        return None
    is_ours = storage.read_start(path, len(_OURS)) == _OURS.encode()
    return GivenClasses(layout.LABEL_MAP, read_label_map(path), may_grow=is_ours)


def publish_record_file(
    totals: Totals, summary: Summary, run: Publication, path: str, earlier: GivenClasses | None, keeps_label_map: bool
) -> Summary:
    """Moves the one shard to `path`. `earlier` is the label map that the run began with."""
    if not summary.ok:
        return summary
    ((shard,),) = totals.shards.values()
    warnings = _update_label_map(summary, earlier, path) if keeps_label_map else ()
    try:
        storage.move(saved_shards.staged_path(run.destination, shard.fingerprint), path)
    except FileNotFoundError:  # Another attempt at this task may have moved it.
        if (
            not (saved := saved_shards.load(run.destination, shard.fingerprint))
            or storage.identity(path) != saved.identity
        ):
            raise
    storage.sync_folder(names.folder_of(path))
    return dataclasses.replace(summary, output=path, warnings=warnings)


def _update_label_map(summary: Summary, earlier: GivenClasses | None, record_path: str) -> tuple[str, ...]:
    path = _label_map_path(record_path)
    known = {entry.id for entry in earlier.classes} if earlier else set()
    added = [entry.name for entry in summary.classes if entry.id not in known]
    if not added:
        return (f"The class ids are those of {path}.",) if known else ()
    # Calls for train and for val may run side by side.
    with contextlib.nullcontext() if storage.is_url(path) else filelock.SoftFileLock(f"{path}.lock", timeout=10):
        current = label_map_beside(record_path)
        if current != earlier and (current is None or current.classes != summary.classes):
            raise TransientError(f"{path}: another call changed it meanwhile. Run this one again, to use its ids.")
        storage.write_bytes(path, (_OURS + format_label_map(summary.classes)).encode(), durable=True)
    if known:
        return (f"{path} lacked {', '.join(map(repr, added))}, now appended. Earlier ids are unchanged.",)
    return (f"The class ids are in {path}. Later calls that write to this folder use them.",)


def _label_map_path(record_path: str) -> str:
    return f"{names.folder_of(record_path)}/{layout.LABEL_MAP}"
