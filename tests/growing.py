"""Looks at what an incremental run keeps."""

from shardsmith import read_examples
from tests.datasets import by_name

ID = "image/source_id"
# The keys that hold ids.
NUMBERED = (ID, "image/object/class/label", "image/class/label", "image/class", "image/unpadded_class", "label")


def places(result):
    """The split and the image/source_id of each example."""
    return {
        name: (split, int(record[ID][0]) if ID in record else None)
        for split in result.summary.splits
        for name, record in by_name(result.records_of(split)).items()
    }


def content(result):
    """The examples, without their ids and splits."""
    return {name: {key: record[key] for key in record.keys() - NUMBERED} for name, record in result.records.items()}


def shard_files(folder):
    """Each shard's inode and bytes, by its name."""
    paths = (path for pattern in ("*-of-*", "data/*-of-*") for path in folder.glob(pattern))
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in paths}


def rewritten(before, folder):
    """The shards that are not the very files that they were."""
    return sorted(name for name, file in shard_files(folder).items() if before.get(name) != file)


def names_in(folder, pattern):
    """The names of the examples in the shards that match."""
    return [name for path in folder.glob(pattern) for name in by_name(read_examples(path))]
