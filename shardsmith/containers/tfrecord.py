"""TFRecord framing: length, checksum of the length, payload, checksum of the payload."""

import contextlib
import gzip
import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple, cast

import google_crc32c

from shardsmith import storage
from shardsmith.containers import example
from shardsmith.containers.errors import DamagedRecord as DamagedRecord
from shardsmith.containers.errors import room_for_record, too_large
from shardsmith.labels.features import Features

_HEADER = struct.Struct("<8s4s")
FRAMING = 16
LARGEST_PAYLOAD = (1 << 31) - 1  # Protobuf's own limit.
# A longer record is held against the file's size before memory is set aside for it.
_TRUSTED_LENGTH = 1 << 24
_GZIP_MAGIC = b"\x1f\x8b\x08"


class Record(NamedTuple):
    """One record without its framing, and the checksum that it was stored with."""

    payload: bytes
    checksum: bytes

    @property
    def size(self) -> int:
        return len(self.payload)

    def parse(self) -> tuple[Features, dict[str, str]]:
        return example.parse(self.payload)


def checksum(data: bytes) -> bytes:
    """TFRecord's masked CRC-32C."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def write_record(file: BinaryIO, payload: bytes) -> Record:
    length, record = len(payload).to_bytes(8, "little"), Record(payload, checksum(payload))
    file.write(length + checksum(length))
    file.write(payload)
    file.write(record.checksum)
    return record


def write_records(file: BinaryIO, payloads: Iterable[bytes]) -> list[Record]:
    return [write_record(file, payload) for payload in payloads]


def compressing(file: BinaryIO, compression: str) -> contextlib.AbstractContextManager[BinaryIO]:
    if compression != "gzip":
        return contextlib.nullcontext(file)
    # No name and no time, so that the bytes repeat. Images are compressed already: a higher level only costs.
    return cast(BinaryIO, gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=1))


def read_records(path: str) -> Iterator[Record]:
    """Reads a plain or gzip file, and raises `DamagedRecord` at the first fault. Records count from 0."""
    with storage.open_bytes(path) as file:
        yield from records_in(file, path)


def read_examples(path: storage.StrPath) -> Iterator[Features]:
    """Yields each example of a plain or gzip TFRecord file as a dict of lists, testing every checksum."""
    location = storage.absolute(path)
    for number, record in enumerate(read_records(location)):
        try:
            with room_for_record(location, number):
                features, _ = record.parse()
        except ValueError as error:
            raise DamagedRecord(location, number, str(error)) from None
        yield features


def records_in(raw: BinaryIO, path: str) -> Iterator[Record]:
    """Reads an open file as `read_records` does. `path` is only for messages."""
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
        raise too_large(path, number) from None


def record_at(file: BinaryIO, path: str, offset: int, number: int) -> Record:
    """Reads the record at a byte offset of a plain file. `path` and `number` are only for messages."""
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
    if size > _TRUSTED_LENGTH and not isinstance(file, gzip.GzipFile) and size > bytes_left(file):
        raise ValueError("the file ends inside the record")
    record = Record(file.read(size), file.read(4))
    if len(record.checksum) < 4:
        raise ValueError("the file ends inside the record")
    if checksum(record.payload) != record.checksum:
        raise ValueError("the data fails its checksum")
    return record


def bytes_left(file: BinaryIO) -> int:
    position, end = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position)
    return end - position
