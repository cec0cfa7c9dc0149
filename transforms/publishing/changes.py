"""What an incremental run has added to its dataset, changed in it and taken out of it."""

import dataclasses

from shardsmith.dataset.image_matching import Matching, Pair
from shardsmith.dataset.manifest import Manifest
from shardsmith.text import counted, first_few
from transforms.model.receipts import WrittenShard
from transforms.model.summary import Summary, image_changes
from transforms.publishing.moved_images import is_move, match_differing
from transforms.writing.destination import Destination


def with_changes(
    summary: Summary, manifest: Manifest, named: dict[str, WrittenShard], destination: Destination
) -> Summary:
    """The summary with the counts of the changes, and with a warning if pictures have taken each other's names."""
    work = destination.work
    matching, is_whole = match_differing(work.read_earlier().manifest, work.snapshot, manifest, named, destination)
    changed = sum(map(_is_changed, matching.pairs))
    changes = image_changes(summary.images.written, len(matching.added), changed, len(matching.removed))
    warnings = summary.warnings + _displaced(matching, is_whole)
    return dataclasses.replace(summary, changes=changes if is_whole else None, warnings=warnings)


def _is_changed(pair: Pair) -> bool:
    # The first release did not record the hash of the source's file.
    return pair.old._replace(source="") != pair.new._replace(source="")


def _displaced(matching: Matching, is_whole: bool) -> tuple[str, ...]:
    """A name decides an image's split, so a source that numbers its files anew moves pictures."""
    old_names = {image.name for image in (*matching.removed, *(pair.old for pair in matching.pairs))}
    new_names = {image.name for image in (*matching.added, *(pair.new for pair in matching.pairs))}
    moves = [
        f"{old.name} in {' and '.join(old.splits)} is now {new.name} in {' and '.join(new.splits)}"
        for old, new in filter(is_move, matching.pairs)
        if old.base_name != new.base_name and (new.name in old_names or old.name in new_names)
    ]
    if not moves:
        return ()
    return (
        f"Files have taken each other's names, which moved {'' if is_whole else 'at least '}"
        f"{counted(len(moves), 'picture')} to another split: {first_few(moves)}. A model trained on the earlier "
        "dataset cannot be fairly tested on this one. --incremental needs each picture to keep a name of its own.",
    )
