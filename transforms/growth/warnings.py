"""What an incremental run says of its own changes. They are not findings, as the next run has other ones."""

from collections.abc import Iterator

from shardsmith.dataset.manifest import Manifest
from shardsmith.statistics import Statistics
from shardsmith.text import counted, printable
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
    had, has = earlier.options, manifest.options or {}
    if had is not None and "split" in has and any(had.get(name) != has.get(name) for name in ("split", "seed")):
        yield "The dataset was divided with another --split or --seed. Its images stay in their splits."
