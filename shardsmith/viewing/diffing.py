"""`diff`: what has changed from one dataset to another."""

from collections.abc import Iterator
from typing import Any

from shardsmith import storage
from shardsmith.dataset.catalog import Catalog
from shardsmith.dataset.image_matching import DatasetImage, Matching, Pair, images_in, match
from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import UsageError
from shardsmith.text import counted, first_few

# Where one of these parameters differs, the same annotations give other labels.
_SHAPING_FLAGS = {"tile": "--tile", "tile_step": "--tile-overlap", "include": "--include", "keypoints": "keypoints"}


def diff(old: storage.StrPath, new: storage.StrPath) -> dict[str, Any]:
    """The images and the classes that differ between two dataset folders. See docs/viewing.md for the keys."""
    earlier, later = Catalog.at(old), Catalog.at(new)
    if earlier.manifest.kind != later.manifest.kind:
        raise UsageError(
            f"{old} is a {earlier.manifest.kind} dataset and {new} is a {later.manifest.kind} one, "
            "so their labels cannot be compared. Name two datasets of one kind."
        )
    before, after = (images_in((part.split, part.rows) for part in own.parts()) for own in (earlier, later))
    matching = match(before, after)
    parameters = earlier.manifest.parameters, later.manifest.parameters
    reshaped = next(
        (flag for key, flag in _SHAPING_FLAGS.items() if parameters[0].get(key) != parameters[1].get(key)), ""
    )
    changes = _changes(matching.pairs, only_classes=bool(reshaped))
    leaked = list(_leaks(before, matching))
    warnings = [_leak_warning(leaked)] if leaked else []
    if reshaped:
        warnings.append(f"The two differ in {reshaped}, so an image counts as relabelled only if its classes differ.")
    changed = {pair.new for pairs in changes.values() for pair in pairs}
    return {
        "kind": later.manifest.kind,
        "images": {"old": len(before), "new": len(after), "unchanged": len(matching.pairs) - len(changed)},
        "added": list(map(_entry, matching.added)),
        "removed": list(map(_entry, matching.removed)),
        **{change: list(map(_pair_entry, pairs)) for change, pairs in changes.items()},
        **_class_changes(earlier.manifest, later.manifest),
        "leaked": list(map(_pair_entry, leaked)),
        "warnings": warnings,
    }


def _changes(pairs: list[Pair], only_classes: bool) -> dict[str, list[Pair]]:
    """The pairs that differ in each way. One may differ in several."""
    return {
        "renamed": [pair for pair in pairs if pair.old.name != pair.new.name],
        "relabelled": [
            pair
            for pair in pairs
            if (pair.old.classes != pair.new.classes if only_classes else pair.old.labels != pair.new.labels)
        ],
        "other_pixels": [pair for pair in pairs if pair.old.pixels != pair.new.pixels],
        "moved": [pair for pair in pairs if pair.old.splits != pair.new.splits],
    }


def _entry(image: DatasetImage) -> dict[str, Any]:
    return {"name": image.name, "splits": list(image.splits)}


def _pair_entry(pair: Pair) -> dict[str, Any]:
    return {**_entry(pair.new), "old_name": pair.old.name, "old_splits": list(pair.old.splits)}


def _class_changes(old: Manifest, new: Manifest) -> dict[str, list[dict[str, Any]]]:
    before, after = ({entry.name: entry.id for entry in manifest.classes} for manifest in (old, new))
    return {
        "classes_added": [{"name": name, "id": after[name]} for name in after if name not in before],
        "classes_removed": [{"name": name, "id": before[name]} for name in before if name not in after],
        "classes_renumbered": [
            {"name": name, "id": number, "old_id": before[name]}
            for name, number in after.items()
            if before.get(name, number) != number
        ],
    }


def _leaks(old: list[DatasetImage], matching: Matching) -> Iterator[Pair]:
    """Each evaluation image of the new dataset that is a training image of the old one, or a copy of one."""
    trained = {
        key: image for image in sorted(old, reverse=True) if _trains(image) for key in (image.pixels, image.source)
    }
    earlier = {pair.new: pair.old for pair in matching.pairs if _evaluates(pair.new)}
    for image in sorted([*earlier, *filter(_evaluates, matching.added)]):
        if image in earlier and _trains(earlier[image]):
            yield Pair(earlier[image], image)
        elif original := trained.get(image.source) or trained.get(image.pixels):
            yield Pair(original, image)


def _trains(image: DatasetImage) -> bool:
    # VOC's trainval holds val on purpose.
    return any(split.startswith("train") and split != "trainval" for split in image.splits)


def _evaluates(image: DatasetImage) -> bool:
    return any(split.startswith(("val", "test")) for split in image.splits)


def _leak_warning(leaked: list[Pair]) -> str:
    names = [new.name if new.name == old.name else f"{new.name} (as {old.name})" for old, new in leaked]
    return (
        f"The old dataset trains on {counted(len(leaked), 'image')} of the new one's val or test: {first_few(names)}. "
        "A model trained on the old one scores too well there. Leave such images out when you compare models."
    )
