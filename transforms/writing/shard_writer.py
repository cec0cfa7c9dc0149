"""Writes one shard, unless an earlier run's can stay."""

import dataclasses

from shardsmith import storage
from shardsmith.statistics import Statistics
from transforms.kinds.kind import Kind
from transforms.model.findings import Finding
from transforms.model.ledger import Ledger
from transforms.model.plan import Assignment, Plan, Shard
from transforms.model.receipts import LeakKey, Receipt, WrittenShard
from transforms.workdir.packing import pack
from transforms.workdir.progress import ProgressMeter
from transforms.workdir.sorted_parts import write_part
from transforms.workdir.work_folder import WorkFolder
from transforms.writing import keeping, saved_shards
from transforms.writing.destination import Destination
from transforms.writing.records import encode_shard
from transforms.writing.saved_shards import SavedShard


def write_assignment(assignment: Assignment, kind: Kind, destination: Destination) -> Receipt:
    """Writes the assignment's shard, or keeps an earlier run's."""
    plan, shard = assignment.plan, assignment.shard
    if plan is None or shard is None:
        return receipt_for(assignment.ledger, destination.work, plan)
    with ProgressMeter(destination.work, "write", plan.examples) as meter:
        if not destination.writes_shards:
            destination.work.require_current()
            fingerprint, saved = "", encode_shard(shard, plan, kind, destination, None, meter.advance)
        else:
            fingerprint = saved_shards.fingerprint(shard, plan, kind, destination.container)
            if kept := keeping.find(fingerprint, shard, plan, kind, destination):
                fingerprint, saved = kept
                meter.advance(len(shard.examples))
            else:
                saved = _write(fingerprint, shard, plan, kind, destination, meter)
    size = int(saved.identity[0]) if saved.identity else 0
    # A retried task finds this run's own shard.
    writer = saved.writer if saved.run_id == destination.work.run_id else ""
    written = WrittenShard(
        *shard[:2], fingerprint, saved.examples, size, saved.digest, pack(saved.statistics), writer, saved.highest_id
    )
    return Receipt(
        Statistics(saved.counts),
        write_part(destination.work, saved.findings),
        shard=written,
        leak_keys=[LeakKey(*entry) for entry in saved.leak_keys],
    )


def receipt_for(ledger: Ledger, work: WorkFolder, plan: Plan | None = None) -> Receipt:
    """The receipt for findings and counts that belong to no shard."""
    return Receipt(ledger.counts, write_part(work, map(Finding.to_row, ledger.findings)), plan)


def _write(
    fingerprint: str, shard: Shard, plan: Plan, kind: Kind, destination: Destination, meter: ProgressMeter
) -> SavedShard:
    path = saved_shards.staged_path(destination, fingerprint)
    destination.work.require_current()
    with storage.replacing_large(path) as file, destination.container.writing(file, kind.schema, plan.classes) as write:
        saved = encode_shard(shard, plan, kind, destination, write, meter.advance)
    saved = dataclasses.replace(saved, identity=storage.identity(path))
    saved_shards.save(destination, fingerprint, saved)
    return saved
