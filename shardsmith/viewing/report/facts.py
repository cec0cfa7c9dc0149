"""All that the report knows of a dataset, before any of it is put into words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from shardsmith.dataset.manifest import CROPPED
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.findings import FindingGroup, read_findings
from shardsmith.viewing.frames import tabulate
from shardsmith.viewing.report import codes
from shardsmith.viewing.report.balance import ClassRow, class_rows
from shardsmith.viewing.report.images import ImageList, list_images
from shardsmith.viewing.report.links import LinkedFinding, Linker
from shardsmith.viewing.report.overlap import Overlap, find_overlap
from shardsmith.viewing.survey import THOROUGH_BYTES, Survey, survey

_FINDINGS_A_CODE, _FINDINGS_IN_ALL = 5_000, 20_000


@dataclass(frozen=True)
class Facts:
    """A dataset's statistics, its first findings, and the images that were listed."""

    dataset: Dataset
    # The words that name it in a command.
    arguments: str
    survey: Survey
    frames: dict[str, pd.DataFrame]
    rows: list[ClassRow]
    findings: list[FindingGroup]
    listed: ImageList
    linked: list[LinkedFinding]
    overlap: Overlap

    @cached_property
    def by_code(self) -> dict[str, FindingGroup]:
        return {group.code: group for group in self.findings}

    @property
    def examples(self) -> int:
        return sum(split.examples for split in self.survey.splits.values())

    @property
    def classified(self) -> int:
        """The number of examples that the counts of the classes cover."""
        return sum(split.classified for split in self.survey.splits.values())

    @property
    def is_estimate(self) -> bool:
        return any(split.is_estimate for split in self.survey.splits.values())

    @property
    def is_tiled(self) -> bool:
        return self.dataset.manifest is not None and "tile" in self.dataset.manifest.parameters

    @cached_property
    def is_cropped(self) -> bool:
        """Whether a step of the user's own stored only a part of some images. No dataset says which part."""
        return any(CROPPED in split.statistics.plain() for split in self.survey.splits.values())

    @property
    def example_noun(self) -> str:
        return "tile" if self.is_tiled else "image"

    def has_option(self, name: str) -> bool:
        """Whether the manifest says that the conversion had this option."""
        return bool(self.dataset.manifest and (self.dataset.manifest.options or {}).get(name))

    @cached_property
    def knows_all_resized(self) -> bool:
        """Whether each image whose stored pixels are not the annotated ones is linked to a finding that says so."""
        linked = Counter(code for code, _, images in self.linked if images)
        groups = (group for group in self.findings if group.code in codes.OF_OTHER_PIXELS)
        return not self.has_option("resize") and all(linked[group.code] == group.total for group in groups)


def gather_facts(dataset: Dataset, arguments: str) -> Facts:
    found = survey(dataset, THOROUGH_BYTES)
    findings = read_findings(
        dataset, _most_a_code(list(dataset.manifest.findings.values()) if dataset.manifest else [])
    )
    frames, linker = tabulate(dataset, found, findings), Linker(dataset, findings)
    listed = list_images(dataset, found, linker.is_wanted)
    rows, linked = class_rows(frames, found), linker.link(listed.images)
    return Facts(dataset, arguments, found, frames, rows, findings, listed, linked, find_overlap(listed))


def _most_a_code(totals: list[int]) -> int:
    most = _FINDINGS_A_CODE
    while most > 1 and sum(min(total, most) for total in totals) > _FINDINGS_IN_ALL:
        most = most * 4 // 5
    return most
