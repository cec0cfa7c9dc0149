"""Cuts batches into parts that are worth a task, and puts the settled splits into them."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from transforms.config.settings import SplitSettings
from transforms.model.examples import Batch, Example
from transforms.model.findings import Finding
from transforms.splitting.census import Census
from transforms.splitting.reports import report_copies, report_torn_groups
from transforms.splitting.settling import find_copies, settle

# About a second of decoding.
_PART_IMAGES, _PART_BYTES = 500, 50_000_000


@dataclass
class Changes:
    """What becomes of one part."""

    # The new splits of the examples that move, by their positions.
    moves: dict[int, tuple[str, ...]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def apply(self, part: Batch) -> None:
        for position, splits in self.moves.items():
            part.examples[position] = part.examples[position]._replace(splits=splits)
        part.ledger.findings += self.findings


def cut(batch: Batch) -> list[Batch]:
    """The batch in parts. The first has its ledger."""
    parts, size = [Batch(ledger=batch.ledger)], 0
    for example in batch.examples:
        if len(parts[-1].examples) == _PART_IMAGES or size >= _PART_BYTES:
            parts.append(Batch())
            size = 0
        parts[-1].examples.append(example)
        if places := batch.places_of(example):
            parts[-1].places[example.path, example.name] = places
        size += example.stamp.size
    return parts


def merged(parts: Iterable[Batch]) -> Batch:
    """Parts that met under one key, as one. An example's position does not depend on the order in which they came."""
    whole = Batch()
    for part in parts:
        whole.examples += part.examples
        whole.ledger.merge(part.ledger)
        whole.places.update(part.places)
    whole.examples.sort(key=_identity)
    return whole


def changes_for(census: Census, settings: SplitSettings) -> Iterator[tuple[int, Changes]]:
    """Settles the splits of the whole dataset. Gives parts with their changes, and one part may come several times."""
    copies = find_copies(census) if settings.finds_near_duplicates else np.arange(len(census.rows))
    splits = settle(census, copies, settings)
    for part, rows in census.by_part(np.flatnonzero(splits != census.rows["splits"])):
        yield part, Changes({position: census.splits[splits[row]] for position, row in rows.items()})
    findings = report_copies(census, copies, splits)
    if settings.group_pattern:
        findings = itertools.chain(findings, report_torn_groups(census, splits))
    # Any part can carry a finding.
    for part in itertools.cycle(census.paths):
        if not (some := list(itertools.islice(findings, _PART_IMAGES))):
            break
        yield part, Changes(findings=some)


def _identity(example: Example) -> tuple[object, ...]:
    return example.path, example.name, example.splits, example.crop or ()
