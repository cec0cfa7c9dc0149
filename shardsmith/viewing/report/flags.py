"""The report's list of what is worth a look first."""

from collections.abc import Iterator
from typing import NamedTuple

from shardsmith.text import class_text, counted, shortened
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.findings import FindingGroup
from shardsmith.viewing.report.balance import ClassRow
from shardsmith.viewing.survey import Survey

# The report has room for no more.
MOST_SPLITS = 12
ALWAYS_SOUGHT = {
    "leakage-listed-twice": "Images that are listed in two splits",
    "leakage-same-bytes": "Images with a copy in another split",
    "video-across-splits": "Videos with frames in two splits",
}
# Not every run looks for the others, so a dataset that has no such finding may still have such a leak.
LEAKS = ALWAYS_SOUGHT | {
    "leakage-near-duplicates": "Pictures with a near-duplicate in another split",
    "augmented-across-splits": "Roboflow originals with copies in two splits",
    "group-across-splits": "Groups with images in two splits",
}


class Flag(NamedTuple):
    """Something to look at first, and the section that shows it."""

    level: str
    text: str
    section: str


def find_flags(dataset: Dataset, found: Survey, rows: list[ClassRow], findings: list[FindingGroup]) -> Iterator[Flag]:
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
        if group.code in LEAKS:
            yield Flag("reject", f"{LEAKS[group.code]}: {group.total:,}", "leakage")
    if repairs := [f"{group.total:,} {group.code}" for group in findings if group.level == "repair"]:
        yield Flag("repair", f"Repaired: {', '.join(repairs)}", "findings")
    if dataset.manifest and (skipped := dataset.manifest.images.skipped):
        yield Flag("repair", f"Skipped: {counted(skipped, 'image')}", "findings")
    if found.kind.empty_warning and not any(row.amount for row in rows):
        yield Flag("reject", found.kind.empty_warning, "gallery")
    for split in list(found.splits)[:MOST_SPLITS]:
        if missing := [row for row in rows if split in row.missing_from]:
            text = some(missing, f"missing from {shortened(split, 40)}")
            yield Flag("reject" if split == "train" else "repair", text, "classes")
    if rare := [row for row in reversed(rows) if row.is_rare]:
        yield Flag("note", some(rare, "rare"), "classes")
    if unused := [row for row in rows if not row.amount]:
        yield Flag("note", some(unused, "never used"), "classes")
