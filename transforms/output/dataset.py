"""Turns finished shards into a dataset. Safe to kill at any point, and to repeat."""

import dataclasses
import json

from shardsmith import layout, storage
from shardsmith.errors import TransientError
from shardsmith.manifest import Manifest
from shardsmith.text import counted
from transforms.elements import WrittenShard
from transforms.job import Job
from transforms.output import ownership, saved_shards
from transforms.output.description import describe
from transforms.output.verdict import Totals
from transforms.summary import Summary


def publish_dataset(totals: Totals, summary: Summary, job: Job) -> Summary:
    output = job.output
    assert output is not None
    if not summary.ok:
        if totals.fingerprints:
            saved_shards.forget_others(job, totals.fingerprints, published_too=False)
        return dataclasses.replace(summary, findings_file=job.work.findings)
    named = {
        layout.shard_name(split, number, len(shards), job.options.compression): shard
        for split, shards in totals.shards.items()
        for number, shard in enumerate(shards)
    }
    manifest, side_files = describe(named, totals, summary, job)
    warnings = _renumbering(ownership.earlier_manifest(output), manifest)
    ownership.refuse_foreign_files(output, manifest.files())
    old_files = ownership.our_files(output)

    # All that can run out of space comes before the earlier dataset is touched.
    moves = {layout.FINDINGS: job.work.findings}
    moves |= {name: _prepared(job, content) for name, content in side_files.items()}
    for prepared in storage.each(output, lambda name: _shard_moves(name, named[name], job), named):
        moves |= prepared
    new_manifest = _prepared(job, manifest.to_bytes())
    job.work.require_current()
    journal = ownership.journal_path(output)
    storage.write_bytes(journal, json.dumps(sorted(old_files | moves.keys())).encode(), durable=True)
    storage.sync_folder(job.work.path)

    storage.remove(f"{output}/{layout.MANIFEST}")
    storage.sync_folder(output)
    for name, shard in named.items():  # A kept shard may hold a name that another now needs.
        if moves[name] not in (f"{output}/{name}", staged := saved_shards.staged_path(job, shard.fingerprint)):
            storage.move(moves[name], staged)
            moves[name] = staged
    storage.each(output, lambda name: storage.move(moves[name], f"{output}/{name}"), moves)
    storage.each(output, lambda name: storage.remove(f"{output}/{name}"), old_files - moves.keys())
    storage.remove_if_empty(f"{output}/{layout.INDEX_FOLDER}")
    storage.sync_folder(f"{output}/{layout.INDEX_FOLDER}")
    storage.sync_folder(output)
    storage.move(new_manifest, f"{output}/{layout.MANIFEST}")
    storage.sync_folder(output)
    storage.remove(journal)

    saved_shards.forget_others(job, totals.fingerprints, published_too=True)
    return dataclasses.replace(summary, output=output, findings_file=f"{output}/{layout.FINDINGS}", warnings=warnings)


def _shard_moves(name: str, shard: WrittenShard, job: Job) -> dict[str, str]:
    """Where a shard and its index are now, by their names in the dataset."""
    saved = saved_shards.load(job, shard.fingerprint)
    if not saved or not (path := saved_shards.locate(job, shard.fingerprint, saved, name)):
        raise TransientError(f"{job.output}/{name}: vanished before it was published. Run the command again.")
    if job.options.compression != "none":
        return {name: path}
    return {name: path, layout.index_name(name): _prepared(job, saved.index.encode())}


def _prepared(job: Job, content: bytes) -> str:
    path = job.work.new_file("prepared")
    storage.write_bytes(path, content, durable=True)
    return path


def _renumbering(earlier: Manifest | None, manifest: Manifest) -> tuple[str, ...]:
    old_ids = {entry.name: entry.id for entry in earlier.classes} if earlier else {}
    old_names = {number: name for name, number in old_ids.items()}
    changes = [
        f"{name!r} was {old_ids[name]} and is now {number}"
        if name in old_ids
        else f"{number} was {old_names[number]!r} and is now {name!r}"
        for number, name, _ in manifest.classes
        if old_ids.get(name) != number and (name in old_ids or number in old_names)
    ]
    if not changes:
        return ()
    return (
        f"This run renumbered {counted(len(changes), 'class')} of the dataset that it replaced: "
        f"{'; '.join(changes[:5])}. A model trained on that one needs its ids, which --label-map keeps.",
    )
