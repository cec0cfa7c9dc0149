"""Walks a JPEG's markers to the end marker, and refuses what libjpeg would."""

import re

import numpy as np

from shardsmith.images.header import DamagedImage, Header
from shardsmith.images.jpeg_tables import DAC, DHT, DQT, DRI, FRAMES, SOS, check_tables

JPEG_SIGNATURE = b"\xff\xd8\xff"

_RST0, _RST7, _EOI, _DNL, _APP0, _APP1, _APP15, _COM = 0xD0, 0xD7, 0xD9, 0xDC, 0xE0, 0xE1, 0xEF, 0xFE
_FOR_DECODING = {*FRAMES, DAC, DHT, DQT, DRI, SOS}
_WITH_SEGMENT = {*_FOR_DECODING, _DNL, _COM, *range(_APP0, _APP15 + 1)}
# The two segments that tell libjpeg the colour space: how each starts, and the least length at which it counts.
_COLOUR_SEGMENTS = {_APP0: (b"JFIF\0", 14), _APP0 + 14: (b"Adobe", 12)}
_SCAN_WINDOW = 1 << 17
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xff]")
_CUT_SHORT = "it has no end marker, so it was cut short or its tail was overwritten"


def inspect_jpeg(data: bytes) -> Header:
    """The header of a JPEG whose structure is sound. Raises `DamagedImage`."""
    segments, metadata = [], []
    has_restarts = False
    exif = b""
    position, end = 2, len(data)
    while True:
        start = position
        if start + 1 >= end or data[start] != 0xFF or not 0 < data[start + 1] < 0xFF:
            # Like libjpeg, pass over padding between segments: many cameras write some.
            if not (found := _NEXT_MARKER.search(data, position)):
                raise DamagedImage(_CUT_SHORT)
            start = found.start()
        marker = data[start + 1]
        if marker == _EOI:
            break
        if marker not in _WITH_SEGMENT:
            raise DamagedImage(f"it has a stray or unsupported marker 0x{marker:02X} at byte {start:,}")
        if start + 4 > end or not start + 4 <= (position := start + 2 + data[start + 2] * 256 + data[start + 3]) <= end:
            raise DamagedImage(f"the segment at byte {start:,} is cut short")
        if marker in _FOR_DECODING:
            segments.append((marker, data[start + 4 : position]))
            if marker == SOS:
                position = _end_of_scan(data, position, has_restarts)
            elif marker == DRI:
                has_restarts = any(segments[-1][1])
        elif marker == _APP1:
            metadata.append((start, position))
            if not exif and data.startswith(b"Exif\0", start + 4):
                exif = data[start + 10 : position]
    return Header("jpeg", *check_tables(tuple(segments)), exif, tuple(metadata), start + 2)


def jpeg_without_metadata(data: bytes) -> bytes:
    """The same picture, with only those segments before its pixels that decoding needs."""
    view, parts = memoryview(data), []
    kept_from, position = 0, 2
    while (found := _NEXT_MARKER.search(data, position)) and (marker := found[0][1]) in _WITH_SEGMENT and marker != SOS:
        start = found.start()
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        opening, least = _COLOUR_SEGMENTS.get(marker, (b"", 0))
        tells_colours = opening and data.startswith(opening, start + 4) and position - start - 4 >= least
        if marker not in _FOR_DECODING and not tells_colours:
            parts.append(view[kept_from:start])
            kept_from = position
    return b"".join([*parts, view[kept_from:]]) if parts else data


def up_to_pixels(data: bytes) -> tuple[list[tuple[int, bytes]], int]:
    """The markers and bodies that decoding a sound JPEG's first scan needs, and where that scan's pixels start."""
    segments, position, marker = [], 2, 0
    while marker != SOS and (found := _NEXT_MARKER.search(data, position)):
        marker, position = found[0][1], found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        if marker in _FOR_DECODING:
            segments.append((marker, data[found.end() + 2 : position]))
    return segments, position


def _end_of_scan(data: bytes, position: int, has_restarts: bool) -> int:
    """Where the first marker after the compressed pixels stands. NumPy finds it twice as fast as re."""
    everything = np.frombuffer(data, np.uint8)
    restarts = 0
    for start in range(position, len(data) - 1, _SCAN_WINDOW):
        window = everything[start : start + _SCAN_WINDOW + 1]
        is_marker = window[:-1] == 0xFF
        # In one pass, and in place: a 0xFF that a zero follows is data.
        np.minimum(flags := is_marker.view(np.uint8), window[1:], out=flags)
        place = -1
        while place + 1 < len(is_marker) and is_marker[place := place + 1 + int(is_marker[place + 1 :].argmax())]:
            marker = data[start + place + 1]
            if marker == 0xFF:
                continue
            if not _RST0 <= marker <= _RST7:
                return start + place
            if not has_restarts or marker != _RST0 + restarts % 8:
                raise DamagedImage(f"its pixel data is damaged near byte {start + place:,}")
            restarts += 1
    raise DamagedImage(_CUT_SHORT)
