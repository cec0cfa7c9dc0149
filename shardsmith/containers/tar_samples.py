"""WebDataset's framing: a sample is a run of tar members that share a key, and ours ends with its JSON.

A key is the sample's number and a checksum of its members, as in `00000012-9f3a01bc`. The headers are written here, as
`tarfile` takes ten times as long over each, and they can then be held to their exact bytes.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import google_crc32c

from shardsmith.containers.container import CHECKSUM_BYTES
from shardsmith.containers.tfrecord import bytes_left

BLOCK = 512
END = bytes(2 * BLOCK)
LAST_EXTENSION = "json"

_NAME = re.compile(rb"(\d{8,}-[0-9a-f]{8})\.([a-z.]+)\0")
_SIZE = slice(124, 135)
# A longer member is held against the file's size before memory is set aside for it.
_TRUSTED_SIZE = 1 << 24
_MODE_AND_OWNERS = b"0000644\x000000000\x000000000\x00"
_TIME = b"00000000000\x00"
_TYPE_TO_END = (b"0" + bytes(100) + b"ustar\x0000").ljust(BLOCK - 156, b"\0")
# A header's own checksum counts as spaces.
_CONSTANT_SUM = sum(_MODE_AND_OWNERS + _TIME + b" " * 8 + _TYPE_TO_END)


class Sample(NamedTuple):
    """The members of one example, by their extensions."""

    members: dict[str, bytes]
    checksum: bytes

    @property
    def size(self) -> int:
        """The bytes that it takes in the tar."""
        return sum(BLOCK + len(data) + -len(data) % BLOCK for data in self.members.values())


def write_sample(file: BinaryIO, number: int, members: dict[str, bytes]) -> Sample:
    sample = Sample(members, _checksum(members))
    key = f"{number:08d}-{sample.checksum.hex()}"
    for extension, data in members.items():
        file.write(_header(f"{key}.{extension}".encode(), len(data)))
        file.write(data)
        file.write(END[: -len(data) % BLOCK])
    return sample


def read_sample(file: BinaryIO) -> Sample | None:
    """Reads the sample that starts where the file stands. None at the tar's end. Raises ValueError."""
    members: dict[str, bytes] = {}
    keys, is_padded = set(), True
    while LAST_EXTENSION not in members:
        block = file.read(BLOCK)
        if not members and block == END[:BLOCK] and file.read(BLOCK + 1) == END[:BLOCK]:
            return None
        if len(block) < BLOCK:
            raise ValueError("the file ends inside the record")
        if (member := member_in(block)) is None:
            raise ValueError("a header is not as shardsmith writes it, so the file is damaged or is another tool's tar")
        key, extension, size = member
        keys.add(key)
        members[extension], padding = _read(file, size), _read(file, -size % BLOCK)
        is_padded &= padding == END[: len(padding)]
    sample = Sample(members, _checksum(members))
    if not is_padded or len(keys) > 1 or not key.endswith(sample.checksum.hex()):
        raise ValueError("the data fails its checksum")
    return sample


def member_in(block: bytes) -> tuple[str, str, int] | None:
    """The key, the extension and the size in a header of ours. None for any other block."""
    if not (name := _NAME.match(block)) or not re.fullmatch(rb"[0-7]+", block[_SIZE]):
        return None
    size = int(block[_SIZE], 8)
    return (name[1].decode(), name[2].decode(), size) if block == _header(name[0][:-1], size) else None


def headers_from(file: BinaryIO, start: int) -> Iterator[tuple[int, str]]:
    """Searches a file for sound headers, and gives the offset and the extension of each."""
    file.seek(start)
    while block := file.read(BLOCK):
        if member := member_in(block):
            yield start, member[1]
        start += BLOCK


def _header(name: bytes, size: int) -> bytes:
    octal = b"%011o\0" % size
    total = b"%06o\0 " % (_CONSTANT_SUM + sum(name) + sum(octal))
    return b"".join((name.ljust(100, b"\0"), _MODE_AND_OWNERS, octal, _TIME, total, _TYPE_TO_END))


def _checksum(members: dict[str, bytes]) -> bytes:
    crc: int = 0
    for extension, data in members.items():
        crc = google_crc32c.extend(google_crc32c.extend(crc, extension.encode()), data)
    return crc.to_bytes(CHECKSUM_BYTES)


def _read(file: BinaryIO, size: int) -> bytes:
    if (size > _TRUSTED_SIZE and size > bytes_left(file)) or len(data := file.read(size)) < size:
        raise ValueError("the file ends inside the record")
    return data
