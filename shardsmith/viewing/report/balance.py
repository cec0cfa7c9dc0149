"""The report's table of classes, and what stands out in it."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import pandas as pd

from shardsmith.viewing.survey import Survey

_MOST_ROWS = 500


class Cell(NamedTuple):
    """How much one split has of one class."""

    amount: int
    # Of the split.
    share: float
    images: int


class Skew(NamedTuple):
    """A class's share of one split's images or boxes, against its share of the other splits'."""

    split: str
    unit: str
    share: float
    elsewhere: float


class ClassRow(NamedTuple):
    """One class's row of the table, with a cell for each split."""

    id: int | None
    name: str
    images: int
    cells: list[Cell]
    is_rare: bool
    missing_from: list[str]
    weights: list[float]
    # Where it is far commoner or rarer than in the other splits.
    skew: Skew | None = None

    @property
    def amount(self) -> int:
        return sum(cell.amount for cell in self.cells)

    @property
    def stands_out(self) -> bool:
        return self.is_rare or bool(self.missing_from or self.skew) or not self.amount


def class_rows(frames: dict[str, pd.DataFrame], found: Survey) -> list[ClassRow]:
    """A row for each class, the commonest first."""
    weights = {}
    if "class_weights" in frames:
        table = frames["class_weights"]
        weights = dict(
            zip(table["name"], table[["median_frequency", "inverse_frequency"]].to_numpy().tolist(), strict=True)
        )
    by_name: dict[str, list[dict[Any, Any]]] = {}
    for entry in frames["classes"].to_dict("records"):
        by_name.setdefault(entry["name"], []).append(entry)
    rows = []
    for name, entries in by_name.items():
        cells = [Cell(entry["count"], entry["share"], entry["images"]) for entry in entries]
        missing = [entry["split"] for entry in entries if not entry["count"]] if any(c.amount for c in cells) else []
        images = sum(entry["images"] for entry in entries)
        rows.append(ClassRow(entries[0]["id"], name, images, cells, entries[0]["rare"], missing, weights.get(name, [])))
    return sorted(_with_skews(rows, found), key=lambda row: -row.amount)


def _with_skews(rows: list[ClassRow], found: Survey) -> Iterator[ClassRow]:
    sizes = [split.classified for split in found.splits.values()]
    boxes = [split.statistics["boxes_by_class"].total() for split in found.splits.values()]
    # Among many classes, some are uneven by chance alone, so the bar rises with their number.
    bar = NormalDist().inv_cdf(1 - 0.025 / max(2, len(rows)))
    for row in rows:
        skews = _skews(found, "images", [cell.images for cell in row.cells], sizes, bar)
        if found.kind.accounts_for_boxes:
            skews += _skews(found, "boxes", [cell.amount for cell in row.cells], boxes, bar)
        yield row._replace(skew=min(skews, key=lambda skew: skew.share > skew.elsewhere, default=None))


def _skews(found: Survey, unit: str, counts: list[int], sizes: list[int], bar: float) -> list[Skew]:
    """The splits whose share is twice or half the others', and `bar` standard deviations from a random split's."""
    count, size, skews = sum(counts), sum(sizes), []
    for split, own_count, own_size in zip(found.splits, counts, sizes, strict=True):
        if 0 < own_size < size and 0 < count < size:
            share, elsewhere = own_count / own_size, (count - own_count) / (size - own_size)
            variance = own_size * count / size * (1 - count / size) * (size - own_size) / (size - 1)
            is_chance = abs(own_count - own_size * count / size) < bar * variance**0.5
            if 0 < 2 * min(share, elsewhere) <= max(share, elsewhere) and not is_chance:
                skews.append(Skew(split, unit, share, elsewhere))
    return skews


def both_ends(rows: list[ClassRow], most: int = _MOST_ROWS) -> list[ClassRow]:
    """The commonest and the rarest of those that are used, then unused ones while there is room."""
    used = [row for row in rows if row.amount]
    return rows[:most] if len(used) <= most else used[: most // 2] + used[-(most // 2) :]
