"""Reads a Parquet file's records: in order, past any damage, or one of our shard's by its number."""

import bisect
import io
import itertools
from collections.abc import Iterator
from typing import BinaryIO

from shardsmith import storage
from shardsmith.containers import foreign_rows, parquet_seal, rows
from shardsmith.containers.columns import Row
from shardsmith.containers.container import Damage, Record, Salvaged
from shardsmith.containers.errors import DamagedRecord, room_for_record, too_large
from shardsmith.containers.parquet_file import ParquetFile
from shardsmith.containers.parquet_footer import Footer
from shardsmith.errors import RESTORE, DataError
from shardsmith.labels.label_map import LabelClass

_LFS_POINTER = b"version https://git-lfs"


def salvage(file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
    """An entry for each row. A file whose footer is damaged has one for all."""
    try:
        with room_for_record(path, 0):
            parquet = ParquetFile(file)
            footer = footer_of(parquet)
    except ValueError as error:
        file.seek(0)
        is_pointer = file.read(len(_LFS_POINTER)) == _LFS_POINTER
        cause = (
            "a pointer of Git LFS, which `git lfs pull` fetches" if is_pointer else f"damaged or cut short ({error})"
        )
        yield Damage(f"cannot be read, as the file is {cause}", file.seek(0, io.SEEK_END))
        return
    columns = foreign_rows.columns_of(parquet.schema)
    number = 0
    for group, end in enumerate(itertools.accumulate(parquet.group_rows)):
        try:
            for row in parquet.rows(group):
                yield _checked(row, footer, number) if footer else Salvaged(foreign_rows.ForeignRow(row, columns))
                number += 1
        except ValueError as error:
            yield from itertools.repeat(Damage(f"lies in a damaged row group ({error})", 0), end - number)
        except MemoryError:
            raise too_large(path, number) from None
        number = end


def classes_in(file: BinaryIO) -> tuple[LabelClass, ...]:
    try:
        footer = footer_of(ParquetFile(file))
    except ValueError:
        return ()
    return footer.classes if footer else ()


def footer_of(parquet: ParquetFile) -> Footer | None:
    """Our part of a file's footer, or None for another tool's file. Raises ValueError."""
    footer = Footer.of(parquet.metadata.metadata or {})
    if footer and len(footer.rows) != parquet.metadata.num_rows:
        raise ValueError("it has another number of rows than of checksums")
    return footer


def is_unchanged(file: BinaryIO) -> bool:
    """Whether a file whose rows are all sound has no other byte changed. Another tool's has nothing to tell by."""
    is_unbroken = parquet_seal.is_unbroken(file)
    return footer_of(ParquetFile(file)) is None if is_unbroken is None else is_unbroken


class RowIndex:
    """Takes a row by its number: the image by its range, and the small columns from its row group."""

    def __init__(self, path: str, count: int) -> None:
        self._path = path
        try:
            with storage.open_bytes(path) as file:
                parquet = ParquetFile(file)
            footer = footer_of(parquet)
        except FileNotFoundError:
            raise DataError(f"{path}: the manifest lists this shard, but it is missing. {RESTORE}") from None
        except ValueError as error:
            raise DataError(f"{path}: is damaged, cut short or no Parquet ({error}). {RESTORE}") from None
        if footer is None or len(footer.rows) != count:
            raise DataError(f"{path}: is not the shard that the manifest lists. {RESTORE}")
        self._footer, self._metadata = footer, parquet.metadata
        self._starts = list(itertools.accumulate(parquet.group_rows, initial=0))

    def record_at(self, file: BinaryIO, number: int) -> Record:
        group = bisect.bisect_right(self._starts, number) - 1
        _, offset, length = self._footer.rows[number].item()
        try:
            with room_for_record(self._path, number):
                file.seek(offset)
                image = file.read(length)
                row = ParquetFile(file, self._metadata).row(group, number - self._starts[group], first_column=1)
        except ValueError as error:
            raise DamagedRecord(self._path, number, f"it lies in a damaged row group ({error})") from None
        row = row | {"image": {"bytes": image, **(row["image"] or {})}} if "image" in row else {"pixels": image} | row
        if isinstance(found := _checked(row, self._footer, number), Damage):
            raise DamagedRecord(self._path, number, f"it {found.cause}")
        return found.record


def _checked(row: Row, footer: Footer, number: int) -> Salvaged | Damage:
    checksum, offset, length = footer.rows[number].item()
    try:
        is_sound = rows.checksum_of(row) == checksum
    except TypeError:  # A column has taken a type that none of ours has.
        is_sound = False
    if not is_sound:
        return Damage("fails its checksum", length)
    return Salvaged(rows.RowRecord(row, checksum, length), (rows.image_of(row), offset))
