"""The findings and counts that travel with each batch, since not every runner has side outputs or metrics."""

from dataclasses import dataclass, field

from shardsmith.statistics import Statistics
from transforms.model.findings import Finding


@dataclass
class Ledger:
    """The findings and counts of a part of the work."""

    findings: list[Finding] = field(default_factory=list)
    counts: Statistics = field(default_factory=Statistics)
    # The ids and names that the source itself gives its classes.
    declared_classes: set[tuple[int, str]] = field(default_factory=set)

    def count(self, outcome: str, images: int = 0, boxes: int = 0) -> None:
        self.counts["images"][outcome] += images
        self.counts["boxes"][outcome] += boxes

    def merge(self, other: "Ledger") -> None:
        self.findings += other.findings
        self.counts.merge(other.counts)
        self.declared_classes |= other.declared_classes
