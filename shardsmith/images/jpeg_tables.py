"""Checks a JPEG's frame, tables and scan headers against each other, as libjpeg does before it decodes."""

import functools
import struct
from dataclasses import dataclass, field

from shardsmith.images.header import DamagedImage

DHT, DAC, SOS, DQT, DRI = 0xC4, 0xCC, 0xDA, 0xDB, 0xDD
_SOF_PROGRESSIVE, _SOF_ARITHMETIC, _SOF_ARITHMETIC_PROGRESSIVE = 0xC2, 0xC9, 0xCA
FRAMES = {0xC0, 0xC1, _SOF_PROGRESSIVE, _SOF_ARITHMETIC, _SOF_ARITHMETIC_PROGRESSIVE}

_LONGEST_SIDE = 65500
_MOST_BLOCKS_A_UNIT = 10


@dataclass
class _Frame:
    """What a JPEG's frame header declares."""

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


@functools.lru_cache(maxsize=64)  # The files of one camera or tool share all of these.
def check_tables(segments: tuple[tuple[int, bytes], ...]) -> tuple[int, int, int, str]:
    """Checks a JPEG's markers, each with its content. Gives the width, the height, the channels and the oddity."""
    frame: _Frame | None = None
    quantisation: set[int] = set()
    huffman: dict[int, bool] = {}
    for marker, segment in segments:
        if marker == DHT:
            huffman.update(_huffman_tables(segment))
        elif marker == DQT:
            quantisation.update(_quantisation_tables(segment))
        elif marker == SOS and frame:
            _check_scan(segment, frame, quantisation, huffman)
        elif marker in FRAMES and not frame:
            frame = _frame(marker, segment)
        elif not (marker == DRI and len(segment) == 2) and not (marker == DAC and frame and frame.arithmetic):
            raise DamagedImage(f"marker 0x{marker:02X} is out of place")
    if not frame or len(frame.scanned) < len(frame.components):
        raise DamagedImage("it ends before its picture does")
    oddity = "CMYK" if len(frame.components) == 4 else "arithmetic-coded" if frame.arithmetic else ""
    return frame.width, frame.height, len(frame.components), oddity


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


@functools.lru_cache(maxsize=64)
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
