"""The report's histograms, as columns whose heights are percentages. The page draws them with CSS."""

import math
from typing import NamedTuple

import pandas as pd

from shardsmith.labels.histograms import IMAGE_HEIGHTS, IMAGE_WIDTHS, Histogram
from shardsmith.text import shortened
from shardsmith.viewing.frames import known_histograms
from shardsmith.viewing.report.splits import MOST_SPLITS

_MOST_COLUMNS, _MOST_TICKS = 60, 8


class Column(NamedTuple):
    """One bar of a chart, stacked by split."""

    tick: str
    tooltip: str
    # For each split.
    heights: list[float]


class Chart(NamedTuple):
    """One histogram, ready for the page."""

    title: str
    explanation: str
    # The count at the top of the axis.
    top: int
    columns: list[Column]
    # Each column is one number, so its tick stands under its middle and not at its edge.
    is_discrete: bool
    # For the right edge.
    last_tick: str
    # Its columns are equally wide, and their ranges are not.
    has_uneven_bins: bool


def make_charts(frames: dict[str, pd.DataFrame], has_one_height: bool) -> list[Chart]:
    """A chart for each histogram among the tables, but for sizes that the page gives exactly."""
    exact = (IMAGE_WIDTHS, IMAGE_HEIGHTS) if "image_sizes" in frames else (IMAGE_HEIGHTS,) * has_one_height
    shown = (histogram for histogram in known_histograms() if histogram.table in frames and histogram not in exact)
    return [_chart(histogram, frames[histogram.table]) for histogram in shown]


def _chart(histogram: Histogram, frame: pd.DataFrame) -> Chart:
    splits = list(frame["split"].unique())
    table = frame.pivot(index=["low", "high"], columns="split", values="count")[splits]
    if len(splits) > MOST_SPLITS:
        rest = table[splits[MOST_SPLITS:]].sum(axis=1)
        splits = [*splits[:MOST_SPLITS], "other splits"]
        table = pd.concat([table[splits[:-1]], rest], axis=1)
    edges, counts = table.index.tolist(), table.to_numpy()
    step = math.ceil(len(edges) / _MOST_COLUMNS)
    spans = [
        (edges[start][0], edges[start : start + step][-1][1], counts[start : start + step].sum(axis=0).tolist())
        for start in range(0, len(edges), step)
    ]
    top = _round_up(max(sum(by_split) for _, _, by_split in spans))
    is_whole = histogram.is_whole
    every = math.ceil(len(spans) / _MOST_TICKS)
    columns = []
    for number, (low, high, by_split) in enumerate(spans):
        last = f"{high - 1:g}" if is_whole else f"under {high:g}"
        span = f"{low:g} or more" if high == math.inf else f"{low:g}" if last == f"{low:g}" else f"{low:g} to {last}"
        tooltip = f"{span}: " + ", ".join(
            f"{n:,} in {shortened(split, 40)}" for split, n in zip(splits, by_split, strict=True)
        )
        tick = span.replace(" to ", "\N{EN DASH}") if histogram.is_discrete else f"{low:g}"
        columns.append(Column("" if number % every else tick, tooltip, [100 * n / top for n in by_split]))
    is_discrete = histogram.is_discrete or (is_whole and all(high - low == 1 for low, high, _ in spans))
    ends_on_tick = not is_discrete and len(spans) % every == 0 and spans[-1][1] < math.inf
    last_tick = f"{spans[-1][1]:g}" if ends_on_tick else ""
    is_uneven = len({round(high - low, 6) for low, high, _ in spans}) > 1
    return Chart(histogram.title, histogram.explanation, top, columns, is_discrete, last_tick, is_uneven)


def _round_up(count: int) -> int:
    """Rounds a count up to a number whose half is round too."""
    power = 10 ** max(0, len(str(count)) - 2)
    return int(
        next(step * power for step in (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100) if step * power >= count)
    )
