"""The first records of a few files, from which the launcher learns what all of them hold."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from shardsmith import storage
from shardsmith.containers.container import Salvaged
from transforms.formats.records.parquet.roles import UnclearColumns
from transforms.formats.records.parsing import Parser
from transforms.formats.records.record import SourceDataset, SourceRecord

_FILES, _RECORDS_A_FILE, _BYTES_A_FILE = 8, 32, 4 << 20

_Item = TypeVar("_Item")


class Sampled(NamedTuple):
    """A record, and the bytes that it takes."""

    record: SourceRecord
    size: int


def some_files(files: Sequence[_Item]) -> Sequence[_Item]:
    return files[:: -(-len(files) // _FILES) or 1]


def first_records(file: storage.FileRef, path: str, dataset: SourceDataset) -> Iterator[Sampled]:
    """The sound ones among a file's first records. Whoever reads the file in earnest reports the others."""
    size, parser = 0, Parser(dataset.table)
    try:
        with storage.open_bytes(file) as opened:
            found = itertools.islice(dataset.container.salvage(opened, path), _RECORDS_A_FILE)
            for number, salvaged in enumerate(found):
                if not isinstance(salvaged, Salvaged):
                    continue
                try:
                    features = parser.features(salvaged.record)
                except ValueError:
                    continue
                yield Sampled(SourceRecord(features, f"{path}[{number}]", dataset, {}), salvaged.record.size)
                if (size := size + salvaged.record.size) > _BYTES_A_FILE:
                    return
    except (storage.DamagedFile, UnclearColumns):
        return
