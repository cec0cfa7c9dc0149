"""The warnings about what a run changes in the dataset that it replaces."""

import contextlib
import json

from shardsmith import storage
from shardsmith.dataset.manifest import Manifest
from shardsmith.text import counted, first_few
from transforms.model.receipts import WrittenShard
from transforms.publishing import ownership
from transforms.publishing.moved_images import Moves, find_moves
from transforms.publishing.publication import Publication


def replacement_warnings(manifest: Manifest, named: dict[str, WrittenShard], run: Publication) -> tuple[str, ...]:
    """The warnings for publishing `manifest`, whose shards `named` has by their file names.

    They are saved, as a second attempt may find the earlier dataset gone.
    """
    assert run.destination.output is not None
    path = f"{run.work.run}/warnings/{run.work.publication}.json"
    warnings: tuple[str, ...] = ()
    if earlier := ownership.earlier_manifest(run.destination.output):
        warnings = _renumbering(earlier, manifest, run)
        if earlier.kind == manifest.kind and not run.destination.shards.incremental:
            warnings += _moving(find_moves(earlier, manifest, named, run.destination), run)
    # Looked for last, as another attempt may have begun to replace the files that this one was reading.
    with contextlib.suppress(FileNotFoundError):
        return tuple(json.loads(storage.read_bytes(path)))
    if warnings:
        storage.write_bytes(path, json.dumps(warnings).encode())
    return warnings


def _moving(moves: Moves, run: Publication) -> tuple[str, ...]:
    if not moves.pairs:
        return ()
    count = f"{'' if moves.are_all else 'at least '}{counted(len(moves.pairs), 'image')}"
    names = [f"{new.name} ({' and '.join(old.splits)} to {' and '.join(new.splits)})" for old, new in moves.pairs]
    cure = (
        "--incremental keeps each image in its split."
        if run.wanted_splits
        else "The source puts them there, which --incremental follows too. It keeps the splits that --split drew."
    )
    return (
        f"This run moved {count} to another split than in the dataset that it replaced: {first_few(names)}. "
        f"A model trained on that one cannot be fairly tested on this one. {cure}",
    )


def _renumbering(earlier: Manifest, manifest: Manifest, run: Publication) -> tuple[str, ...]:
    old_ids = {entry.name: entry.id for entry in earlier.classes}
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
    if run.destination.shards.incremental and all(old_ids.get(own.name, own.id) == own.id for own in manifest.classes):
        return (
            f"This run gave {counted(len(changes), 'class')} another name, under the same id: {first_few(changes)}.",
        )
    flags = "--label-map keeps" if run.destination.shards.incremental else "--incremental or --label-map keeps"
    return (
        f"This run renumbered {counted(len(changes), 'class')} of the dataset that it replaced: "
        f"{'; '.join(changes[:5])}. A model trained on that one needs its ids, which {flags}.",
    )
