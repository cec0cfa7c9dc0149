"""Reads one table whole and in tiny parts, with no pipeline, and gives what each way made of it."""

import csv
import itertools
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

from transforms.config.options import Options
from transforms.formats import large_tables
from transforms.formats.reading import SourceReader
from transforms.model.entries import Entries
from transforms.model.ledger import Ledger
from transforms.model.roots import Roots
from transforms.model.source import FileGroup
from transforms.workdir.packing import pack, unpack


class Outcome(NamedTuple):
    # As text, which also tells 1 from 1.0 and 0.0 from -0.0.
    annotations: list[str]
    findings: list
    counts: dict
    classes: set


def parts_of(size):
    """Has every table read in parts of about so many bytes."""
    return mock.patch.multiple(large_tables, _FEWEST_BYTES=0, _BYTES_A_PART=size, _BYTES_A_PIECE=0)


def write_large_tables(source):
    """Labels some images with a COCO file of several real parts, and the others with a CSV file of two."""
    source.fill({f"{folder}/{number}.jpg": None for folder in ("coco", "csv") for number in range(6)})
    filler = '"}, {\n' * 30_000
    objects = [{"image_id": n % 6, "category_id": 1, "bbox": [n, 5, 9, 9], "note": filler} for n in range(40)]
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 100, "height": 50} for n in range(6)]
    source.fill({"coco/a.json": {"annotations": objects, "images": images, "categories": [{"id": 1, "name": "cat"}]}})
    with (source / "csv/a.csv").open("w", newline="") as file:
        csv.writer(file).writerow(["filename", "class", "xmin", "ymin", "xmax", "ymax", "note"])
        csv.writer(file).writerows([f"{n // 7}.jpg", "dog", n, 5, n + 9, 14, filler[:120_000]] for n in range(40))


def compare(file_format, path, size, details=None, **options):
    """Asserts that parts give what the whole gives. Returns that, and the number of parts: 0 if it was read whole."""
    scratch = (f"{path}.copy{number}" for number in itertools.count())
    roots, settings = Roots({"": str(path.parent)}), Options(**options).settings.formats
    reader = SourceReader([file_format], roots, settings, scratch.__next__)
    group = FileGroup("annotations", "", [path.name], format=file_format.name, details=details)
    table, partitions = reader.large_table(group), defaultdict(list)
    with parts_of(size):
        starts = table.begin()
    parts = table.plan(starts[0], [table.scan(start, number) for number, start in enumerate(starts)])
    for part in reversed(parts):  # A shuffle keeps no order.
        for partition, piece in table.parse(part).items():
            partitions[partition].append(unpack(pack(piece)))
    in_parts = _outcome(entries for pair in partitions.items() for entries in reader.read_partition(group, *pair))
    assert in_parts == _outcome(reader.read([group], Ledger(), lambda: None))
    return in_parts, len(parts) * all(partitions[0])


def _outcome(pieces):
    merged = Entries()
    for entries in pieces:
        merged.merge(entries)
    annotations, ledger = sorted(merged.annotations, key=lambda entry: (entry.line, entry.object_order)), merged.ledger
    findings = sorted(finding.to_row() for finding in ledger.findings)
    counts = {name: kept for name, counts in ledger.counts.plain().items() if (kept := _not_zero(counts))}
    return Outcome(list(map(repr, annotations)), findings, counts, ledger.declared_classes)


def _not_zero(counts):
    return {key: count for key, count in counts.items() if count}
