"""What an incremental run says of its own changes. They are not findings, as the next run has other ones."""

from collections.abc import Iterator

from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.kinds import KINDS
from shardsmith.statistics import Statistics
from shardsmith.text import counted, first_few, printable
from transforms.model.growth import REMOVED, REMOVED_NAMES


def growth_warnings(earlier: Manifest, manifest: Manifest, counts: Statistics) -> Iterator[str]:
    if removed := counts[REMOVED].total():
        names = sorted(counts[REMOVED_NAMES])
        listed = ", ".join(map(printable, names)) + (" and others" if removed > len(names) else "")
        yield (
            f"This run took {counted(removed, 'image')} out of the dataset, which the source no longer gives: "
            f"{listed}. --incremental needs the whole source, and not only what is new."
        )
    if manifest.container.outdates_shards(manifest.schema, earlier.classes, manifest.classes):
        yield f"{manifest.container.title} shards depend on the classes, which changed, so all were written again."
    yield from _replaced_classes(earlier, manifest)
    yield from _moved_keypoints(earlier, manifest)
    had, has = earlier.options, manifest.options or {}
    if had is not None and "split" in has and any(had.get(name) != has.get(name) for name in ("split", "seed")):
        yield "The dataset was divided with another --split or --seed. Its images stay in their splits."


def _replaced_classes(earlier: Manifest, manifest: Manifest) -> Iterator[str]:
    """A class that the source now spells otherwise is a new one, which a model from last week does not know."""
    known, before, now = {entry.id for entry in earlier.classes}, _in_use(earlier), _in_use(manifest)
    emptied = [repr(entry.name) for entry in manifest.classes if entry.name in before - now]
    new = [repr(entry.name) for entry in manifest.classes if entry.id not in known and entry.name in now]
    if emptied and new and KINDS[manifest.kind].unit != "characters":
        yield (
            f"No image is left of {first_few(emptied)}, and there is a new id for {first_few(new)}. "
            "If a class only has another name, --rename NEW=OLD gives its images their earlier id."
        )


def _moved_keypoints(earlier: Manifest, manifest: Manifest) -> Iterator[str]:
    """A keypoint's position is its id, and the source decides it."""
    before, now = (own.parameters.get("keypoints", {}).get("names", ()) for own in (earlier, manifest))
    if moved := [repr(name) for at, name in enumerate(before) if name in now and now.index(name) != at]:
        yield (
            f"The source now lists {counted(len(moved), 'keypoint')} in another position, and so do the records: "
            f"{first_few(moved)}. To resume a model that was trained on the earlier dataset, restore their order."
        )


def _in_use(manifest: Manifest) -> set[str]:
    return {name for split in manifest.splits.values() for name in split.statistics.get("images_by_class", ())}
