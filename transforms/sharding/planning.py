"""Counts the examples, makes the plan from those counts, and assigns each example to its shard."""

import hashlib
import math
import pickle
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from shardsmith.hashing import seeded_hash
from shardsmith.statistics import Statistics
from shardsmith.storage import FileRef
from transforms.config.settings import ShardSettings
from transforms.formats import unused_labels
from transforms.images import tiling
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Kind
from transforms.model.examples import Batch, Example
from transforms.model.findings import FATAL_CODES, Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.plan import Plan
from transforms.model.roots import Roots
from transforms.sharding import sampling
from transforms.workdir.packing import pickle_by_value

SHARD_BYTES = 100_000_000
SHARD_EXAMPLES = 5_000
# Evaluation carries ids as 32-bit floats.
_ID_LIMIT = 1 << 24

# The hash that gives an example its shard and its place there, its path, its splits, and the example itself.
# That is pickled once, here, as unpacking it for each shuffle would cost more than the shuffle.
PackedExample = tuple[int, str, tuple[str, ...], bytes]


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


def survey(batch: Batch, kind: Kind, shards: ShardSettings) -> Survey:
    """Counts one batch's classes, and each split's examples, bytes and image ids."""
    counts = Statistics()
    counts.merge(batch.ledger.counts)
    classes, examples, sizes = counts["classes"], counts["examples"], counts["bytes"]
    ids: defaultdict[str, list[int]] = defaultdict(list)
    candidates: defaultdict[str, list[sampling.Candidate]] = defaultdict(list)
    for example in batch.examples:
        size = tiling.estimated_bytes(example, kind.images)
        for name in kind.class_names(example.label):
            classes[name] += 1
        kind.survey(example.label, counts)
        for split in example.splits:
            examples[split] += 1
            sizes[split] += size
            if example.image_id is not None:
                ids[split].append(example.image_id)
            if shards.limit:
                candidates[split].append(sampling.Candidate((_name_hash(example, shards.seed), example.path), size))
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
    total: Survey, kind: Kind, label_map: GivenClasses | None, shards: ShardSettings, *, only_checks: bool
) -> tuple[Plan, Ledger]:
    """Numbers the classes and sizes the splits from the whole source's survey. Also gives its findings.

    --limit changes only the sizes, so a sample has the class ids of the whole dataset.
    """
    findings: list[Finding] = []
    examples, sizes = total.counts["examples"].copy(), total.counts["bytes"].copy()
    used, declared = total.counts["classes"], total.declared_classes
    classes = kind.number_classes(used, declared, label_map, findings)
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
    shard_counts = {split: _shard_count(examples[split], sizes[split], shards) for split in sorted(examples)}
    findings += unused_labels.notes(total.counts)
    decisions = kind.decide(total.counts, findings)
    has_failed = total.has_failed or any(finding.code in FATAL_CODES for finding in findings)
    # A check goes on regardless, to find everything in one pass.
    goes_on = only_checks or not has_failed
    plan = Plan(classes, shard_counts, tuple(with_ids), examples.total(), goes_on, decisions, last_ranks)
    return plan, Ledger(findings)


def pack_example(example: Example, roots: Roots, seed: int) -> PackedExample:
    """Pickles an example for the shuffles, beside the hash of its name that gives its shard and its position."""
    if example.image is None or example.image.version != example.stamp:  # A step of the user's own built it.
        example = example._replace(image=FileRef(roots.locate(example.path), example.stamp))
    return _name_hash(example, seed), example.path, example.splits, pickle_by_value(example)


def sampled(packed: Iterable[PackedExample], plan: Plan, kind: Kind, ledger: Ledger) -> Iterator[PackedExample]:
    """The examples that --limit takes, each with only the splits that take it. The rest are counted as skipped."""
    for entry in packed:
        name_hash, path, splits, pickled = entry
        if (taking := sampling.splits_that_take((name_hash, path), splits, plan.last_ranks)) == splits:
            yield entry
        elif taking:
            yield name_hash, path, taking, pickle_by_value(pickle.loads(pickled)._replace(splits=taking))
        else:
            ledger.count("skipped", 1, kind.count_boxes(pickle.loads(pickled).label))
            ledger.counts[sampling.LEFT_OUT]["images"] += 1


def by_shard(packed: Iterable[PackedExample], plan: Plan) -> dict[tuple[str, int], list[PackedExample]]:
    """Groups examples by split and shard number. One that is in several splits goes to a shard of each."""
    shards = defaultdict(list)
    for entry in packed:
        for split in entry[2]:
            shards[split, entry[0] % plan.shard_counts[split]].append(entry)
    return shards


def in_order(packed: Iterable[PackedExample]) -> tuple[list[Example], str]:
    """Unpacks a shard's examples in the order of their records. Also gives a digest that changes with any of them."""
    pickles = [entry[3] for entry in sorted(packed)]
    return list(map(pickle.loads, pickles)), hashlib.sha256(b"".join(pickles)).hexdigest()


def _name_hash(example: Example, seed: int) -> int:
    return seeded_hash(b"shard", seed, example.name)


def _shard_count(examples: int, size: int, shards: ShardSettings) -> int:
    if shards.count:
        return shards.count
    if shard_bytes := shards.size:
        return max(1, min(examples, math.ceil(size / shard_bytes)))
    return min(examples, max(math.ceil(size / SHARD_BYTES), math.ceil(examples / SHARD_EXAMPLES)))


def _bitmap(ids: list[int]) -> bytes:
    """A compressed bitmap with a bit set for each id that evaluation can use."""
    usable = np.array([number for number in ids if 0 <= number < _ID_LIMIT], np.int64)
    bitmap = np.zeros(int(usable.max(initial=0)) // 8 + 1, np.uint8)
    np.bitwise_or.at(bitmap, usable >> 3, (1 << (usable & 7)).astype(np.uint8))
    return zlib.compress(bitmap.tobytes(), 1)


def _bits(bitmap: bytes) -> int:
    return int.from_bytes(zlib.decompress(bitmap), "little")
