"""Exports datasets and records, and converts the files again."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import shardsmith
from tests.datasets import boxes_of, convert
from tests.records import record_file


def contents(folder, *keys):
    """Each example's split, image, labels and the values of `keys`, whatever its name and its place."""
    manifest, found = shardsmith.read_manifest(folder), Counter()
    keys = "image/class/text", "image/text", "image/segmentation/class/encoded", *keys
    for split, entry in manifest.splits.items():
        for shard in entry.shards:
            for record in shardsmith.read_examples(Path(folder) / shard.path):
                image = hashlib.sha256(record["image/encoded"][0]).hexdigest()
                boxes = tuple(boxes_of(record)) if manifest.kind == "detection" else ()
                found[split, image, boxes, *(tuple(record.get(key, ())) for key in keys)] += 1
    return found


@dataclass
class Exported:
    result: shardsmith.Export
    path: Path

    @property
    def codes(self):
        return {note.code: note.count for note in self.result.notes}

    @property
    def files(self):
        return sorted(path.relative_to(self.path).as_posix() for path in self.path.rglob("*") if path.is_file())

    @property
    def renamings(self):
        return [json.loads(line) for line in self.text("export.log").splitlines()[1:]]

    def text(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def convert(self, **options):
        output = self.path.with_name(f"{self.path.name}-again")
        return convert(self.path, output=output, kind=self.result.kind, **{"max_rejects": 0, **options})


def export(*paths, to, into, **options):
    """Exports to a folder of the format's name in `into`."""
    return Exported(shardsmith.export(*paths, to=to, output=into / to, **options), into / to)


def export_records(records, to, into, name="train.record", **options):
    (into / name).write_bytes(record_file(*records))
    return export(into / name, to=to, into=into, **options)
