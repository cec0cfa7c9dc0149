"""Cuts the lists at the top of a JSON object between their entries, with no parse of all that lies before.

The spans and the text between the lists make up the file, so it is valid if each of them is.
"""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from transforms.formats import json_stream
from transforms.formats.byte_ranges import Block, Indivisible, RangedText

# No escape and no character goes on after it.
SEPARATOR = b","

_IS_MARK = bytes(byte in b'[]{}",' for byte in range(256))
INSIDE_A_SECTION = 2
_FIRST_LOOK = 1 << 12
_MOST_SECTIONS, _MOST_BYTES_BETWEEN = 1_000, 1 << 26


class Depths(NamedTuple):
    """The depth of nesting in a block, against that at its start."""

    last: int
    least: int
    most: int


class Scan(NamedTuple):
    """What a block does to the state."""

    has_odd_quotes: bool
    # For a start outside a string, and for one inside.
    depths: tuple[Depths, ...]


class Point(NamedTuple):
    """An offset with the state there."""

    offset: int
    in_string: bool
    depth: int


class Span(NamedTuple):
    """The entries of a section that follow the first comma after one point, up to that after another."""

    key: str
    # The section's own two: [] or {}.
    brackets: bytes
    # The offsets of those.
    opening: int
    closing: int
    # None for the section's ends.
    start: Point | None = None
    end: Point | None = None

    def read(self, text: RangedText) -> bytes:
        """The entries, as a list or an object of their own. Raises `Indivisible`."""
        first = self._comma_after(self.start, text) if self.start else self.opening
        last = self._comma_after(self.end, text) if self.end else self.closing
        entries = text.read(first + 1, last)
        if first < last and (first, last) != (self.opening, self.closing) and (not entries or entries.isspace()):
            raise Indivisible  # A comma too many.
        if not entries.isascii():
            entries.decode()  # A parser need not look at the text that it skips.
        return b"".join((self.brackets[:1], entries, self.brackets[1:]))

    def _comma_after(self, point: Point, text: RangedText) -> int:
        """The offset of the next comma between two entries, or else of the closing bracket."""
        length = _FIRST_LOOK
        while True:
            offsets, marks, depths = _structure(text.read(point.offset, point.offset + length), point)
            if len(found := offsets[(marks == ord(",")) & (depths == INSIDE_A_SECTION)]):
                return min(int(found[0]), self.closing)
            if point.offset + length >= self.closing:
                return self.closing
            length *= 8


def scan(data: bytes) -> Scan:
    quotes, steps = json_stream.nesting(data)
    by_start = (np.cumsum(steps * (quotes == in_string)) for in_string in (0, 1))
    depths = (Depths(int(own[-1]), int(own.min()), int(own.max())) for own in by_start)
    return Scan(bool(quotes[-1]), tuple(depths))


def spans(text: RangedText, blocks: Sequence[Block]) -> list[Span]:
    """The spans of all lists and objects at the top, in order, each of about a block. Raises `Indivisible`."""
    points, brackets = _follow(text, blocks)
    sections = list(zip(brackets[::2], brackets[1::2], strict=True))
    found: list[Span] = []
    for key, ((opening, first), (closing, last)) in zip(_keys(text, blocks, sections), sections, strict=True):
        if (pair := bytes((first, last))) not in (b"[]", b"{}"):
            raise Indivisible
        cuts = [None, *(point for point in points if opening < point.offset < closing), None]
        found += (Span(key, pair, opening, closing, start, end) for start, end in itertools.pairwise(cuts))
    return found


def _follow(text: RangedText, blocks: Sequence[Block]) -> tuple[list[Point], list[tuple[int, int]]]:
    """The start of each block, and the `section_brackets` of all."""
    points: list[Point] = []
    brackets: list[tuple[int, int]] = []
    in_string, depth = False, 0
    for block in blocks:
        points.append(point := Point(block.start, in_string, depth))
        change = block.seen.depths[in_string]
        if depth + change.least < INSIDE_A_SECTION:  # Only these few blocks are read again.
            brackets += section_brackets(text.read(block.start, block.end), point)
        if depth + change.most > json_stream.DEEPEST or len(brackets) > 2 * _MOST_SECTIONS:
            raise Indivisible
        in_string, depth = in_string != block.seen.has_odd_quotes, depth + change.last
    if in_string or depth or not brackets:
        raise Indivisible
    return points, brackets


def section_brackets(data: bytes, point: Point) -> Iterator[tuple[int, int]]:
    """The offset and the character of each bracket that opens or closes a section, in bytes that start at a point."""
    offsets, marks, depths = _structure(data, point)
    steps = json_stream.STEPS[marks]
    are_ends = (steps != 0) & (depths + (steps < 0) == INSIDE_A_SECTION)
    return zip(offsets[are_ends].tolist(), marks[are_ends].tolist(), strict=True)


def _keys(text: RangedText, blocks: Sequence[Block], sections: Sequence[tuple[tuple[int, int], ...]]) -> list[str]:
    """The key of each section, from a parse of the file with its sections emptied."""
    edges = [blocks[0].start, *(at for (first, _), (last, _) in sections for at in (first, last + 1)), blocks[-1].end]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    if sum(end - start for start, end in gaps) > _MOST_BYTES_BETWEEN:
        raise Indivisible
    outline = b"[]".join(text.read(*gap) for gap in gaps).decode()
    try:
        pairs = json.loads(outline, object_pairs_hook=tuple)
    except ValueError:
        raise Indivisible from None
    if not isinstance(pairs, tuple):
        raise Indivisible
    return [key for key, value in pairs if value == []]


def _structure(data: bytes, point: Point) -> tuple[NDArray[np.intp], NDArray[np.uint8], NDArray[np.intp]]:
    """The brackets and commas outside strings, of bytes that start at a point: where, which, and the depth after."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    offsets = np.flatnonzero(np.frombuffer(data.translate(_IS_MARK), np.bool_))
    marks = np.frombuffer(data, np.uint8)[offsets]
    are_quotes = marks == ord('"')
    are_outside = ~are_quotes & (np.bitwise_xor.accumulate(are_quotes) == point.in_string)
    marks = marks[are_outside]
    return offsets[are_outside] + point.offset, marks, point.depth + np.cumsum(json_stream.STEPS[marks])
