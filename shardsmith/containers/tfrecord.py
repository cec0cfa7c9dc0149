"""TFRecord framing: length, checksum of the length, payload, checksum of the payload."""

import contextlib
import gzip
import hashlib
import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple, cast

import google_crc32c

from shardsmith import storage
from shardsmith.errors import RESTORE, DataError

_HEADER = struct.Struct("<8s4s")
FRAMING = 16
LARGEST_PAYLOAD = (1 << 31) - 1  # Protobuf's own limit.
# A longer record is held against the file's size before memory is set aside for it.
_TRUSTED_LENGTH = 1 << 24
_GZIP_MAGIC = b"\x1f\x8b\x08"


class DamagedRecord(DataError):
    def __init__(self, path: str, number: int, cause: str) -> None:
        super().__init__(path, number, cause)
        self.path, self.number, self.cause = path, number, cause

    def __str__(self) -> str:
        return f"{self.path}, record {self.number}: {self.cause}. {RESTORE}"


class RecordTooLarge(DamagedRecord):
    """A record that may be sound, and that this machine cannot hold."""

    def __str__(self) -> str:
        return f"{self.path}, record {self.number}: {self.cause}."


@contextlib.contextmanager
def room_for_record(path: str, number: int) -> Iterator[None]:
    """Names the record if its block runs out of memory."""
    try:
        yield
    except MemoryError:
        raise _too_large(path, number) from None


def _too_large(path: str, number: int) -> RecordTooLarge:
    cause = "it does not fit in memory. Give this process more, or write the records with smaller images"
    return RecordTooLarge(path, number, cause)


class Record(NamedTuple):
    payload: bytes
    checksum: bytes


class Contents:
    """What a shard's index and manifest entry say of it, gathered a record at a time."""

    def __init__(self) -> None:
        self.records = 0
        self._offset = 0
        self._lines: list[str] = []
        self._digest = hashlib.sha256()

    def add(self, record: Record) -> None:
        length = len(record.payload) + FRAMING
        self._lines.append(f"{self._offset} {length}\n")
        self._digest.update(record.checksum)
        self._offset += length
        self.records += 1

    def index(self) -> bytes:
        return "".join(self._lines).encode()

    def digest(self) -> str:
        return self._digest.hexdigest()


def checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def write_records(file: BinaryIO, payloads: Iterable[bytes]) -> list[Record]:
    records = []
    for payload in payloads:
        length, record = len(payload).to_bytes(8, "little"), Record(payload, checksum(payload))
        file.write(length + checksum(length))
        file.write(payload)
        file.write(record.checksum)
        records.append(record)
    return records


def compressing(file: BinaryIO, compression: str) -> contextlib.AbstractContextManager[BinaryIO]:
    if compression != "gzip":
        return contextlib.nullcontext(file)
    # No name and no time, so that the bytes repeat. Images are compressed already: a higher level only costs.
    return cast(BinaryIO, gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=1))


def read_records(path: str) -> Iterator[Record]:
    """Reads a plain or gzip file, and raises `DamagedRecord` at the first fault. Records count from 0."""
    with storage.open_bytes(path) as file:
        yield from records_in(file, path)


def records_in(raw: BinaryIO, path: str) -> Iterator[Record]:
    """As `read_records`, for a caller that opens the file itself."""
    number = 0
    start = raw.read(_HEADER.size)
    raw.seek(0)
    is_gzip = start.startswith(_GZIP_MAGIC) and checksum(start[:8]) != start[8:]
    file = cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if is_gzip else raw
    try:
        while header := file.read(_HEADER.size):
            yield _read_record(file, header)
            number += 1
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DamagedRecord(path, number, str(error)) from None
    except MemoryError:
        raise _too_large(path, number) from None


def record_at(file: BinaryIO, path: str, offset: int, number: int) -> Record:
    file.seek(offset)
    try:
        with room_for_record(path, number):
            return _read_record(file, file.read(_HEADER.size))
    except ValueError as error:
        raise DamagedRecord(path, number, str(error)) from None


def _read_record(file: BinaryIO, header: bytes) -> Record:
    if len(header) < _HEADER.size:
        raise ValueError("the file ends inside the record")
    length, length_checksum = _HEADER.unpack(header)
    size = int.from_bytes(length, "little")
    if checksum(length) != length_checksum:
        raise ValueError("the length fails its checksum, so the file is damaged or is no TFRecord")
    if size > LARGEST_PAYLOAD:
        raise ValueError(f"it claims {size:,} bytes, and a record holds under 2 GiB")
    if size > _TRUSTED_LENGTH and not isinstance(file, gzip.GzipFile) and size > _bytes_left(file):
        raise ValueError("the file ends inside the record")
    record = Record(file.read(size), file.read(4))
    if len(record.checksum) < 4:
        raise ValueError("the file ends inside the record")
    if checksum(record.payload) != record.checksum:
        raise ValueError("the data fails its checksum")
    return record


def _bytes_left(file: BinaryIO) -> int:
    position, end = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position)
    return end - position
