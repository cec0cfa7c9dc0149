"""Writes a dataset folder without the pipeline, for a kind or a container that only a test has."""

from shardsmith.containers import tfrecord
from shardsmith.containers.wire import serialize
from shardsmith.dataset.manifest import Account, Manifest, ShardEntry, SplitEntry
from shardsmith.labels.label_map import format_label_map


def write_dataset(folder, schema, examples, classes, statistics):
    """One train shard."""
    (folder / "index").mkdir(parents=True)
    name, contents = "train-00000-of-00001.tfrecord", tfrecord.Contents()
    with open(folder / name, "wb") as file:
        for record in tfrecord.write_records(file, [serialize(schema, features) for features in examples]):
            contents.add(record)
    (folder / "index" / f"{name}.tfindex").write_bytes(contents.index())
    shard = ShardEntry(name, len(examples), (folder / name).stat().st_size, contents.digest())
    side_files = {"findings.jsonl": b"", "label_map.pbtxt": format_label_map(classes).encode()}
    manifest = Manifest(
        kind=schema.kind,
        classes=classes,
        images=Account(len(examples), len(examples)),
        boxes=Account(),
        splits={"train": SplitEntry(len(examples), (shard,), statistics)},
        findings={},
        compression="none",
        layout=schema.layout,
        parameters={},
        side_files=tuple(side_files),
    )
    for name, content in {**side_files, "manifest.json": manifest.to_bytes()}.items():
        (folder / name).write_bytes(content)
    return folder
