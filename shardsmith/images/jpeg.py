"""Walks a JPEG's markers to the end marker, and refuses what libjpeg would."""

import functools
import re
import struct
from dataclasses import dataclass, field

import numpy as np

from shardsmith.images.header import DamagedImage, Header

JPEG_SIGNATURE = b"\xff\xd8\xff"

_SOF_BASELINE, _SOF_EXTENDED, _SOF_PROGRESSIVE, _DHT = 0xC0, 0xC1, 0xC2, 0xC4
_SOF_ARITHMETIC, _SOF_ARITHMETIC_PROGRESSIVE, _DAC = 0xC9, 0xCA, 0xCC
_RST0, _RST7, _EOI, _SOS, _DQT, _DNL, _DRI, _APP0, _APP1, _APP15, _COM = (
    0xD0, 0xD7, 0xD9, 0xDA, 0xDB, 0xDC, 0xDD, 0xE0, 0xE1, 0xEF, 0xFE,
)  # fmt: skip
_FRAMES = {_SOF_BASELINE, _SOF_EXTENDED, _SOF_PROGRESSIVE, _SOF_ARITHMETIC, _SOF_ARITHMETIC_PROGRESSIVE}
_WITH_SEGMENT = {*_FRAMES, _DHT, _DAC, _SOS, _DQT, _DNL, _DRI, _COM, *range(_APP0, _APP15 + 1)}
_LONGEST_SIDE = 65500
_MOST_BLOCKS_A_UNIT = 10
_SCAN_WINDOW = 1 << 18
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xff]")
_CUT_SHORT = "it has no end marker, so it was cut short or its tail was overwritten"


@dataclass
class _Frame:
    marker: int
    width: int
    height: int
    # An id, the horizontal and vertical sampling, and the quantisation table.
    components: list[tuple[int, int, int, int]]
    scanned: set[int] = field(default_factory=set)

    @property
    def progressive(self) -> bool:
        return self.marker in (_SOF_PROGRESSIVE, _SOF_ARITHMETIC_PROGRESSIVE)

    @property
    def arithmetic(self) -> bool:
        return self.marker >= _SOF_ARITHMETIC


def inspect_jpeg(data: bytes) -> Header:
    frame: _Frame | None = None
    quantisation: set[int] = set()
    huffman: dict[int, bool] = {}
    restarts = False
    exif = b""
    metadata = []
    position = 2
    while True:
        # Like libjpeg, pass over padding between segments: many cameras write some.
        if not (found := _NEXT_MARKER.search(data, position)):
            raise DamagedImage(_CUT_SHORT)
        start = found.start()
        marker = data[start + 1]
        if marker == _EOI:
            break
        if marker not in _WITH_SEGMENT:
            raise DamagedImage(f"it has a stray or unsupported marker 0x{marker:02X} at byte {start:,}")
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if position > len(data) or position < start + 4:
            raise DamagedImage(f"the segment at byte {start:,} is cut short")
        segment = data[start + 4 : position]
        if marker == _DHT:
            huffman.update(_huffman_tables(segment))
        elif marker == _DQT:
            quantisation.update(_quantisation_tables(segment))
        elif marker == _SOS and frame:
            _check_scan(segment, frame, quantisation, huffman)
            position = _end_of_scan(data, position, restarts)
        elif marker in _FRAMES and not frame:
            frame = _frame(marker, segment)
        elif marker == _DRI and len(segment) == 2:
            restarts = any(segment)
        elif marker in (_SOS, _DRI, *_FRAMES) or (marker == _DAC and not (frame and frame.arithmetic)):
            raise DamagedImage(f"marker 0x{marker:02X} at byte {start:,} is out of place")
        elif marker == _APP1:
            metadata.append((start, position))
            if not exif and segment.startswith(b"Exif\0"):
                exif = segment[6:]
    if not frame or len(frame.scanned) < len(frame.components):
        raise DamagedImage("it ends before its picture does")
    oddity = "CMYK" if len(frame.components) == 4 else "arithmetic-coded" if frame.arithmetic else ""
    return Header("jpeg", frame.width, frame.height, oddity, exif, tuple(metadata), start + 2)


