"""Reads, checks, encodes and writes the images of one shard. No other step touches image bytes."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

from shardsmith import storage
from shardsmith.containers.container import Record
from shardsmith.dataset.catalog import format_part
from shardsmith.labels.features import Features
from shardsmith.labels.schemas import Schema
from shardsmith.machine import process_name
from shardsmith.statistics import Statistics
from transforms.images.checking import CheckedImage, check_image
from transforms.images.memory import room_for_file
from transforms.kinds.kind import Encoded, Kind
from transforms.model.examples import Example
from transforms.model.findings import Finding, Rejected
from transforms.model.ledger import Ledger
from transforms.model.plan import Assignment, Plan, Shard
from transforms.model.receipts import LeakKey, Receipt, WrittenShard
from transforms.workdir.progress import ProgressMeter
from transforms.workdir.sorted_parts import write_part
from transforms.workdir.work_folder import WorkFolder
from transforms.writing import saved_shards
from transforms.writing.destination import Destination
from transforms.writing.encoding import ShardEncoder
from transforms.writing.image_reads import Read, reading_images
from transforms.writing.measuring import measure
from transforms.writing.saved_shards import SavedShard

# Each stage runs over a few images at a time: its code stays in the processor's cache, and so do they.
_GROUP_IMAGES, _GROUP_BYTES = 16, 1 << 19
_GROUP_TILES = 2


def write_assignment(assignment: Assignment, kind: Kind, destination: Destination) -> Receipt:
    """Writes the assignment's shard, or keeps an earlier run's."""
    plan, shard = assignment.plan, assignment.shard
    if plan is None or shard is None:
        return receipt_for(assignment.ledger, destination.work, plan)
    fingerprint = (
        saved_shards.fingerprint(shard, plan, kind, destination.container) if destination.writes_shards else ""
    )
    with ProgressMeter(destination.work, "write", plan.examples) as meter:
        if saved := _kept(fingerprint, shard, plan, destination):
            meter.advance(len(shard.examples))
        saved = saved or _write(fingerprint, shard, plan, kind, destination, meter)
    size = int(saved.identity[0]) if saved.identity else 0
    writer = (
        saved.writer if saved.run_id == destination.work.run_id else ""
    )  # A retried task finds this run's own shard.
    return Receipt(
        Statistics(saved.counts),
        write_part(destination.work, saved.findings),
        shard=WrittenShard(*shard[:2], fingerprint, saved.examples, size, saved.digest, saved.statistics, writer),
        leak_keys=[LeakKey(*entry) for entry in saved.leak_keys],
    )


def receipt_for(ledger: Ledger, work: WorkFolder, plan: Plan | None = None) -> Receipt:
    """The receipt for findings and counts that belong to no shard."""
    return Receipt(ledger.counts, write_part(work, map(Finding.to_row, ledger.findings)), plan)


def _kept(fingerprint: str, shard: Shard, plan: Plan, destination: Destination) -> SavedShard | None:
    """The receipt of an earlier run's shard, if that shard can be kept as it is."""
    if (
        not destination.writes_shards
        or destination.shards.force
        or not (saved := saved_shards.load(destination, fingerprint))
    ):
        return None
    name = destination.container.shard_name(shard.split, shard.number, plan.shard_counts[shard.split])
    return saved if saved_shards.find_untouched(destination, fingerprint, saved, name) else None


def _write(
    fingerprint: str, shard: Shard, plan: Plan, kind: Kind, destination: Destination, meter: ProgressMeter
) -> SavedShard:
    container = destination.container
    contents = container.contents()
    path = saved_shards.staged_path(destination, fingerprint)
    destination.work.require_current()
    groups = _grouped(shard.examples)
    with (
        _shard_file(path, kind.schema, plan, destination) as write,
        reading_images(_files_in_order(groups, kind), kind.images) as read,
    ):
        encoder = ShardEncoder(shard, plan, kind, container, read, rows=[] if write else None)
        ledger, statistics = encoder.ledger, encoder.statistics
        for group in _encode_all(groups, encoder, meter):
            measure(group, statistics, kind)
            if write:
                for example, encoded in group:
                    with room_for_file(example.path, example.stamp.size):
                        contents.add(write(encoded.features))
    saved = SavedShard(
        examples=statistics["images_by_format"].total(),
        digest=contents.digest(),
        index=contents.index().decode(),
        catalog=format_part(encoder.rows or (), contents.digest()).decode(),
        counts=ledger.counts.plain(),
        statistics=statistics.plain(),
        findings=[finding.to_row() for finding in ledger.findings],
        leak_keys=[list(leak_key) for leak_key in encoder.leak_keys],
        identity=storage.identity(path) if destination.writes_shards else [],
        run_id=destination.work.run_id,
        writer=process_name(),
    )
    if destination.writes_shards:
        saved_shards.save(destination, fingerprint, saved)
    return saved


@contextlib.contextmanager
def _shard_file(
    path: str, schema: Schema, plan: Plan, destination: Destination
) -> Iterator[Callable[[Features], Record] | None]:
    """Gives the function that writes an example, or None in a check."""
    if not destination.writes_shards:
        yield None
        return
    with storage.replacing_large(path) as file, destination.container.writing(file, schema, plan.classes) as write:
        yield write


def _encode_all(
    groups: list[list[Example]], encoder: ShardEncoder, meter: ProgressMeter
) -> Iterator[list[tuple[Example, Encoded]]]:
    """Yields the records of each group. Those of a tiled image come a few at a time, as all may not fit in memory."""
    for group in groups:
        pictures = [_checked(example, encoder.read, encoder.kind) for example in group]
        records = itertools.chain.from_iterable(map(encoder.records_of, group, pictures))
        while some := list(itertools.islice(records, _GROUP_TILES if encoder.kind.images.tiles else None)):
            yield some
        del pictures
        meter.advance(len(group))


def _grouped(examples: list[Example]) -> list[list[Example]]:
    groups: list[list[Example]] = []
    size = 0
    for example in examples:
        if not groups or len(groups[-1]) == _GROUP_IMAGES or size + example.stamp.size > _GROUP_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(example)
        size += example.stamp.size
    return groups


def _files_in_order(groups: list[list[Example]], kind: Kind) -> Iterator[storage.FileRef]:
    for group in groups:
        yield from (example.image for example in group if example.image)
        yield from (file for example in group for _, file in kind.label_files(example.label))


def _checked(example: Example, read: Read, kind: Kind) -> CheckedImage | Rejected:
    assert example.image is not None
    try:
        with room_for_file(example.path, example.stamp.size):
            picture = check_image(example.path, read(example.path, example.image), kind.images)
    except Rejected as rejection:
        return Rejected(*rejection.findings)  # Without the traceback, which holds the image.
    return picture._replace(crop=example.crop) if example.crop else picture
