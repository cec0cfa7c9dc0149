"""Writes a dataset folder without the pipeline, for a kind that only a test has."""

from shardsmith.containers import container_called
from shardsmith.containers.container import ShardEntry
from shardsmith.dataset.manifest import Account, Manifest, SplitEntry
from shardsmith.labels.label_map import format_label_map


def write_dataset(folder, schema, examples, classes, statistics):
    """One train shard."""
    (folder / "index").mkdir(parents=True)
    container = container_called()
    name, contents = container.shard_name("train", 0, 1), container.contents()
    with open(folder / name, "wb") as file, container.writing(file, schema, classes) as write:
        for features in examples:
            contents.add(write(features))
    (folder / container.index_name(name)).write_bytes(contents.index())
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
