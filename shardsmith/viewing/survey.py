"""A dataset's statistics: its manifest's, and from its first records where no manifest has them."""

from collections import defaultdict
from dataclasses import dataclass, field

from shardsmith.labels import histograms
from shardsmith.labels.schemas import IGNORE
from shardsmith.statistics import Statistics
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import Skim, Stored
from shardsmith.viewing.scene import TEXT_KINDS, Label, Scene

# What a report reads of records that no manifest describes.
THOROUGH_BYTES = 300_000_000
_UNITS = {"detection": "boxes", "segmentation": "pixels", "fsns": "characters", "ctc": "characters"}
_KEPT_A_CLASS = 6


@dataclass
class SplitSurvey:
    examples: int
    # How many of them the statistics cover, leaving aside those that a manifest has.
    measured: int
    statistics: Statistics
    is_estimate: bool = False


@dataclass
class Survey:
    kind: str
    classes: list[Label]
    splits: dict[str, SplitSurvey] = field(default_factory=dict)
    # The first few records of each class, where records were read.
    records: dict[str, list[Stored]] = field(default_factory=dict)
    # Where the records disagree about ids.
    conflicts: list[str] = field(default_factory=list)
    # Among the records that were read.
    broken_images: int = 0

    @property
    def unit(self) -> str:
        return _UNITS.get(self.kind, "images")


def survey(dataset: Dataset, budget: int) -> Survey:
    """With a budget of 0, a dataset folder's records are not read."""
    manifest = dataset.manifest
    result = Survey(manifest.kind if manifest else "", [Label(entry.id, entry.name) for entry in dataset.classes])
    seen: set[Label] = set()
    for split, files in dataset.splits.items():
        stated = manifest.splits[split].statistics if manifest else {}
        known = None if any(file.examples is None for file in files) else sum(file.examples or 0 for file in files)
        if manifest and (not budget or "images_by_width" in stated):
            result.splits[split] = SplitSurvey(known or 0, known or 0, Statistics(stated))
            continue
        skim, statistics = Skim(dataset, split, budget / len(dataset.splits)), Statistics()
        for stored in skim:
            scene = Scene(stored, dataset)
            result.kind = result.kind if result.kind not in ("", "image") else scene.kind
            _measure(scene, statistics)
            result.broken_images += scene.kind != "other" and scene.real_size is None
            seen.update(scene.labels)
            for name in {label.name for label in scene.labels}:
                if len(kept := result.records.setdefault(name, [])) < _KEPT_A_CLASS:
                    kept.append(stored)
            if scene.kind == "segmentation":
                skim.budget -= sum(scene.pixels_by_id.values())
        histograms.drop_partial_sizes(statistics)
        is_estimate = known is None and skim.share_read < 1
        examples = known if known is not None else _estimate(skim) if is_estimate else skim.records
        result.splits[split] = SplitSurvey(examples, skim.records, Statistics(statistics.plain() | stated), is_estimate)
    result.kind = result.kind or "other"
    _add_classes(result, seen)
    return result


def _estimate(skim: Skim) -> int:
    return max(skim.records + 1, int(float(f"{skim.records / skim.share_read:.2g}")))


def _measure(scene: Scene, statistics: Statistics) -> None:
    names = [label.name for label in scene.labels]
    statistics["images_by_class"].update(set(names))
    if scene.size:
        histograms.count_image_sizes([scene.size], statistics)
    if scene.kind == "detection":
        width, height = scene.size or (0, 0)
        corners = (box.corners for box in scene.boxes)
        sides = [((right - left) * width, (bottom - top) * height) for left, top, right, bottom in corners]
        histograms.count_boxes([len(names)], [pair for pair in sides if min(pair) > 0], statistics)
        statistics["boxes_by_class"].update(names)
    elif scene.kind == "segmentation":
        pixels = scene.pixels_by_id
        statistics["pixels_by_class"].update({scene.label_of(n).name: pixels[n] for n in pixels.keys() - {IGNORE}})
        statistics["pixels"].update(ignored=pixels.get(IGNORE, 0), all=sum(pixels.values()))
    elif scene.kind in TEXT_KINDS:
        statistics["characters_by_class"].update(names)
        statistics["texts_by_length"][str(len(names))] += 1


def _add_classes(result: Survey, seen: set[Label]) -> None:
    ids: defaultdict[str, list[int | None]] = defaultdict(list)
    names: defaultdict[int | None, list[str]] = defaultdict(list)
    for label in sorted(seen, key=lambda label: (label.id is None, label.id or 0, label.name)):
        ids[label.name].append(label.id)
        names[label.id].append(label.name)
    listed = {label.name for label in result.classes}
    result.classes += [Label(numbers[0], name) for name, numbers in ids.items() if name not in listed]
    if result.kind not in TEXT_KINDS:  # Characters may share an id.
        for name, numbers in ids.items():
            if len(numbers) > 1:
                result.conflicts.append(f"The class {name!r} has the ids {numbers[0]} and {numbers[1]}.")
        for number, texts in names.items():
            if number is not None and len(texts) > 1:
                result.conflicts.append(f"The id {number} is both {texts[0]!r} and {texts[1]!r}.")
