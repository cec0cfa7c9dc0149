"""The report's table of classes, and what stands out in it."""

from typing import Any, NamedTuple

import pandas as pd

_MOST_ROWS = 500


class Cell(NamedTuple):
    """How much one split has of one class."""

    amount: int
    # Of the split.
    share: float


class ClassRow(NamedTuple):
    """One class's row of the table, with a cell for each split."""

    id: int | None
    name: str
    images: int
    cells: list[Cell]
    is_rare: bool
    missing_from: list[str]
    weights: list[float]

    @property
    def amount(self) -> int:
        return sum(cell.amount for cell in self.cells)

    @property
    def stands_out(self) -> bool:
        return self.is_rare or bool(self.missing_from) or not self.amount


def class_rows(frames: dict[str, pd.DataFrame]) -> list[ClassRow]:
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
        cells = [Cell(entry["count"], entry["share"]) for entry in entries]
        missing = [entry["split"] for entry in entries if not entry["count"]] if any(c.amount for c in cells) else []
        images = sum(entry["images"] for entry in entries)
        rows.append(ClassRow(entries[0]["id"], name, images, cells, entries[0]["rare"], missing, weights.get(name, [])))
    return sorted(rows, key=lambda row: -row.amount)


def both_ends(rows: list[ClassRow], most: int = _MOST_ROWS) -> list[ClassRow]:
    """The commonest and the rarest of those that are used, then unused ones while there is room."""
    used = [row for row in rows if row.amount]
    return rows[:most] if len(used) <= most else used[: most // 2] + used[-(most // 2) :]
