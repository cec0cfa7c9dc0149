"""`report`: one HTML file that needs nothing else, and whose size does not follow the dataset's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jinja2

from shardsmith import storage
from shardsmith.labels.overlay import Label
from shardsmith.text import byte_size, class_text, counted, printable, shortened
from shardsmith.viewing.balance import ClassRow, both_ends, class_rows
from shardsmith.viewing.charts import make_charts
from shardsmith.viewing.colours import Colours, ink_on
from shardsmith.viewing.dataset import Dataset, open_dataset
from shardsmith.viewing.destination import Product, destination
from shardsmith.viewing.findings import FindingGroup, read_findings
from shardsmith.viewing.frames import tabulate
from shardsmith.viewing.gallery import make_gallery, usual_aspect
from shardsmith.viewing.survey import THOROUGH_BYTES, Survey, survey

# The gallery takes what the rest leaves of this.
_PAGE_BYTES = 9_000_000
_FINDINGS_A_CODE, _FINDINGS_IN_ALL = 200, 2_000
_MOST_SPLITS = 12
# The page's title lies within these.
_HEAD_BYTES = 8_000
_LEAKS = {
    "leakage-listed-twice": "Images that are listed in two splits",
    "leakage-same-bytes": "Images with a copy in another split",
    "video-across-splits": "Videos with frames in two splits",
}


class Flag(NamedTuple):
    """Something to look at first, and the section that shows it."""

    level: str
    text: str
    section: str


def report(
    *paths: storage.StrPath,
    output: storage.StrPath | None = None,
    label_map: storage.StrPath | None = None,
    charset: storage.StrPath | None = None,
) -> str:
    """Writes the report of a dataset folder, or of TFRecord files of any tool, and returns its path."""
    with open_dataset(paths, label_map, charset) as dataset:
        path = destination(dataset, output, Product("report", ".html", _is_report), (label_map, charset))
        found = survey(dataset, THOROUGH_BYTES)
        codes = len(dataset.manifest.findings) if dataset.manifest else 0
        findings = read_findings(dataset, min(_FINDINGS_A_CODE, 1 + _FINDINGS_IN_ALL // (codes or 1)))
        frames = tabulate(dataset, found, findings)
        rows, colours = class_rows(frames), Colours(dataset)
        leaks = {group.code: group for group in findings if group.code in _LEAKS}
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
            "most_splits": _MOST_SPLITS,
            "accounts": frames["accounting"].to_dict("records") if dataset.manifest else [],
            "flags": list(_flags(dataset, found, rows, findings)),
            "findings": findings,
            "all_rows": rows,
            "rows": both_ends(rows),
            "sizes": _sizes(frames),
            "charts": make_charts(frames, has_one_height=one_height is not None),
            "leaks": [(title, leaks.get(code)) for code, title in _LEAKS.items()],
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
        loader=jinja2.PackageLoader(__package__, "page"),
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


def _flags(dataset: Dataset, found: Survey, rows: list[ClassRow], findings: list[FindingGroup]) -> Iterator[Flag]:
    def some(chosen: list[ClassRow], state: str) -> str:
        noun = found.kind.vocabulary.noun
        names = ", ".join(f"“{class_text(row.name, 30)}”" for row in chosen[:5])
        more = f" and {len(chosen) - 5:,} more" if len(chosen) > 5 else ""
        return f"{counted(len(chosen), noun)} {'is' if len(chosen) == 1 else 'are'} {state}: {names}{more}"

    if dataset.manifest and (rejected := dataset.manifest.images.rejected):
        yield Flag("reject", f"Rejected: {counted(rejected, 'image')}", "findings")
    if found.broken_images:
        yield Flag("reject", f"{counted(found.broken_images, 'image')} cannot be decoded", "gallery")
    yield from (Flag("reject", shortened(conflict, 200).rstrip("."), "classes") for conflict in found.conflicts[:5])
    for group in findings:
        if group.code in _LEAKS:
            yield Flag("reject", f"{_LEAKS[group.code]}: {group.total:,}", "leakage")
    if repairs := [f"{group.total:,} {group.code}" for group in findings if group.level == "repair"]:
        yield Flag("repair", f"Repaired: {', '.join(repairs)}", "findings")
    if dataset.manifest and (skipped := dataset.manifest.images.skipped):
        yield Flag("repair", f"Skipped: {counted(skipped, 'image')}", "findings")
    if found.kind.empty_warning and not any(row.amount for row in rows):
        yield Flag("reject", found.kind.empty_warning, "gallery")
    for split in list(found.splits)[:_MOST_SPLITS]:
        if missing := [row for row in rows if split in row.missing_from]:
            text = some(missing, f"missing from {shortened(split, 40)}")
            yield Flag("reject" if split == "train" else "repair", text, "classes")
    if rare := [row for row in reversed(rows) if row.is_rare]:
        yield Flag("note", some(rare, "rare"), "classes")
    if unused := [row for row in rows if not row.amount]:
        yield Flag("note", some(unused, "never used"), "classes")
