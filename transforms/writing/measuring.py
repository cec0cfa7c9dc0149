"""The statistics that are gathered while a shard is written, and how those of a split's shards add up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from shardsmith.dataset.sample_index import Repair, SampleIndex
from shardsmith.labels import histograms
from shardsmith.statistics import Statistics
from transforms.kinds.kind import Encoded, Kind
from transforms.model.examples import Example
from transforms.model.findings import Finding
from transforms.model.receipts import WrittenShard
from transforms.workdir.packing import unpack

# These two are for the sample index. Each key is a record's number in its shard, a space, and what is found there.
_CLASS_SAMPLES, _REPAIR_SAMPLES = "class_samples", "repair_samples"
_SAMPLES_A_SHARD, _SAMPLES_A_SPLIT = 6, 12


def measure(group: list[tuple[Example, Encoded]], statistics: Statistics, kind: Kind) -> None:
    """Adds the next few records of a shard to that shard's statistics."""
    records = [encoded for _, encoded in group]
    formats, images = statistics["images_by_format"], statistics["images_by_class"]
    for number, (example, encoded) in enumerate(group, formats.total()):
        for name in kind.classes_in(encoded):
            images[name] = count = images.get(name, 0) + 1
            if count <= _SAMPLES_A_SHARD:
                statistics[_CLASS_SAMPLES][f"{number} {name}"] = 1
        if example.repairs or encoded.findings:
            _note_repairs(number, [*example.repairs, *encoded.findings], statistics)
    formats.update([encoded.image.format for encoded in records])
    histograms.count_image_sizes([encoded.image.size for encoded in records], statistics)
    kind.measure(records, statistics)


def add_shards(shards: Sequence[WrittenShard]) -> Statistics:
    """A split's statistics: the sum of its shards'."""
    total = Statistics()
    for shard in shards:
        own = unpack(shard.statistics)
        total.merge(Statistics({name: own[name] for name in own.keys() - {_CLASS_SAMPLES, _REPAIR_SAMPLES}}))
    histograms.drop_partial_sizes(total)
    return total


def gather_sample_index(shards: Sequence[WrittenShard], seed: int | None) -> SampleIndex:
    """A split's sample index: the first few records of each class and of each repair."""
    classes: defaultdict[str, list[int]] = defaultdict(list)
    for number, name in _in_order(shards, _CLASS_SAMPLES):
        if len(classes[name]) < _SAMPLES_A_SPLIT:
            classes[name].append(number)
    repairs, counts = [], Counter[str]()
    for number, text in _in_order(shards, _REPAIR_SAMPLES):
        code, _, message = text.partition(" ")
        counts[code] += 1
        if counts[code] <= _SAMPLES_A_SPLIT:
            repairs.append(Repair(number, code, message))
    return SampleIndex(seed, dict(sorted(classes.items())), repairs)


def _note_repairs(number: int, findings: list[Finding], statistics: Statistics) -> None:
    images = statistics["images_by_repair"]
    first = {finding.code: finding for finding in reversed(findings) if finding.code.level == "repair"}
    for code, finding in first.items():
        images[code.public] += 1
        if images[code.public] <= _SAMPLES_A_SHARD:
            statistics[_REPAIR_SAMPLES][f"{number} {code.public} {finding}"] = 1


def _in_order(shards: Sequence[WrittenShard], name: str) -> Iterator[tuple[int, str]]:
    """The entries that the shards noted under `name`, each with its record's number in the whole split."""
    start = 0
    for shard in shards:
        entries = (key.partition(" ") for key in unpack(shard.statistics).get(name, ()))
        yield from sorted((start + int(number), text) for number, _, text in entries)
        start += shard.examples
