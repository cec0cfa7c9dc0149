"""The warnings about what a run changes in the dataset that it replaces."""

import contextlib
import json

from shardsmith import storage
from shardsmith.dataset.manifest import Manifest
from shardsmith.text import counted
from transforms.model.receipts import WrittenShard
from transforms.publishing import ownership
from transforms.publishing.publication import Publication


def replacement_warnings(manifest: Manifest, named: dict[str, WrittenShard], run: Publication) -> tuple[str, ...]:
    """The warnings for publishing `manifest`, whose shards `named` has by their file names.

    They are saved, as a second attempt may find the earlier dataset gone.
    """
    assert run.destination.output is not None
    path = f"{run.work.run}/warnings/{run.work.publication}.json"
    if warnings := _renumbering(ownership.earlier_manifest(run.destination.output), manifest):
        storage.write_bytes(path, json.dumps(warnings).encode())
        return warnings
    with contextlib.suppress(FileNotFoundError):
        return tuple(json.loads(storage.read_bytes(path)))
    return ()


def _renumbering(earlier: Manifest | None, manifest: Manifest) -> tuple[str, ...]:
    old_ids = {entry.name: entry.id for entry in earlier.classes} if earlier else {}
    old_names = {number: name for name, number in old_ids.items()}
    changes = [
        f"{name!r} was {old_ids[name]} and is now {number}"
        if name in old_ids
        else f"{number} was {old_names[number]!r} and is now {name!r}"
        for number, name, _ in manifest.classes
        if old_ids.get(name) != number and (name in old_ids or number in old_names)
    ]
    if not changes:
        return ()
    return (
        f"This run renumbered {counted(len(changes), 'class')} of the dataset that it replaced: "
        f"{'; '.join(changes[:5])}. A model trained on that one needs its ids, which --label-map keeps.",
    )
