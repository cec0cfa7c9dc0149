"""`manifest.json`: what a whole dataset holds. It has no time, host or absolute path."""

import dataclasses
import functools
import json
from dataclasses import dataclass
from typing import Any

from shardsmith import layout, storage
from shardsmith.containers import CONTAINERS, DEFAULT_CONTAINER, container_called
from shardsmith.containers.container import Container, DatasetOutline, ShardEntry
from shardsmith.errors import DataError, UsageError
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.kinds import KINDS, schema_called
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema
from shardsmith.statistics import PlainStatistics

# Among the statistics of a split whose examples are tiles: the source's `images` and `boxes` that they hold.
TILED = "tiled"
# The statistic of the images that a step of the user's own cropped.
CROPPED = "cropped"

_LATEST_FORMAT_VERSION = 2


@dataclass(frozen=True)
class Account:
    """What became of the source's images, or of its boxes."""

    found: int = 0
    written: int = 0
    rejected: int = 0
    skipped: int = 0

    @property
    def balances(self) -> bool:
        return self.found == self.written + self.rejected + self.skipped


@dataclass(frozen=True)
class FileAccount:
    """What became of the files that were listed in the source."""

    found: int = 0
    used: int = 0
    ignored: int = 0
    unread: int = 0

    @property
    def balances(self) -> bool:
        return self.found == self.used + self.ignored + self.unread


@dataclass(frozen=True)
class SplitEntry:
    """What the manifest says of a split."""

    examples: int
    shards: tuple[ShardEntry, ...]
    statistics: PlainStatistics


@dataclass(frozen=True)
class Manifest:
    """What a whole dataset holds. See docs/dataset-folder.md for the fields."""

    kind: str
    classes: tuple[LabelClass, ...]
    images: Account
    boxes: Account
    splits: dict[str, SplitEntry]
    findings: dict[str, int]
    compression: str
    layout: str
    # What the kind's readers and models must know, such as the number of classes.
    parameters: dict[str, Any]
    side_files: tuple[str, ...]
    # For each code among the findings, what was done and what changes it. Not every dataset has them.
    cures: dict[str, str] = dataclasses.field(default_factory=dict)
    # `files` in the JSON. Not every dataset has it.
    source_files: FileAccount | None = None
    # `container` in the JSON, which leaves out the default.
    container_name: str = DEFAULT_CONTAINER
    # `catalog` in the JSON: each shard has a part of the catalogue. Not every dataset has one.
    has_catalog: bool = False
    # Those that an incremental run or the report must know, unless they are the defaults. Not every dataset has them.
    options: dict[str, Any] | None = None
    # The highest image/source_id ever given out, where no example has it any more. Otherwise 0, and not in the JSON.
    highest_source_id: int = 0

    @property
    def container(self) -> Container:
        return container_called(self.container_name, self.compression)

    @property
    def outline(self) -> DatasetOutline:
        shards = {name: split.shards for name, split in self.splits.items()}
        statistics = {name: split.statistics for name, split in self.splits.items()}
        return DatasetOutline(self.schema, self.classes, self.channels, shards, statistics)

    @functools.cached_property
    def schema(self) -> Schema:
        return schema_called(self.kind, self.layout, self.parameters)

    @functools.cached_property
    def names_by_id(self) -> dict[int, str]:
        return {entry.id: entry.name for entry in self.classes}

    @property
    def channels(self) -> int:
        """The number of channels of the images, as the readers give them."""
        return int(self.parameters.get("channels", 3))

    def shards(self) -> list[ShardEntry]:
        return [shard for split in self.splits.values() for shard in split.shards]

    def files(self) -> list[str]:
        """Every file of the dataset but the manifest, relative to its folder."""
        shards = [shard.path for shard in self.shards()]
        indexes = filter(None, map(self.container.index_name, shards))
        parts = map(layout.catalog_part, shards if self.has_catalog else ())
        return [*shards, *indexes, *parts, *self.side_files]

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        fields["classes"] = [{"id": entry.id, "name": entry.name} for entry in self.classes]
        if files := fields.pop("source_files"):
            fields["files"] = files
        if (container := fields.pop("container_name")) != DEFAULT_CONTAINER:
            fields["container"] = container
        if fields.pop("has_catalog"):
            fields["catalog"] = True
        if self.options is None:
            del fields["options"]
        if not self.highest_source_id:
            del fields["highest_source_id"]
        return {"format_version": max(self.container.format_version, self.schema.format_version), **fields}

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_json(), indent=2, ensure_ascii=False).encode() + b"\n"


