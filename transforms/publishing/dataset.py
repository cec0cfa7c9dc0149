"""Turns finished shards into a dataset. Safe to kill at any point, and to repeat."""

import dataclasses

from shardsmith import layout, storage
from shardsmith.errors import TransientError
from transforms.growth import snapshot
from transforms.growth.warnings import growth_warnings
from transforms.model.receipts import WrittenShard
from transforms.model.summary import Summary
from transforms.publishing import bucket_swap, disk_swap, ownership
from transforms.publishing.card import card_warnings
from transforms.publishing.changes import with_changes
from transforms.publishing.description import describe
from transforms.publishing.publication import Publication
from transforms.publishing.replacement import NewFile, Replacement
from transforms.publishing.verdict import Totals
from transforms.publishing.warnings import replacement_warnings
from transforms.writing import saved_shards


def publish_dataset(totals: Totals, summary: Summary, run: Publication) -> Summary:
    """Replaces the output's dataset with the run's shards. If the data failed, it only saves the findings."""
    output, work = run.destination.output, run.work
    assert output is not None
    if not summary.ok:
        if totals.fingerprints:
            saved_shards.remove_others(run.destination, totals.fingerprints, published_too=False)
        work.require_current()
        storage.copy(work.findings, work.last_findings)
        return dataclasses.replace(summary, findings_file=work.last_findings)
    named = {
        run.destination.container.shard_name(split, number, totals.named_count(split)): shard
        for split, shards in totals.shards.items()
        for number, shard in enumerate(shards)
    }
    manifest, side_files = describe(named, totals, summary, run)
    warnings = replacement_warnings(manifest, named, run)
    warnings += tuple(manifest.container.warnings(manifest.outline)) + card_warnings(manifest, output)
    summary = dataclasses.replace(summary, warnings=warnings)
    if totals.plan and totals.plan.growth:
        warnings += tuple(growth_warnings(work.read_earlier().manifest, manifest, totals.counts))
        summary = with_changes(dataclasses.replace(summary, warnings=warnings), manifest, named, run.destination)
    ownership.refuse_foreign_files(output, manifest.files())

    def note_arrival(name: str) -> None:
        if name in named:
            saved_shards.note_move(run.destination, named[name].fingerprint, f"{output}/{name}")

    # All that can run out of space comes before the earlier dataset is touched.
    storage.copy(work.findings, findings := work.new_file("prepared"), durable=True)
    files = {layout.FINDINGS: NewFile(findings, storage.identity(findings))}
    files |= {name: _prepared(run, content) for name, content in side_files.items()}
    for prepared in storage.each(output, lambda name: _shard_files(name, named[name], run), named):
        files |= prepared
    new_manifest = _prepared(run, manifest.to_bytes())
    # An earlier run that still goes on can then copy nothing but what this one would.
    saved_shards.remove_others(run.destination, totals.fingerprints, published_too=False)
    # If this passes, a run that takes the output over will find and delete all that was prepared.
    work.require_current()

    with ownership.journalled(output, set(files)) as old_files:
        new = Replacement(output, files, new_manifest, old_files - files.keys(), note_arrival)
        if storage.is_url(output):
            bucket_swap.swap(new, work)
        else:
            disk_swap.swap(new)

    saved_shards.remove_others(run.destination, totals.fingerprints, published_too=True)
    snapshot.discard(work)
    return dataclasses.replace(summary, output=output, findings_file=f"{output}/{layout.FINDINGS}")


def _shard_files(name: str, shard: WrittenShard, run: Publication) -> dict[str, NewFile]:
    """A shard, its index and its part of the catalogue, by their names in the dataset."""
    saved = saved_shards.load(run.destination, shard.fingerprint)
    path = saved and saved_shards.find(run.destination, shard.fingerprint, saved, name)
    # Another run may have written the shard too, with other versions of the libraries.
    if not saved or not path or (saved.digest, saved.identity[0]) != (shard.digest, shard.size):
        raise TransientError(
            f"{run.destination.output}/{name}: vanished before it was published. Run the command again."
        )
    files = {name: NewFile(path, saved.identity, saved_shards.staged_path(run.destination, shard.fingerprint))}
    if index := run.destination.container.index_name(name):
        files[index] = _prepared(run, saved.index.encode())
    files[layout.catalog_part(name)] = _prepared(run, saved.catalog.encode())
    return files


def _prepared(run: Publication, content: bytes) -> NewFile:
    path = run.work.new_file("prepared")
    storage.write_bytes(path, content, durable=True)
    return NewFile(path, storage.identity(path))
