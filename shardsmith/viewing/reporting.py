"""`report`: one HTML file that needs nothing else, and whose size does not follow the dataset's."""

from typing import Any

import jinja2

from shardsmith import storage
from shardsmith.labels.overlay import Label
from shardsmith.text import byte_size, class_text, counted, printable, shortened
from shardsmith.viewing.colours import Colours, ink_on
from shardsmith.viewing.dataset import Dataset, open_dataset
from shardsmith.viewing.destination import OutputType, destination
from shardsmith.viewing.findings import read_findings
from shardsmith.viewing.frames import tabulate
from shardsmith.viewing.report.balance import both_ends, class_rows
from shardsmith.viewing.report.charts import make_charts
from shardsmith.viewing.report.flags import ALWAYS_SOUGHT, LEAKS, MOST_SPLITS, find_flags
from shardsmith.viewing.report.gallery import make_gallery, usual_aspect
from shardsmith.viewing.survey import THOROUGH_BYTES, Survey, survey

# The gallery takes what the rest leaves of this.
_PAGE_BYTES = 9_000_000
_FINDINGS_A_CODE, _FINDINGS_IN_ALL = 200, 2_000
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
        found = survey(dataset, THOROUGH_BYTES)
        codes = len(dataset.manifest.findings) if dataset.manifest else 0
        findings = read_findings(dataset, min(_FINDINGS_A_CODE, 1 + _FINDINGS_IN_ALL // (codes or 1)))
        frames = tabulate(dataset, found, findings)
        rows, colours = class_rows(frames), Colours(dataset)
        leaks = {group.code: group for group in findings if group.code in LEAKS}
        one_height = _one_height(dataset, found)
        context: dict[str, Any] = {
            "dataset": dataset,
            "manifest": dataset.manifest,
            "survey": found,
            "kind": found.kind,
            "vocabulary": found.kind.vocabulary,
            "ignored_share": found.kind.ignored_share([split.statistics for split in found.splits.values()]),
            "one_height": one_height,
            "splits": frames["splits"].to_dict("records"),
            "most_splits": MOST_SPLITS,
            "accounts": frames["accounting"].to_dict("records") if dataset.manifest else [],
            "flags": list(find_flags(dataset, found, rows, findings)),
            "findings": findings,
            "all_rows": rows,
            "rows": both_ends(rows),
            "sizes": _sizes(frames),
            "charts": make_charts(frames, has_one_height=one_height is not None),
            "leaks": [(title, leaks.get(code)) for code, title in LEAKS.items() if code in {*ALWAYS_SOUGHT, *leaks}],
            "usual_aspect": usual_aspect,
            "colour_of": lambda row: colours.of(Label(row.id, row.name)),
        }
        template = _environment().get_template("report.html")
        gallery = make_gallery(dataset, found, rows, _PAGE_BYTES - len(template.render(context, gallery=[]).encode()))
        storage.write_bytes(path, template.render(context, gallery=gallery).encode())
    return path


def _is_report(path: str) -> bool:
    start = storage.read_start(path, _HEAD_BYTES)
    return start.lstrip().startswith(b"<!doctype html>") and " · shardsmith report</title>".encode() in start


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shardsmith.viewing.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": lambda share: "<0.1%" if 0 < share < 0.001 else f"{share:.1%}",
        "hex": lambda colour: f"#{bytes(colour).hex()}",
        "ink_on": ink_on,
        "byte_size": byte_size,
        "class_text": class_text,
        "counted": counted,
        "shortened": shortened,
    }
    return environment


def _one_height(dataset: Dataset, found: Survey) -> int | None:
    """The height of all images, where they differ only in width."""
    width, height = found.kind.image_size(dataset.manifest.parameters) if dataset.manifest else (None, None)
    return height if width is None else None


def _sizes(frames: dict[str, Any]) -> list[tuple[tuple[int, int], int]]:
    if "image_sizes" not in frames:
        return []
    counts = frames["image_sizes"].groupby(["width", "height"])["count"].sum()
    return list(counts.sort_values(ascending=False, kind="stable").items())
