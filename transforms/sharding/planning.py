"""Counts the examples, and makes the plan from those counts."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from shardsmith.dataset.manifest import Manifest
from shardsmith.statistics import Statistics
from transforms.config.settings import ShardSettings
from transforms.formats import unused_labels
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Kind
from transforms.model.findings import FATAL_CODES, Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.packed import PackedBatch
from transforms.model.plan import Plan
from transforms.sharding import extending, sampling
from transforms.sharding.sizes import shard_count

# Evaluation carries ids as 32-bit floats.
_ID_LIMIT = 1 << 24


@dataclass
class Survey:
    """The counts that a plan is made from. It is small, whatever the dataset's size."""

    counts: Statistics = field(default_factory=Statistics)
    declared_classes: set[tuple[int, str]] = field(default_factory=set)
    # A compressed bit for each usable image id, by split.
    image_ids: dict[str, bytes] = field(default_factory=dict)
    has_failed: bool = False
    # With --limit, each split's sample of what was surveyed.
    samples: dict[str, list[sampling.Candidate]] = field(default_factory=dict)


def survey(batch: PackedBatch, shards: ShardSettings) -> Survey:
    """Counts one batch's classes, and each split's examples, bytes and image ids."""
    counts = Statistics()
    counts.merge(batch.ledger.counts)
    counts.merge(batch.label_counts)
    examples, sizes = counts["examples"], counts["bytes"]
    ids: defaultdict[str, list[int]] = defaultdict(list)
    candidates: defaultdict[str, list[sampling.Candidate]] = defaultdict(list)
    for example in batch.examples:
        if shards.incremental:
            extending.survey(example, counts)
        for split in example.splits:
            examples[split] += 1
            sizes[split] += example.size
            if example.image_id is not None:
                ids[split].append(example.image_id)
            if shards.limit:
                candidates[split].append(sampling.Candidate((example.name_hash, example.path), example.size))
    has_failed = any(finding.code in FATAL_CODES for finding in batch.ledger.findings)
    bitmaps = {split: _bitmap(ids[split]) for split in ids}
    samples = {split: sampling.lowest(found, shards.limit or 0) for split, found in candidates.items()}
    return Survey(counts, batch.ledger.declared_classes, bitmaps, has_failed, samples)


def merge_surveys(surveys: Iterable[Survey], shards: ShardSettings) -> Survey:
    """Adds surveys up. Their order makes no difference."""
    total = Survey()
    ids: defaultdict[str, int] = defaultdict(int)
    for part in surveys:
        total.counts.merge(part.counts)
        total.declared_classes |= part.declared_classes
        total.has_failed |= part.has_failed
        for split, bitmap in part.image_ids.items():
            ids[split] |= _bits(bitmap)
        for split, sample in part.samples.items():
            total.samples[split] = sampling.lowest([*total.samples.get(split, ()), *sample], shards.limit or 0)
    for split, bits in ids.items():
        total.image_ids[split] = zlib.compress(bits.to_bytes(bits.bit_length() // 8 + 1, "little"), 1)
    return total


def make_plan(
    total: Survey,
    kind: Kind,
    label_map: GivenClasses | None,
    shards: ShardSettings,
    *,
    only_checks: bool,
    earlier: Manifest | None = None,
) -> tuple[Plan, Ledger]:
    """Numbers the classes and sizes the splits from the whole source's survey. Also gives its findings.

    --limit changes only the sizes, so a sample has the class ids of the whole dataset. `earlier` is the dataset that an
    incremental run brings up to date.
    """
    findings: list[Finding] = []
    examples, sizes = total.counts["examples"].copy(), total.counts["bytes"].copy()
    used, declared = total.counts["classes"], total.declared_classes
    classes = kind.number_classes(used, declared, label_map, findings)
    if earlier:
        extending.refuse_lost_splits(earlier, total.counts)
        classes = kind.keep_ids(earlier.classes, classes, label_map)
    with_ids = sorted(
        split for split, bitmap in total.image_ids.items() if _bits(bitmap).bit_count() == examples[split]
    )
    fault = "are not all present, distinct and under 2^24"
    if tiles := kind.images.tiles:
        with_ids, fault = [], "cannot tell the tiles of an image apart"
        if (max_side := kind.images.max_side) and max_side >= tiles.side:
            seen = f"--max-side {max_side} shrinks tiles, not the images that they are cut from, and no tile is larger"
            findings.append(Finding(Code.UNUSED_OPTION, "", seen))
    for split in sorted(total.image_ids.keys() - with_ids):
        findings.append(Finding(Code.RENUMBERED_IMAGES, "", f"The image ids of {split} {fault}"))
    for split in [split for split in with_ids if not extending.keeps_source_ids(split, total.counts)]:
        with_ids.remove(split)
        findings.append(Finding(Code.RENUMBERED_IMAGES, "", f"The image ids of {split} are not the earlier dataset's"))
    for flag, named in (
        ("--rename", kind.classes.renames),
        ("--drop-class", kind.classes.dropped),
    ):
        for name in sorted(set(named) - set(total.counts[flag]) - {name for _, name in total.declared_classes}):
            findings.append(Finding(Code.UNUSED_OPTION, "", f"{flag} names {name!r}, which nothing is labelled as"))
    last_ranks = {}
    for split, sample in sorted(total.samples.items()):
        if len(sample) < examples[split]:
            findings.append(sampling.note(split, examples[split], len(sample)))
            examples[split], sizes[split] = len(sample), sum(candidate.size for candidate in sample)
            last_ranks[split] = sample[-1].rank
    shard_counts = {split: shard_count(examples[split], sizes[split], shards) for split in sorted(examples)}
    growth = None
    if earlier:
        growth, shard_counts = extending.plan_growth(earlier, total.counts, shard_counts, shards, has_tiles=bool(tiles))
        for split in growth.extensions:
            findings += extending.many_small_shards(split, shard_counts[split], examples[split], sizes[split], shards)
    findings += unused_labels.notes(total.counts)
    decisions = kind.decide(total.counts, findings)
    has_failed = total.has_failed or any(finding.code in FATAL_CODES for finding in findings)
    # A check goes on regardless, to find everything in one pass.
    goes_on = only_checks or not has_failed
    plan = Plan(classes, shard_counts, tuple(with_ids), examples.total(), goes_on, decisions, last_ranks, growth)
    return plan, Ledger(findings)


def _bitmap(ids: list[int]) -> bytes:
    """A compressed bitmap with a bit set for each id that evaluation can use."""
    usable = np.array([number for number in ids if 0 <= number < _ID_LIMIT], np.int64)
    bitmap = np.zeros(int(usable.max(initial=0)) // 8 + 1, np.uint8)
    np.bitwise_or.at(bitmap, usable >> 3, (1 << (usable & 7)).astype(np.uint8))
    return zlib.compress(bitmap.tobytes(), 1)


def _bits(bitmap: bytes) -> int:
    return int.from_bytes(zlib.decompress(bitmap), "little")
