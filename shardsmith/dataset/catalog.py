"""The catalogue: a row for each example, without pixels. Each shard has its own part, a JSON object of columns."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from shardsmith import layout, storage
from shardsmith.containers.container import ShardEntry
from shardsmith.containers.errors import room_for_record
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.dataset.shards import Shard
from shardsmith.errors import RESTORE, DataError, UsageError, explain_os_error
from shardsmith.labels.features import Features
from shardsmith.labels.kinds import KINDS

_TILE_NAME = re.compile(r"(.*)_x\d+_y\d+(\.[^./]*)?", re.DOTALL)
# A value of these columns is stored as null where it only repeats that of the other.
_REPEATS = {"image": "filename", "source_sha256": "sha256"}
_TYPES: dict[str, set[type]] = {
    **{name: {str} for name in ("filename", "sha256", "label_digest", "image", "source_sha256")},
    **{name: {int} for name in ("width", "height", "objects")},
    "classes": {list},
    "source_id": {int, type(None)},
}


class Row(NamedTuple):
    """What the catalogue says of one example."""

    filename: str
    # Of the stored image.
    sha256: str
    width: int
    height: int
    # The names of the classes or characters that it shows, each once and sorted.
    classes: tuple[str, ...]
    objects: int
    # Differs whenever the label does, but not when its classes only get other ids.
    label_digest: str
    # None for a kind whose records have no image/source_id.
    source_id: int | None
    # The name of the source's image, which is `filename` but for a tile.
    image: str
    # Of the source's file. Where a row was made from a record, it can only be `sha256`.
    source_sha256: str


class Part(NamedTuple):
    """The rows of one shard."""

    split: str
    shard: ShardEntry
    rows: list[Row]


class Catalog(NamedTuple):
    """The catalogue of a dataset folder. Where the folder has one, its shards need not be there."""

    folder: str
    manifest: Manifest

    @classmethod
    def at(cls, path: storage.StrPath) -> "Catalog":
        """Reads only the manifest. Raises `UsageError` for a path that is no folder."""
        try:
            if not storage.is_folder(folder := storage.absolute(path)):
                raise UsageError(f"{path}: is no folder. Name one that `shardsmith convert` wrote.")
            return cls(folder, read_manifest(folder))
        except OSError as error:
            raise explain_os_error(error) from error

    def parts(self) -> list[Part]:
        """Every shard's rows, in the manifest's order. Raises `DataError`."""

        def read(listed: tuple[str, ShardEntry]) -> Part:
            return Part(*listed, rows_of(Shard(self.folder, listed[1], self.manifest.container), self.manifest))

        shards = [(name, shard) for name, split in self.manifest.splits.items() for shard in split.shards]
        try:
            return storage.each(self.folder, read, shards)
        except OSError as error:
            raise explain_os_error(error) from error


def rows_of(shard: Shard, manifest: Manifest) -> list[Row]:
    """A shard's rows in the order of its records, which are read only if there is no catalogue. Raises `DataError`."""
    return read_part(shard) if manifest.has_catalog else rows_in_records(shard, manifest)


def format_part(rows: Sequence[Row], shard_digest: str) -> bytes:
    """The file that holds a shard's rows."""
    columns: dict[str, Sequence[Any]] = dict.fromkeys(Row._fields, ())
    columns.update(zip(Row._fields, zip(*rows, strict=True), strict=False))
    for name, usual in _REPEATS.items():
        columns[name] = [
            None if own == other else own for own, other in zip(columns[name], columns[usual], strict=True)
        ]
    return json.dumps({"shard_digest": shard_digest, **columns}, separators=(",", ":")).encode() + b"\n"


def parse_part(content: bytes, shard: ShardEntry) -> list[Row]:
    """The rows that `format_part` was given. Raises ValueError if the content is damaged, or another shard's."""
    try:
        part = json.loads(content)
        if part["shard_digest"] != shard.digest or len(part["filename"]) != shard.examples:
            raise ValueError("it is another shard's")
        for name, usual in _REPEATS.items():
            part[name] = [own or other for own, other in zip(part[name], part[usual], strict=True)]
        if any(set(map(type, part[name])) - types for name, types in _TYPES.items()):
            raise ValueError("a value has the wrong type")
        part["classes"] = map(tuple, part["classes"])
        return list(map(Row._make, zip(*(part[name] for name in Row._fields), strict=True)))
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(error) from None


def read_part(shard: Shard) -> list[Row]:
    """The rows in a shard's part of the catalogue. Raises `DataError` if that is missing, damaged or another's."""
    path = f"{shard.folder}/{layout.catalog_part(shard.entry.path)}"
    try:
        return parse_part(storage.read_bytes(path), shard.entry)
    except FileNotFoundError:
        raise DataError(f"{path}: the manifest lists this file, but it is missing. {RESTORE}") from None
    except ValueError:
        raise DataError(f"{path}: is damaged, or is not the catalogue of its shard. {RESTORE}") from None


def rows_in_records(shard: Shard, manifest: Manifest) -> list[Row]:
    """Reads a shard through, and makes the row of each record. Raises `DataError`."""
    rows = []
    with shard.open() as file:
        for number, record in enumerate(shard.records(file)):
            try:
                with room_for_record(shard.path, number):
                    rows.append(row_of_record(record.parse()[0], manifest))
            except ValueError as error:
                raise DataError(f"{shard.path}, record {number}: {error}. {RESTORE}") from None
    return rows


def row_of_record(features: Features, manifest: Manifest) -> Row:
    """The row of one of the dataset's records. Raises ValueError if it lacks something."""
    try:
        data, height, width = (features[key][0] for key in manifest.schema.image_keys)
        stated = features.get("image/key/sha256")
        sha256 = stated[0].decode() if stated else hashlib.sha256(data).hexdigest()
        filename = features["image/filename"][0].decode()
        label = KINDS[manifest.kind].summarise(features, manifest.names_by_id)
        image = image_of_tile(filename) if "tile" in manifest.parameters else filename
        return Row(filename, sha256, width, height, *label, source_id_in(features), image, sha256)
    except (LookupError, TypeError, AttributeError):
        raise ValueError(f"it is no whole {manifest.kind} example") from None


def source_id_in(features: Features) -> int | None:
    ids = features.get("image/source_id")
    return int(ids[0]) if ids else None


def image_of_tile(filename: str) -> str:
    """The name of the image that a tile was cut from: the tile's own, without the offset."""
    parts = _TILE_NAME.fullmatch(filename)
    return parts[1] + (parts[2] or "") if parts else filename
