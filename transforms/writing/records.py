"""Reads, checks and encodes the images of one shard, a few at a time."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator

from shardsmith.containers.container import Record
from shardsmith.dataset.catalog import format_part
from shardsmith.labels.features import Features
from shardsmith.machine import process_name, usable_cores
from transforms.images.checking import check_image
from transforms.images.memory import room_for_file
from transforms.kinds.kind import Encoded, Kind
from transforms.model.examples import Example
from transforms.model.findings import Rejected
from transforms.model.plan import Plan, Shard
from transforms.writing.destination import Destination
from transforms.writing.encoding import ShardEncoder
from transforms.writing.image_reads import Read, reading_images
from transforms.writing.measuring import measure
from transforms.writing.saved_shards import SavedShard
from transforms.writing.storing_ahead import Picture, Storer, thread_count

# Each stage runs over a few images at a time: its code stays in the processor's cache, and so do they.
_GROUP_IMAGES, _GROUP_BYTES = 16, 1 << 21
_GROUP_TILES = 2


# Takes a record's features, and gives the record as its container holds it.
Write = Callable[[Features], Record]


def encode_shard(
    shard: Shard,
    plan: Plan,
    kind: Kind,
    destination: Destination,
    write: Write | None,
    on_images: Callable[[int], None],
) -> SavedShard:
    """Passes each record to `write`, which a check has none of. Gives the receipt, but for the file's identity."""
    contents, groups = destination.container.contents(), _grouped(shard.examples)
    examples = list(itertools.chain.from_iterable(groups))
    cores = min(usable_cores(), destination.most_cores or usable_cores())
    storer = Storer(kind.images, thread_count(kind.images, sum(plan.shard_counts.values()), cores))
    label_files = (file for example in examples for _, file in kind.label_files(example.label))
    with (
        reading_images((example.image for example in examples if example.image), kind.images) as read_image,
        reading_images(label_files, kind.images) as read_label,
        contextlib.closing(storer.ahead(_checked(example, read_image, kind) for example in examples)) as pictures,
    ):
        encoder = ShardEncoder(shard, plan, kind, destination.container, read_label, rows=[] if write else None)
        ledger, statistics = encoder.ledger, encoder.statistics
        for group in _encode_all(groups, pictures, encoder, on_images):
            measure(group, statistics, kind)
            if write:
                for example, encoded in group:
                    with room_for_file(example.path, example.stamp.size):
                        contents.add(write(encoded.features))
    return SavedShard(
        examples=statistics["images_by_format"].total(),
        digest=contents.digest(),
        index=contents.index().decode(),
        catalog=format_part(encoder.rows or (), contents.digest()).decode(),
        counts=ledger.counts.plain(),
        statistics=statistics.plain(),
        findings=[finding.to_row() for finding in ledger.findings],
        leak_keys=[list(leak_key) for leak_key in encoder.leak_keys],
        identity=[],
        run_id=destination.work.run_id,
        writer=process_name(),
        highest_id=max((row.source_id or 0 for row in encoder.rows or ()), default=0),
    )


def _encode_all(
    groups: list[list[Example]],
    all_pictures: Iterator[Picture],
    encoder: ShardEncoder,
    on_images: Callable[[int], None],
) -> Iterator[list[tuple[Example, Encoded]]]:
    """Yields the records of each group. Those of a tiled image come a few at a time, as all may not fit in memory."""
    for group in groups:
        pictures = list(itertools.islice(all_pictures, len(group)))
        records = itertools.chain.from_iterable(map(encoder.records_of, group, pictures))
        while some := list(itertools.islice(records, _GROUP_TILES if encoder.kind.images.tiles else None)):
            yield some
        del pictures
        on_images(len(group))


def _grouped(examples: Iterable[Example]) -> list[list[Example]]:
    groups: list[list[Example]] = []
    size = 0
    for example in examples:
        if not groups or len(groups[-1]) == _GROUP_IMAGES or size + example.stamp.size > _GROUP_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(example)
        size += example.stamp.size
    return groups


def _checked(example: Example, read: Read, kind: Kind) -> Picture:
    assert example.image is not None
    try:
        with room_for_file(example.path, example.stamp.size):
            picture = check_image(example.path, read(example.path, example.image), kind.images)
    except Rejected as rejection:
        return Rejected(*rejection.findings)  # Without the traceback, which holds the image.
    return picture._replace(crop=example.crop) if example.crop else picture
