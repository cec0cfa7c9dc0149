"""Lists a zip's central directory as a stream. `zipfile` holds it whole, with half a kilobyte for each member."""

import io
import stat
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from shardsmith.errors import DataError
from shardsmith.storage.compression import METHODS
from shardsmith.storage.members import LINK, SPECIAL, ArchiveFormat, Member, damaged_archive, unreadable_member
from shardsmith.text import printable

# The records of PKWARE's APPNOTE.TXT, section 4.3, without the fields that are not needed.
_END, _END_MARK = struct.Struct("<4xH6xII2x"), b"PK\5\6"
_END_64, _END_64_MARK = struct.Struct("<16xI20xQQ"), b"PK\6\6"
_LOCATOR_SIZE, _LOCATOR_MARK = 20, b"PK\6\7"
_ENTRY, _ENTRY_MARK = struct.Struct("<4sxB2xHH4xIIIHHH4xII"), b"PK\1\2"
_HEADER, _HEADER_MARK = struct.Struct("<4s22xHH"), b"PK\3\4"
_FIELD = struct.Struct("<HH")

HEADER_SIZE = _HEADER.size

_LONGEST_COMMENT = 0xFFFF
_IN_ZIP64 = 0xFFFFFFFF
_ZIP64_FIELD, _UNICODE_PATH_FIELD = 0x0001, 0x7075
_IS_ENCRYPTED, _IS_UTF_8 = 1, 1 << 11
_SYSTEMS_WITH_MODES = (3, 19)  # Unix and macOS.
_FAULTS = {stat.S_IFLNK: LINK} | dict.fromkeys((stat.S_IFCHR, stat.S_IFBLK, stat.S_IFSOCK), SPECIAL)
_OTHER_METHODS = {9: "Deflate64", 93: "Zstandard", 95: "XZ", 98: "PPMd"}


def header_length(header: bytes) -> int | None:
    """The length of the header that lies before a member's bytes, from its start. None if that is no header."""
    if len(header) < HEADER_SIZE:
        return None
    mark, name_length, fields_length = _HEADER.unpack_from(header)
    return HEADER_SIZE + name_length + fields_length if mark == _HEADER_MARK else None


def _members(file: BinaryIO, location: str) -> Iterator[Member]:
    start, left, shift = _find_directory(file, location)
    file.seek(start)
    try:
        while left > 0:
            mark, system, flags, method, checksum, length, size, *lengths, attributes, offset = _ENTRY.unpack(
                file.read(_ENTRY.size)
            )
            name_length, fields_length, comment_length = lengths
            rest = file.read(name_length + fields_length + comment_length)
            left -= _ENTRY.size + len(rest)
            if mark != _ENTRY_MARK or left < 0:
                raise ValueError
            raw = rest[:name_length]
            name = raw.decode(errors="surrogateescape") if flags & _IS_UTF_8 or raw.isascii() else raw
            for field, data in _fields(rest[name_length : name_length + fields_length]) if fields_length else ():
                if field == _ZIP64_FIELD:
                    size, length, offset = _widened((size, length, offset), data)
                elif field == _UNICODE_PATH_FIELD and data[5:] and data[:5] == struct.pack("<BI", 1, zlib.crc32(raw)):
                    name = data[5:].decode(errors="surrogateescape")
            file_type = stat.S_IFMT(attributes >> 16) if system in _SYSTEMS_WITH_MODES else 0
            # In GBK and Shift JIS a character may end in a backslash, so only an empty member is a folder by that.
            if raw.endswith(b"/") or (not size and (raw.endswith(b"\\") or file_type == stat.S_IFDIR)):
                continue
            if flags & _IS_ENCRYPTED:
                raise unreadable_member(location, name, "needs a password")
            if size and method not in METHODS:
                cause = f"is compressed with {_OTHER_METHODS.get(method, f'method {method}')}, which cannot be read"
                raise unreadable_member(location, name, cause)
            if offset + shift + length > start or size >= 1 << 63:
                raise ValueError
            header = HEADER_SIZE + name_length + fields_length
            yield Member(name, size, offset + shift, length, checksum, method, header, _FAULTS.get(file_type, ""))
    except (struct.error, ValueError):
        raise damaged_archive(location, "has a damaged list of members") from None


def _find_directory(file: BinaryIO, location: str) -> tuple[int, int, int]:
    """The directory's start and length, and how many bytes lie before the zip, as in one that unpacks itself."""
    tail_start = max(0, file.seek(0, io.SEEK_END) - _LONGEST_COMMENT - _END.size - _LOCATOR_SIZE - _END_64.size)
    file.seek(tail_start)
    tail = file.read()
    mark = max(0, len(tail) - _END.size + 1)
    while (mark := tail.rfind(_END_MARK, 0, mark + len(_END_MARK) - 1)) >= 0 and mark + _END.size <= len(tail):
        end, (disk, length, offset) = mark, _END.unpack_from(tail, mark)
        wide = end - _LOCATOR_SIZE - _END_64.size
        if wide >= 0 and tail.startswith(_LOCATOR_MARK, end - _LOCATOR_SIZE) and tail.startswith(_END_64_MARK, wide):
            end, (disk, length, offset) = wide, _END_64.unpack_from(tail, wide)
        start = tail_start + end - length
        file.seek(max(0, start))
        if start < 0 or (file.read(len(_ENTRY_MARK)) != _ENTRY_MARK if length else start):
            continue  # The mark is a part of the comment.
        if disk:
            raise DataError(
                printable(f"{location}: is one part of a split zip. Join the parts, as with zip -s 0, or unpack them.")
            )
        # A zip that is cut short may end in a member that is a zip too, and whose directory this is.
        file.seek(0)
        if start == offset or (start > offset and file.read(len(_HEADER_MARK)) != _HEADER_MARK):
            return start, length, start - offset
    raise damaged_archive(location, "is cut short or is no zip, as it does not end in a list of its members")


def _fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position + _FIELD.size <= len(extra):
        field, length = _FIELD.unpack_from(extra, position)
        position += _FIELD.size + length
        yield field, extra[position - length : position]


def _widened(values: tuple[int, int, int], field: bytes) -> list[int]:
    """Takes from a Zip64 field each value that did not fit in 32 bits."""
    wide = io.BytesIO(field)
    return [struct.unpack("<Q", wide.read(8))[0] if value == _IN_ZIP64 else value for value in values]


FORMAT = ArchiveFormat((".zip",), lambda start: start.startswith((_HEADER_MARK, _END_MARK)), _members, "cp437", "\\")
