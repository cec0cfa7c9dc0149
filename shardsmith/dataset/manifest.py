"""`manifest.json`: what a whole dataset holds. It has no time, host or absolute path."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from shardsmith import layout, storage
from shardsmith.errors import DataError, UsageError
from shardsmith.labels.kinds import KINDS, schema_called
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema
from shardsmith.statistics import PlainStatistics

FORMAT_VERSION = 1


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
class ShardEntry:
    path: str
    examples: int
    bytes: int
    digest: str


@dataclass(frozen=True)
class SplitEntry:
    examples: int
    shards: tuple[ShardEntry, ...]
    statistics: PlainStatistics


@dataclass(frozen=True)
class Manifest:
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

    @property
    def schema(self) -> Schema:
        return schema_called(self.kind, self.layout)

    @property
    def channels(self) -> int:
        """Of the images, as the readers give them."""
        return int(self.parameters.get("channels", 3))

    def shards(self) -> list[ShardEntry]:
        return [shard for split in self.splits.values() for shard in split.shards]

    def files(self) -> list[str]:
        """Every file of the dataset but the manifest, relative to its folder."""
        shards = [shard.path for shard in self.shards()]
        indexes = [layout.index_name(shard) for shard in shards] if self.compression == "none" else []
        return [*shards, *indexes, *self.side_files]

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        fields["classes"] = [{"id": entry.id, "name": entry.name} for entry in self.classes]
        if files := fields.pop("source_files"):
            fields["files"] = files
        return {"format_version": FORMAT_VERSION, **fields}

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_json(), indent=2, ensure_ascii=False).encode() + b"\n"


def side_file_names() -> tuple[str, ...]:
    """Every name that a file of some dataset may have, besides the manifest, the shards and their indexes."""
    of_kinds = (name for kind in KINDS.values() for name in kind.side_files)
    return layout.LABEL_MAP, layout.CHARSET, *of_kinds, layout.FINDINGS, layout.SAMPLE_INDEX, *layout.TFDS_FILES


def read_manifest(folder: storage.StrPath) -> Manifest:
    path = f"{storage.absolute(folder)}/{layout.MANIFEST}"
    if not storage.exists(path):
        raise DataError(f"{folder}: no {layout.MANIFEST}, so it is no whole dataset. Run the conversion again.")
    try:
        fields = json.loads(storage.read_bytes(path))
        if fields["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path}: has format version {fields['format_version']}. Upgrade shardsmith.")
        if fields["kind"] not in KINDS or not KINDS[fields["kind"]].schema(fields["layout"]):
            raise UsageError(f"{path}: this version cannot read {fields['kind']} datasets. Upgrade shardsmith.")
        return _from_json(fields)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(
            f"{path}: damaged, or not shardsmith's ({cause}). Restore it, or convert into a new folder."
        ) from None


def _from_json(fields: dict[str, Any]) -> Manifest:
    return Manifest(
        kind=str(fields["kind"]),
        classes=tuple(LabelClass(int(entry["id"]), str(entry["name"])) for entry in fields["classes"]),
        images=Account(*_counts(fields["images"], Account)),
        boxes=Account(*_counts(fields["boxes"], Account)),
        splits={
            name: SplitEntry(int(split["examples"]), tuple(map(_shard, split["shards"])), split["statistics"])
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
    )


def _counts(fields: dict[str, Any], account: type[Account | FileAccount]) -> list[int]:
    return [int(fields[field.name]) for field in dataclasses.fields(account)]


def _shard(fields: dict[str, Any]) -> ShardEntry:
    # A rerun deletes the files that the old manifest names, so no name may lead out of the folder.
    if "/" in fields["path"] or "\\" in fields["path"] or not layout.looks_like_records(fields["path"]):
        raise ValueError(f"{fields['path']!r} is no shard name")
    return ShardEntry(fields["path"], int(fields["examples"]), int(fields["bytes"]), str(fields["digest"]))
