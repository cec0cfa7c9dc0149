"""What a dataset says about itself: its manifest and its side files."""

import dataclasses

from shardsmith import layout
from shardsmith.containers.container import ShardEntry
from shardsmith.dataset.manifest import Manifest, SplitEntry
from shardsmith.dataset.sample_index import SampleIndex, format_sample_index
from transforms.model.receipts import WrittenShard
from transforms.model.summary import Summary
from transforms.publishing.card import beside_readme
from transforms.publishing.publication import Publication
from transforms.publishing.verdict import Totals
from transforms.writing.measuring import gather_sample_index


def describe(
    named: dict[str, WrittenShard], totals: Totals, summary: Summary, run: Publication
) -> tuple[Manifest, dict[str, bytes]]:
    """The dataset's manifest, and its side files by name. `named` has the shards under their file names."""
    manifest = _manifest(named, totals, summary, run)
    side_files = run.kind.side_files(manifest) | manifest.container.side_files(manifest.outline)
    side_files = beside_readme(side_files, run.destination.output)
    side_files[layout.SAMPLE_INDEX] = format_sample_index(
        {split: _sample_index(split, totals, run) for split in totals.shards}
    )
    return dataclasses.replace(manifest, side_files=tuple(sorted([layout.FINDINGS, *side_files]))), side_files


def _sample_index(split: str, totals: Totals, run: Publication) -> SampleIndex:
    shards = totals.shards[split]
    if totals.plan and totals.plan.extension(split):
        earlier = run.work.read_earlier()
        digests = [entry.digest for entry in earlier.manifest.splits[split].shards]
        is_unchanged = digests == [shard.digest for shard in shards]
        return gather_sample_index(shards, earlier.seeds.get(split) if is_unchanged else None)
    # Dropping an empty shard gives the others new numbers.
    is_as_planned = totals.plan is not None and totals.plan.shard_counts[split] == len(shards)
    # A tile lies where the name of its image puts it, and not its own.
    is_by_name = is_as_planned and not run.kind.images.tiles
    return gather_sample_index(shards, run.destination.shards.seed if is_by_name else None)


def _manifest(named: dict[str, WrittenShard], totals: Totals, summary: Summary, run: Publication) -> Manifest:
    splits = {
        split: SplitEntry(
            summary.splits[split].examples,
            tuple(
                ShardEntry(name, shard.examples, shard.size, shard.digest)
                for name, shard in named.items()
                if shard.split == split
            ),
            totals.statistics(split).plain(),
        )
        for split in totals.shards
    }
    findings = {group.code: group.count for group in summary.findings}
    retired = totals.plan.growth.highest_id if totals.plan and totals.plan.growth else 0
    return Manifest(
        kind=summary.kind,
        classes=summary.classes,
        images=summary.images,
        boxes=summary.boxes,
        splits=splits,
        findings=findings,
        compression=run.destination.shards.compression,
        layout=run.kind.schema.layout,
        parameters=summary.parameters,
        side_files=(),
        cures={group.code: group.advice for group in summary.findings},
        source_files=summary.files,
        container_name=run.destination.container.name,
        has_catalog=True,
        options=run.recorded_options,
        highest_source_id=retired if retired > max(shard.highest_id for shard in named.values()) else 0,
    )