def side_file_names() -> tuple[str, ...]:
    """Every name that a file of some dataset may have, besides the manifest and the files of each shard."""
    of_kinds = (name for kind in KINDS.values() for name in kind.side_files)
    of_containers = (name for container in CONTAINERS.values() for name in container.side_file_names)
    return layout.LABEL_MAP, layout.CHARSET, *of_kinds, layout.FINDINGS, layout.SAMPLE_INDEX, *of_containers


def read_manifest(folder: storage.StrPath) -> Manifest:
    """Reads a dataset folder's manifest. Raises `DataError`, or `UsageError` for one of a later release."""
    path = f"{storage.absolute(folder)}/{layout.MANIFEST}"
    if not storage.exists(path):
        raise DataError(f"{folder}: no {layout.MANIFEST}, so it is no whole dataset. Run the conversion again.")
    try:
        fields = json.loads(storage.read_bytes(path))
        if fields["format_version"] > _LATEST_FORMAT_VERSION:
            raise UsageError(f"{path}: has format version {fields['format_version']}. Upgrade shardsmith.")
        if not _has_schema(fields["kind"], fields["layout"], fields["parameters"]):
            raise UsageError(f"{path}: this version cannot read such {fields['kind']} datasets. Upgrade shardsmith.")
        if (container := fields.get("container", DEFAULT_CONTAINER)) not in CONTAINERS:
            raise UsageError(f"{path}: this version cannot read {container} shards. Upgrade shardsmith.")
        return _from_json(fields, CONTAINERS[container])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(
            f"{path}: damaged, or not shardsmith's ({cause}). Restore it, or convert into a new folder."
        ) from None


def _has_schema(kind: str, layout_name: str, parameters: dict[str, Any]) -> bool:
    try:
        schema_called(kind, layout_name, parameters)
    except KeyError:
        return False
    return True


def _from_json(fields: dict[str, Any], container: type[Container]) -> Manifest:
    KeypointSet.of(fields["parameters"])  # A fault here must not wait for the first record.
    return Manifest(
        kind=str(fields["kind"]),
        classes=tuple(LabelClass(int(entry["id"]), str(entry["name"])) for entry in fields["classes"]),
        images=Account(*_counts(fields["images"], Account)),
        boxes=Account(*_counts(fields["boxes"], Account)),
        splits={
            name: SplitEntry(int(split["examples"]), _shards(split["shards"], container), split["statistics"])
            for name, split in fields["splits"].items()
        },
        findings={code: int(count) for code, count in fields["findings"].items()},
        compression=str(fields["compression"]),
        layout=str(fields["layout"]),
        parameters=dict(fields["parameters"]),
        # Only names that we know, as a rerun may delete them.
        side_files=tuple(name for name in fields["side_files"] if name in side_file_names()),
        cures={code: str(cure) for code, cure in fields.get("cures", {}).items()},
        source_files=FileAccount(*_counts(fields["files"], FileAccount)) if "files" in fields else None,
        container_name=container.name,
        has_catalog=fields.get("catalog") is True,
        options=dict(fields["options"]) if "options" in fields else None,
        highest_source_id=int(fields.get("highest_source_id", 0)),
    )


def _counts(fields: dict[str, Any], account: type[Account | FileAccount]) -> list[int]:
    return [int(fields[field.name]) for field in dataclasses.fields(account)]


def _shards(entries: list[dict[str, Any]], container: type[Container]) -> tuple[ShardEntry, ...]:
    for path in (entry["path"] for entry in entries):
        # A rerun deletes the files that the old manifest names, so no name may lead out of the folder.
        if {"", ".."} & set(path.split("/")) or "\\" in path or not container.is_shard_name(path):
            raise ValueError(f"{path!r} is no shard name")
    return tuple(
        ShardEntry(entry["path"], int(entry["examples"]), int(entry["bytes"]), str(entry["digest"]))
        for entry in entries
    )