def _frame(marker: int, segment: bytes) -> _Frame:
    if len(segment) < 6 or len(segment) != 6 + 3 * segment[5] or segment[5] not in (1, 3, 4):
        raise DamagedImage("its frame header is damaged")
    precision, height, width = struct.unpack_from(">BHH", segment)
    if precision != 8:
        raise DamagedImage(f"it claims {precision} bits a sample, and decoders take only 8")
    if not (0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE):
        raise DamagedImage(f"it claims a size of {width}x{height}")
    components = [
        (segment[at], segment[at + 1] >> 4, segment[at + 1] & 15, segment[at + 2]) for at in range(6, len(segment), 3)
    ]
    for sampling in ([entry[1] for entry in components], [entry[2] for entry in components]):
        most = max(sampling)
        if most > 4 or any(factor == 0 or most % factor for factor in sampling):
            raise DamagedImage("its sampling factors are impossible")
    return _Frame(marker, width, height, components)


def _quantisation_tables(segment: bytes) -> list[int]:
    tables, position = [], 0
    while position < len(segment):
        tables.append(segment[position] & 15)
        position += 129 if segment[position] >> 4 else 65
    if position != len(segment) or max(tables, default=0) > 3:
        raise DamagedImage("a quantisation table is damaged")
    return tables


@functools.lru_cache(maxsize=64)  # Most files of a dataset share their tables.
def _huffman_tables(segment: bytes) -> dict[int, bool]:
    """Whether each table is usable. Libjpeg minds a bad one only when a scan uses it."""
    tables, position = {}, 0
    while position < len(segment):
        slot, counts = segment[position], segment[position + 1 : position + 17]
        symbols = segment[position + 17 : position + 17 + sum(counts)]
        position += 17 + sum(counts)
        if slot & 0xEC or len(symbols) > 256 or position > len(segment):
            raise DamagedImage("a Huffman table is damaged")
        code_space = sum(count << (15 - bits) for bits, count in enumerate(counts))
        tables[slot] = code_space < 1 << 16 and (slot >= 16 or max(symbols, default=0) <= 15)
    return tables


def _check_scan(segment: bytes, frame: _Frame, quantisation: set[int], huffman: dict[int, bool]) -> None:
    if not segment or not 0 < segment[0] <= 4 or len(segment) != 4 + 2 * segment[0]:
        raise DamagedImage("a scan header is damaged")
    count, first, last, high, low = segment[0], segment[-3], segment[-2], segment[-1] >> 4, segment[-1] & 15
    if frame.progressive:
        band_fits = last == 0 if first == 0 else first <= last < 64 and count == 1
        if not band_fits or low > 13 or high not in (0, low + 1):
            raise DamagedImage("a progressive scan has impossible parameters")
    unused = list(range(len(frame.components)))
    blocks = 0
    for at in range(1, 2 * count, 2):
        index = next((index for index in unused if frame.components[index][0] == segment[at]), None)
        if index is None or (index in frame.scanned and not frame.progressive):
            raise DamagedImage("a scan names a wrong colour component")
        unused.remove(index)
        frame.scanned.add(index)
        _, across, down, table = frame.components[index]
        blocks += across * down
        if table not in quantisation:
            raise DamagedImage("a quantisation table is missing")
        slots = [segment[at + 1] >> 4, 16 + (segment[at + 1] & 15)]
        if frame.progressive:
            slots = slots[1:] if first else [] if high else slots[:1]
        # Frames cut from Motion JPEG leave out the standard tables, which sequential decoders supply.
        standard = () if frame.progressive else (0, 1, 16, 17)
        if not frame.arithmetic and not all(huffman.get(slot, slot in standard) for slot in slots):
            raise DamagedImage("a Huffman table is missing or damaged")
    if count > 1 and blocks > _MOST_BLOCKS_A_UNIT:
        raise DamagedImage("its sampling factors are impossible")


def _end_of_scan(data: bytes, position: int, restarts: bool) -> int:
    """Where the first marker after the compressed pixels stands. NumPy finds it several times faster than re."""
    everything = np.frombuffer(data, np.uint8)
    restarts_seen = 0
    for start in range(position, len(data), _SCAN_WINDOW):
        window = everything[start : start + _SCAN_WINDOW + 1]
        places = (window[:-1] == 0xFF).nonzero()[0]
        for place in places[window[1:][places] != 0].tolist():
            marker = data[start + place + 1]
            if marker == 0xFF:
                continue
            if not _RST0 <= marker <= _RST7:
                return int(start + place)
            if not restarts or marker != _RST0 + restarts_seen % 8:
                raise DamagedImage(f"its pixel data is damaged near byte {start + place:,}")
            restarts_seen += 1
    raise DamagedImage(_CUT_SHORT)
