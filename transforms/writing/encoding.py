"""Encodes the checked images of one shard as its records, and accounts for each image and box."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field

from shardsmith.containers.container import Container
from shardsmith.dataset.catalog import Row
from shardsmith.dataset.manifest import CROPPED, TILED
from shardsmith.errors import UsageError
from shardsmith.statistics import Statistics
from shardsmith.text import byte_size
from transforms.images.checking import CheckedImage
from transforms.images.memory import room_for_file, room_for_pixels
from transforms.images.tiling import Tile, offset_in_name
from transforms.kinds.kind import Encoded, Encoding, Kind
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected, of_image
from transforms.model.ledger import Ledger
from transforms.model.plan import Plan, Shard
from transforms.model.receipts import LeakKey
from transforms.writing import leakage
from transforms.writing.cataloguing import row_of, source_sha256
from transforms.writing.image_reads import Read

# Yields an image's records, and returns how many of its boxes they hold.
_Records = Generator[tuple[Example, Encoded], None, int]


@dataclass
class ShardEncoder:
    """Takes a shard's images in order, and gathers their counts, findings, leak keys and rows."""

    shard: Shard
    plan: Plan
    kind: Kind
    container: Container
    read: Read
    # Of the catalogue, one for each record. None where no shard is written.
    rows: list[Row] | None
    ledger: Ledger = field(default_factory=Ledger)
    statistics: Statistics = field(default_factory=Statistics)
    leak_keys: list[LeakKey] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._class_ids = {entry.name: entry.id for entry in self.plan.classes}
        self._new_id, self._id_step = self.plan.new_ids(self.shard.split, self.shard.number)
        # One for each example, in the order in which they come.
        self._known_ids = itertools.chain(self.shard.known_ids, itertools.repeat({}))
        self._own_ids: Mapping[str, int] = {}

    def records_of(self, example: Example, picture: CheckedImage | Rejected) -> Iterator[tuple[Example, Encoded]]:
        """An image's record or its tiles', each encoded only when it is asked for. A rejected image gives none."""
        # An image in several splits is counted, and its findings are reported, in the first.
        account = self.ledger if self.shard.split == example.splits[0] else Ledger()
        boxes = self.kind.count_boxes(example.label)
        self._own_ids = next(self._known_ids)
        findings: list[Finding] = []
        encode = self._tiles if self.kind.images.tiles else self._whole
        try:
            if isinstance(picture, Rejected):
                raise picture
            files = " with ".join([example.path, *(path for path, _ in self.kind.label_files(example.label))])
            with room_for_pixels(files, picture.stored_size):
                written = yield from encode(example, picture, findings)
        except Rejected as rejection:
            account.findings += rejection.findings
            account.count("rejected", 1, boxes)
            return
        account.findings += of_image(example.name, findings)
        if example.crop:
            self.statistics[CROPPED]["images"] += 1
        account.count("written", 1, written)
        if boxes != written:
            account.count("skipped", boxes=boxes - written)

    def _whole(self, example: Example, picture: CheckedImage, findings: list[Finding]) -> _Records:
        encoded = self._record(example, "", findings, functools.partial(self.kind.encode, example, picture))
        self._catalogue(encoded, source_sha256(picture, encoded.image))
        if len(self.plan.shard_counts) > 1:
            self.leak_keys += leakage.keys_of(example, self.shard.split, encoded.image.sha256)
        yield example, encoded
        return encoded.boxes

    def _tiles(self, example: Example, picture: CheckedImage, findings: list[Finding]) -> _Records:
        (first, *others), boxes = self.kind.cut(example, picture, self._encoding(0, findings))
        encoded = self._tile_record(example, first, findings)
        source = source_sha256(picture, encoded.image)
        self._catalogue(encoded, source)
        yield first.example, encoded
        # What is found of the image, such as its EXIF tag, is reported once, and with its first tile.
        known = set(findings)
        for tile in others:
            own: list[Finding] = []
            try:
                encoded = self._tile_record(example, tile, own)
            except Rejected as rejection:  # The tiles before it are written, so the image cannot be left out.
                raise UsageError(f"{rejection.findings[0]} That is its tile {tile.example.name}.") from None
            new = [finding for finding in own if finding not in known]
            known.update(new)
            findings += new
            self._catalogue(encoded, source)
            yield tile.example._replace(repairs=()), encoded._replace(findings=new)
        self.statistics[TILED].update(images=1, boxes=boxes)
        if len(self.plan.shard_counts) > 1:
            # The image's hash, and not the tiles': blank tiles are alike in any two images.
            self.leak_keys += leakage.keys_of(example, self.shard.split, source)
        return boxes

    def _catalogue(self, encoded: Encoded, source: str) -> None:
        if self.rows is not None:
            self.rows.append(row_of(encoded, source, self.kind))

    def _tile_record(self, example: Example, tile: Tile, findings: list[Finding]) -> Encoded:
        offset = offset_in_name(tile.example.name, example.name)
        return self._record(example, offset, findings, functools.partial(self.kind.encode_tile, tile))

    def _record(
        self, example: Example, offset: str, findings: list[Finding], encode: Callable[[Encoding], Encoded]
    ) -> Encoded:
        """Encodes the shard's next record, under the id that it has or a new one. Raises `Rejected`."""
        source_id = self._own_ids.get(offset)
        if source_id is None and self.shard.split in self.plan.splits_with_ids:
            source_id = example.image_id
        encoded = encode(self._encoding(self._new_id if source_id is None else source_id, findings))
        self._require_room(example, encoded)
        if source_id is None:
            self._new_id += self._id_step
        return encoded

    def _encoding(self, source_id: int, findings: list[Finding]) -> Encoding:
        return Encoding(self._class_ids, source_id, findings, self.read, self.plan.decisions)

    def _require_room(self, example: Example, encoded: Encoded) -> None:
        """Raises `Rejected` if no record can hold it."""
        size = len(encoded.image.data) + encoded.label_bytes
        largest = self.container.largest_example
        if largest // 2 < size <= largest:  # Only here can the labels tip it.
            with room_for_file(example.path, example.stamp.size):
                size = self.container.size_of(self.kind.schema, encoded.features)
        if size > largest:
            limit = f"a record holds under {byte_size(largest)} (--max-side shrinks it)"
            raise Rejected(Finding(Code.IMAGE_TOO_LARGE, example.path, f"takes {byte_size(size)}, and {limit}"))
