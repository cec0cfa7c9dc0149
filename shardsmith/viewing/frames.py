"""`dataframes`: the report's statistics as pandas tables. `catalog`: the catalogue as one."""

import dataclasses
import itertools
import math
from typing import Any

import pandas as pd

from shardsmith import storage
from shardsmith.dataset.catalog import Catalog, Row
from shardsmith.labels import histograms
from shardsmith.labels.kinds import KINDS
from shardsmith.viewing.dataset import Dataset, open_dataset
from shardsmith.viewing.findings import FindingGroup, read_findings
from shardsmith.viewing.survey import THOROUGH_BYTES, Survey, survey

_FEW_IMAGES = 10


def dataframes(
    *paths: storage.StrPath, label_map: storage.StrPath | None = None, charset: storage.StrPath | None = None
) -> dict[str, pd.DataFrame]:
    """The statistics of a dataset folder, or of TFRecord files of any tool. See docs/viewing.md for the tables."""
    with open_dataset(paths, label_map, charset) as dataset:
        return tabulate(dataset, survey(dataset, THOROUGH_BYTES), read_findings(dataset, 1))


def catalog(folder: storage.StrPath) -> pd.DataFrame:
    """A row for each example of a dataset folder, in the order of the records. See docs/dataset-folder.md."""
    rows = [
        (split, shard.path, position, *row)
        for split, shard, own in Catalog.at(folder).parts()
        for position, row in enumerate(own)
    ]
    return pd.DataFrame(rows, columns=["split", "shard", "position", *Row._fields]).astype({"source_id": "Int64"})


def tabulate(dataset: Dataset, found: Survey, findings: list[FindingGroup]) -> dict[str, pd.DataFrame]:
    splits = [
        (name, split.examples, split.measured, len(files), sum(file.bytes for file in files))
        for (name, split), files in zip(found.splits.items(), dataset.splits.values(), strict=True)
    ]
    shards = [
        (name, file.path.rpartition("/")[2], file.examples, file.bytes)
        for name, files in dataset.splits.items()
        for file in files
    ]
    frames = {
        "splits": _frame(splits, "split examples measured shards bytes"),
        "shards": _frame(shards, "split file examples bytes").astype({"examples": "Int64"}),
        "classes": _classes(found),
    }
    if manifest := dataset.manifest:
        accounts = {"images": manifest.images} | ({"boxes": manifest.boxes} if found.kind.accounts_for_boxes else {})
        rows = [(unit, *dataclasses.astuple(account)) for unit, account in accounts.items()]
        frames["accounting"] = _frame(rows, "unit found written rejected skipped")
        frames["findings"] = _frame([group[:4] for group in findings], "level code count cure")
        if weights := manifest.parameters.get("class_weights"):
            rows = [(*entry[:2], *(values[entry.id] for values in weights.values())) for entry in dataset.classes]
            frames["class_weights"] = _frame(rows, f"id name {' '.join(weights)}")
    if sizes := _exact_sizes(found):
        frames["image_sizes"] = _frame(sizes, "split width height count")
    for histogram in known_histograms():
        if counts := _histogram(found, histogram.counter, histogram.bins):
            frames[histogram.table] = _frame(counts, "split low high count")
    return frames


def known_histograms() -> list[histograms.Histogram]:
    """The histograms of images and of every kind, as loose files may mix kinds."""
    of_kinds = (histogram for kind in KINDS.values() for histogram in kind.histograms)
    return list(dict.fromkeys((histograms.IMAGE_WIDTHS, histograms.IMAGE_HEIGHTS, *of_kinds)))


def _frame(rows: list[Any], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())


def _classes(found: Survey) -> pd.DataFrame:
    rows = []
    for split, entry in found.splits.items():
        images, units = entry.statistics["images_by_class"], entry.statistics[f"{found.kind.unit}_by_class"]
        # An image may have several classes, or none.
        total = (entry.classified if found.kind.counts_images else units.total()) or 1
        rows += [
            (*label, split, images[label.name], units[label.name], units[label.name] / total) for label in found.classes
        ]
    frame = _frame(rows, "id name split images count share").astype({"id": "Int64", "images": int, "count": int})
    totals = frame.groupby("name", sort=False)["images"].sum()
    used = totals[totals > 0]
    # In a tiny dataset all classes have few images, and none is rare for that alone.
    is_rare = used < max(used.mean() / 10, min(_FEW_IMAGES, used.mean() / 2))
    return frame.assign(rare=frame["name"].isin(used.index[is_rare]))


def _exact_sizes(found: Survey) -> list[tuple[Any, ...]]:
    counters = {split: entry.statistics["images_by_size"] for split, entry in found.splits.items()}
    if not all(counters.values()):
        return []
    return [
        (split, *map(int, size.split("x")), count) for split, sizes in counters.items() for size, count in sizes.items()
    ]


def _histogram(found: Survey, counter: str, bins: histograms.Bins | None) -> list[tuple[str, float, float, int]]:
    """The rows of one histogram. Every split has the same bins, from the first that is used to the last."""
    counts = {
        split: {float(key): count for key, count in entry.statistics[counter].items()}
        for split, entry in found.splits.items()
    }
    if not (used := {low for by_edge in counts.values() for low in by_edge}):
        return []
    edges = [*bins.edges, math.inf] if bins else range(int(max(used)) + 2)
    spans = [(low, high) for low, high in itertools.pairwise(edges) if min(used) <= low <= max(used)]
    return [(split, low, high, by_edge.get(low, 0)) for split, by_edge in counts.items() for low, high in spans]
