"""Reads every sound record of a TFRecord file, whether plain, gzip or zlib, and goes on past damage."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from typing import BinaryIO

from shardsmith.containers.container import Damage, Salvaged
from shardsmith.containers.errors import room_for_record
from shardsmith.containers.tfrecord import FRAMING, LARGEST_PAYLOAD, Record, checksum

_HEADER = 12
_BLOCK = 1 << 16
# Zlib then tells gzip's framing from its own.
_EITHER_FRAMING = zlib.MAX_WBITS | 32
# The upper half of a length, its checksum, and the first byte of a tf.train.Example.
_LIKELY_HEADER = re.compile(rb"\x00(?=\x00\x00\x00....\x0a)", re.DOTALL)


def starts_records(start: bytes) -> bool:
    """Whether a file's first bytes are a record's header, as they stand or once decompressed."""
    return _is_header(start) or _is_header(_Inflated(io.BytesIO(start)).read(_HEADER))


def salvage(file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
    start = file.read(_BLOCK)
    file.seek(0)
    inflated = _Inflated(file) if not _is_header(start) and starts_records(start) else None
    stream, number = _Stream(inflated.read if inflated else file.read), 0
    while header := stream.take(_HEADER):
        position = stream.position - len(header)
        with room_for_record(path, number):
            found = _record_after(header, stream)
        number += 1
        if isinstance(found, Record):
            yield Salvaged(found, None if inflated else (found.payload, position + _HEADER))
        elif _skip_to_header(stream):
            yield Damage(found, stream.position - position)
        else:
            fault = "cannot be decompressed" if inflated and inflated.is_damaged else found
            yield Damage(f"{fault}, and no sound record follows", stream.position - position)
            return
    if inflated and inflated.is_damaged:
        yield Damage("cannot be decompressed, and no sound record follows", 0)


class _Stream:
    """Bytes in order, some of which can be put back."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self._returned = read, io.BytesIO()
        self.position = 0

    def take(self, size: int) -> bytes:
        parts = [data] if (data := self._returned.read(size)) else []
        left = size - len(data)
        # In steps, as a length may be far beyond the end of the file.
        while left and (data := self._read(min(left, 256 * _BLOCK))):
            parts.append(data)
            left -= len(data)
        self.position += size - left
        return b"".join(parts)

    def put_back(self, data: bytes) -> None:
        self._returned = io.BytesIO(data + self._returned.read())
        self.position -= len(data)


class _Inflated:
    """The content of a gzip or zlib file, up to its first fault. `GzipFile` reads only the first of the two."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._inflater = file, zlib.decompressobj(_EITHER_FRAMING)
        self.is_damaged = False

    def read(self, size: int) -> bytes:
        while not self.is_damaged:
            if self._inflater.eof:  # Another member may follow.
                if not (packed := self._inflater.unused_data or self._file.read(_BLOCK)):
                    break
                self._inflater = zlib.decompressobj(_EITHER_FRAMING)
            else:
                packed = self._inflater.unconsumed_tail or self._file.read(_BLOCK)
            try:
                if data := self._inflater.decompress(packed, size):
                    return data
                self.is_damaged = not packed and not self._inflater.eof
            except zlib.error:
                self.is_damaged = True
        return b""


def _is_header(data: bytes) -> bool:
    return checksum(data[:8]) == data[8:_HEADER]


def _record_after(header: bytes, stream: _Stream) -> Record | str:
    """The record, or what is wrong with it. What may hold the next header is then put back."""
    if not _is_header(header):
        stream.put_back(header[1:])
        return "has a length that fails its checksum" if len(header) == _HEADER else "is cut short"
    if (length := int.from_bytes(header[:8], "little")) > LARGEST_PAYLOAD:
        return f"claims {length:,} bytes, where a record holds under 2 GiB"
    record = Record(stream.take(length), stream.take(FRAMING - _HEADER))
    if checksum(record.payload) == record.checksum:
        return record
    # Where bytes have gone missing, the next record starts inside this one's length.
    stream.put_back(record.payload + record.checksum)
    return "fails its checksum" if len(record.checksum) == FRAMING - _HEADER else "is cut short"


def _skip_to_header(stream: _Stream) -> bool:
    """Moves on to the next sound header. False at the end of the stream."""
    window = b""
    while block := stream.take(16 * _BLOCK):
        window = window[-_HEADER:] + block
        for likely in _LIKELY_HEADER.finditer(window, 4):
            if _is_header(window[(start := likely.start() - 4) : start + _HEADER]):
                stream.put_back(window[start:])
                return True
    return False
