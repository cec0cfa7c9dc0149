"""`report`: one HTML file that needs nothing else, and whose size does not follow the dataset's."""

import statistics
from typing import Any

from markupsafe import Markup

from shardsmith import storage
from shardsmith.labels.kinds import NO_IMAGE
from shardsmith.labels.overlay import Label
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.dataset import open_dataset
from shardsmith.viewing.destination import OutputType, destination
from shardsmith.viewing.report import codes, commands, page_data, totals
from shardsmith.viewing.report.balance import both_ends
from shardsmith.viewing.report.charts import make_charts
from shardsmith.viewing.report.checks import judge
from shardsmith.viewing.report.facts import Facts, gather_facts
from shardsmith.viewing.report.gallery import Figure, draw_gallery
from shardsmith.viewing.report.rendering import environment
from shardsmith.viewing.report.splits import MOST_SPLITS, trains

# The pictures take what the rest leaves of this.
_PAGE_BYTES = 9_500_000
# The page's title lies within these.
_HEAD_BYTES = 8_000


def report(
    *paths: storage.StrPath,
    output: storage.StrPath | None = None,
    label_map: storage.StrPath | None = None,
    charset: storage.StrPath | None = None,
) -> str:
    """Writes the report of a dataset folder, or of TFRecord files of any tool, and returns its path."""
    with open_dataset(paths, label_map, charset) as dataset:
        path = destination(dataset, output, OutputType("report", ".html", _is_report), (label_map, charset))
        facts = gather_facts(dataset, commands.arguments(paths))
        preview = f"shardsmith preview {commands.arguments(paths, label_map=label_map, charset=charset)}"
        storage.write_bytes(path, _page(facts, preview).encode())
    return path


def _is_report(path: str) -> bool:
    start = storage.read_start(path, _HEAD_BYTES)
    return start.lstrip().startswith(b"<!doctype html>") and " · shardsmith report</title>".encode() in start


def _page(facts: Facts, preview_command: str) -> str:
    templates, data = environment(), page_data.pack(facts)
    gallery = draw_gallery(facts, data.images)
    context = _context(facts, data) | {
        "preview_command": preview_command,
        "cell_aspect": _usual_aspect(gallery),
        "has_overlays": any(figure.picture.boxes or figure.picture.layer.png for figure in gallery),
    }
    page, figure = templates.get_template("report.html"), templates.get_template("figure.html")
    room, figures = _PAGE_BYTES - len(page.render(context, figures=[]).encode()), []
    numbers = {image: number for number, image in enumerate(data.images)}
    for entry in gallery:
        markup = figure.render(context, number=numbers[entry.image], **entry._asdict())
        if (size := len(markup.encode())) <= room:
            room -= size
            figures.append(Markup(markup))
    return page.render(context, figures=figures)


def _context(facts: Facts, data: page_data.PageData) -> dict[str, Any]:
    dataset, found, colours = facts.dataset, facts.survey, Colours(facts.dataset)
    one_height, numbers = _one_height(facts), page_data.class_numbers(facts)
    return {
        "facts": facts,
        "dataset": dataset,
        "manifest": dataset.manifest,
        "survey": found,
        "kind": found.kind,
        "vocabulary": found.kind.vocabulary,
        "has_images": found.kind is not NO_IMAGE,
        "verdict": judge(facts),
        "data": data,
        "listed_examples": sum(len(image.positions) for image in data.images),
        "codes": codes,
        "totals": totals,
        "ignored_share": found.kind.ignored_share([split.statistics for split in found.splits.values()]),
        "one_height": one_height,
        "splits": facts.frames["splits"].to_dict("records"),
        "split_numbers": {split: number for number, split in enumerate(dataset.splits)},
        "most_splits": MOST_SPLITS,
        "trains": trains,
        "accounts": facts.frames["accounting"].to_dict("records") if dataset.manifest else [],
        "rows": both_ends(facts.rows),
        "class_numbers": numbers,
        "by_number": lambda pairs: {str(numbers.get(name, "ignored")): value for name, value in pairs},
        "sizes": _sizes(facts.frames),
        "charts": make_charts(facts.frames, has_one_height=one_height is not None),
        "colour_of": lambda named: colours.of(Label(named.id, named.name)),
    }


def _usual_aspect(gallery: list[Figure]) -> float:
    """The shape of the grid's cells."""
    aspects = [figure.picture.size[0] / figure.picture.size[1] for figure in gallery]
    return min(2, max(0.8, statistics.median(aspects or [1])))


def _one_height(facts: Facts) -> int | None:
    """The height of all images, where they differ only in width."""
    manifest = facts.dataset.manifest
    width, height = facts.survey.kind.image_size(manifest.parameters) if manifest else (None, None)
    return height if width is None else None


def _sizes(frames: dict[str, Any]) -> list[tuple[tuple[int, int], int]]:
    if "image_sizes" not in frames:
        return []
    counts = frames["image_sizes"].groupby(["width", "height"])["count"].sum()
    return list(counts.sort_values(ascending=False, kind="stable").items())
