"""Turns each match into an example, or accounts for why it is none."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shardsmith import storage
from transforms.config.settings import SplitSettings
from transforms.discovery.account import ODD_IMAGES, group_of
from transforms.kinds.kind import Kind
from transforms.model.entries import Entries, ImageFile
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code, Finding, Rejected, of_image
from transforms.model.ledger import Ledger
from transforms.model.names import name_of
from transforms.model.source import Source
from transforms.pairing.embedded import match_embedded
from transforms.pairing.label_order import labels_in_order
from transforms.pairing.matching import Match, match_entries
from transforms.pairing.splits import choose_splits


class Pairing(NamedTuple):
    """What turns matches into examples."""

    source: Source
    kind: Kind
    splits: SplitSettings
    # With no image to look at, takes the annotations' word for their names.
    trusts_names: bool = False


def make_examples(entries: Entries, pairing: Pairing) -> Batch:
    """The examples of entries that hold everything of some keys, with the account of what was left out."""
    return examples_of(_matches(entries, pairing), entries.ledger, pairing)


def examples_of(matches: Iterable[Match], ledger: Ledger, pairing: Pairing) -> Batch:
    """Counts each match as an image found, and as rejected or skipped unless it gives an example."""
    batch = Batch(ledger=ledger)
    found = 0
    for match in matches:
        found += 1
        if match.image and not match.image.is_certain:
            batch.ledger.counts[ODD_IMAGES][group_of(match.image.path)] += 1
        if len(match.annotations) > 1 and (firm := [entry for entry in match.annotations if not entry.is_fallback]):
            match.annotations = firm
        if pairing.trusts_names:
            match = _as_named(match)
        if example := _example(match, pairing, batch.ledger):
            batch.examples.append(example)
    batch.ledger.count("found", images=found)
    return batch


def _matches(entries: Entries, pairing: Pairing) -> Iterator[Match]:
    source = pairing.source
    if not (embedded := [annotation for annotation in entries.annotations if annotation.embedded]):
        yield from match_entries(entries, source.image_folder)
        return
    loose = dataclasses.replace(entries, annotations=[entry for entry in entries.annotations if not entry.embedded])
    taken = set()
    for match in match_entries(loose, source.image_folder):
        if match.image and (match.annotations or match.image.role.is_negative or pairing.splits.keeps_unlabelled):
            taken.add(source.image_name(match.image))
        yield match
    splits_anew = bool(pairing.splits.shares)
    yield from match_embedded(embedded, taken, source.fallback_split, entries.ledger, splits_anew=splits_anew)


def _as_named(match: Match) -> Match:
    first = match.annotations[0]
    image = ImageFile(
        name_of(first.image) or first.own_name, first.role, file=storage.FileRef("", storage.FileVersion(0, 0, 0, 0))
    )
    return Match(image, match.annotations)


def _example(match: Match, pairing: Pairing, ledger: Ledger) -> Example | None:
    image, boxes, findings = match.image, 0, match.findings
    for annotation in match.annotations:
        boxes += annotation.boxes_found
        findings += annotation.findings
    splits = choose_splits(match, pairing.source, pairing.splits, findings) if image else ()
    if image and image.fault:
        findings.append(Finding(Code.UNOPENABLE_IMAGE, image.path, image.fault))
    elif image and (reason := _reason_to_skip(match, splits, pairing)):
        ledger.findings.append(reason)
        ledger.count("skipped", 1, boxes)
        return None
    labels = labels_in_order(match.annotations)
    try:
        label = pairing.kind.merge(labels, findings, ledger.counts)
    except Rejected as rejection:
        label = None
        findings += rejection.findings
    if image is None or (findings and any(finding.code.level == "reject" for finding in findings)):
        # Repairs of an image that is not written were never made.
        ledger.findings += dict.fromkeys(finding for finding in findings if finding.code.level != "repair")
        ledger.count("rejected", 1, boxes)
        return None
    if label is None:
        ledger.findings += findings
        ledger.count("skipped", 1, boxes)
        return None
    if not match.annotations:
        findings.append(Finding(Code.NEGATIVE_IMAGE, image.path, "has no annotation"))
    if len(splits) > 1:
        findings.append(Finding(Code.LEAKAGE_LISTED_TWICE, image.path, f"is listed in {' and '.join(splits)}"))
    name = pairing.source.image_name(image)
    ledger.findings += (findings := of_image(name, findings))
    if dropped := boxes - pairing.kind.count_boxes(label):
        ledger.count("skipped", boxes=dropped)
    location, version, extent = image.file or (pairing.source.roots.locate(image.path), None, None)
    version = version or storage.file_version(location)
    first = match.annotations[0] if match.annotations else None
    repairs = {found.code: found for found in reversed(findings) if found.code.level == "repair"} if findings else {}
    return Example(
        name,
        image.path,
        version,
        splits,
        label,
        first.image_id if first else None,
        storage.FileRef(location, version, extent),
        tuple(repairs.values()),
        (first.path, first.line) if first else ("", 0),
    )


def _reason_to_skip(match: Match, splits: tuple[str, ...], pairing: Pairing) -> Finding | None:
    assert match.image is not None
    if not match.annotations:
        is_negative = match.image.role.is_negative or pairing.splits.keeps_unlabelled
        if match.is_contested or not is_negative:
            return Finding(Code.UNLABELLED_IMAGE, match.image.path, "has no annotation")
    return None if splits else Finding(Code.UNLISTED_IMAGE, match.image.path, "is in no split")
