"""A dataset's statistics: its manifest's, and from its first records where no manifest has them."""

from collections import defaultdict
from dataclasses import dataclass, field

from shardsmith.labels import histograms
from shardsmith.labels.kind import Kind
from shardsmith.labels.kinds import KINDS, NO_IMAGE, UNLABELLED
from shardsmith.labels.overlay import Label
from shardsmith.statistics import Statistics
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import FirstRecords
from shardsmith.viewing.scene import Scene

# What a report reads of records that no manifest describes.
THOROUGH_BYTES = 300_000_000


@dataclass
class SplitSurvey:
    """The size and the statistics of one split."""

    examples: int
    # How many of them the statistics cover, leaving aside those that a manifest has.
    measured: int
    statistics: Statistics
    # How many of them `images_by_class` covers.
    classified: int
    is_estimate: bool = False


@dataclass
class Survey:
    """The classes and the statistics of a whole dataset."""

    kind: Kind
    classes: list[Label]
    splits: dict[str, SplitSurvey] = field(default_factory=dict)
    # Where the records disagree about ids.
    conflicts: list[str] = field(default_factory=list)
    # Among the records that were read.
    broken_images: int = 0


def survey(dataset: Dataset, budget: int) -> Survey:
    """Gathers the statistics, reading up to `budget` bytes. With 0, a dataset folder's records are not read."""
    manifest = dataset.manifest
    result = Survey(
        KINDS[manifest.kind] if manifest else NO_IMAGE, [Label(entry.id, entry.name) for entry in dataset.classes]
    )
    seen: set[Label] = set()
    is_kind_settled = manifest is not None
    for split, files in dataset.splits.items():
        stated = manifest.splits[split].statistics if manifest else {}
        known = None if any(file.examples is None for file in files) else sum(file.examples or 0 for file in files)
        if manifest and (not budget or "images_by_width" in stated):
            result.splits[split] = SplitSurvey(known or 0, known or 0, Statistics(stated), known or 0)
            continue
        reading, statistics = FirstRecords(dataset, split, budget / len(dataset.splits)), Statistics()
        for stored in reading:
            scene = Scene(stored, dataset)
            if not is_kind_settled:  # A record that lacks its label may be of any kind.
                result.kind, is_kind_settled = scene.kind, scene.kind is not UNLABELLED
            _measure(scene, statistics)
            result.broken_images += scene.has_image and scene.real_size is None
            seen.update(scene.overlay.labels)
            if scene.overlay.mask:
                reading.budget -= sum(scene.overlay.mask.pixels_by_id.values())
        histograms.drop_partial_sizes(statistics)
        is_estimate = known is None and reading.share_read < 1
        examples = known if known is not None else _estimate(reading) if is_estimate else reading.records
        classified = examples if "images_by_class" in stated else reading.records
        result.splits[split] = SplitSurvey(
            examples, reading.records, Statistics(statistics.plain() | stated), classified, is_estimate
        )
    _add_classes(result, seen)
    return result


def _estimate(reading: FirstRecords) -> int:
    return max(reading.records + 1, int(float(f"{reading.records / reading.share_read:.2g}")))


def _measure(scene: Scene, statistics: Statistics) -> None:
    statistics["images_by_class"].update({label.name for label in scene.overlay.labels})
    if scene.size:
        histograms.count_image_sizes([scene.size], statistics)
    scene.kind.count(scene.overlay, scene.size, statistics)


def _add_classes(result: Survey, seen: set[Label]) -> None:
    ids: defaultdict[str, list[int | None]] = defaultdict(list)
    names: defaultdict[int | None, list[str]] = defaultdict(list)
    for label in sorted(seen, key=lambda label: (label.id is None, label.id or 0, label.name)):
        ids[label.name].append(label.id)
        names[label.id].append(label.name)
    listed = {label.name for label in result.classes}
    result.classes += [Label(numbers[0], name) for name, numbers in ids.items() if name not in listed]
    if not result.kind.vocabulary.may_share_ids:
        for name, numbers in ids.items():
            if len(numbers) > 1:
                result.conflicts.append(f"The class {name!r} has the ids {numbers[0]} and {numbers[1]}.")
        for number, texts in names.items():
            if number is not None and len(texts) > 1:
                result.conflicts.append(f"The id {number} is both {texts[0]!r} and {texts[1]!r}.")
