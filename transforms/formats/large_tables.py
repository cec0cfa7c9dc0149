"""Reads one large table with many workers, in five rounds. Each is a method here, and a shuffle lies between them.

1. `begin`: one worker reads what all must know, such as the header.
2. `scan`: each sums a block up, for every state that the block could start in, such as inside quotes.
3. `plan`: one follows the state from block to block, so it knows where parts can be cut, and guesses nothing.
4. `parse`: each parses a part, and divides what it finds among partitions.
5. `join`: each makes the annotations of a partition.

A round that meets a fault only says so. No partition then gives anything but the first, which reads the file whole.
So a damaged file gets the same findings as if it were small.
"""

import codecs
import contextlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shardsmith import storage
from transforms.formats.byte_ranges import Block, Indivisible, RangedText
from transforms.formats.format import AnnotationFile, Divider, UnreadableFile
from transforms.listing.encodings import UTF_8, encoding_of
from transforms.model.entries import Annotation
from transforms.model.ledger import Ledger

# A smaller file is parsed in about the time that the rounds take to start.
_FEWEST_BYTES = 2 << 20
_BYTES_A_PART = 4 << 20
# Each part may send a piece to each partition, so parts grow with the root of the size, to keep pieces this large.
_BYTES_A_PIECE = 16 << 10
_CHARACTERS_AT_ONCE = 1 << 20

_FAULTS = (Indivisible, UnreadableFile, UnicodeError, storage.DamagedFile)


class Start(NamedTuple):
    """What every round needs of a table."""

    text: RangedText
    # Where its first block starts, and how long each is meant to be.
    offset: int
    step: int
    # From `Divider.begin`.
    context: Any
    ledger: Ledger


class Part(NamedTuple):
    """One worker's share of the parsing."""

    start: Start
    number: int
    total: int
    # From `Divider.plan`.
    task: Any


class Parsed(NamedTuple):
    """What one part gives one partition."""

    part: int
    context: Any
    content: Any
    ledger: Ledger


@dataclass(frozen=True)
class LargeTable:
    """The rounds for one file. None stands for a fault, in what each takes and gives."""

    file: AnnotationFile
    divider: Divider

    def begin(self) -> list[Start | None]:
        """One value for each block."""
        with contextlib.suppress(*_FAULTS):
            text, ledger = _ranged_text(self.file), Ledger()
            offset = len(codecs.BOM_UTF8) * text.read(0, 3).startswith(codecs.BOM_UTF8)
            offset, context = self.divider.begin(self.file, text, offset, ledger)
            step = max(_BYTES_A_PART, math.isqrt(text.size * _BYTES_A_PIECE))
            return [Start(text, offset, step, context, ledger)] * max(1, math.ceil((text.size - offset) / step))
        return [None]

    def scan(self, start: Start | None, number: int) -> Block | None:
        if start:
            text, separator, meant = start.text, self.divider.separator, start.offset + number * start.step
            with contextlib.suppress(*_FAULTS):
                first, end = (
                    text.after(separator, meant) if number else meant,
                    text.after(separator, meant + start.step),
                )
                return Block(first, end, self.divider.scan(start.context, text.read(first, end)))
        return None

    def plan(self, start: Start | None, blocks: Sequence[Block | None]) -> list[Part | None]:
        if start and all(blocks):
            with contextlib.suppress(*_FAULTS):
                filled = [block for block in blocks if block and block.end > block.start]
                context, tasks = self.divider.plan(self.file, start.context, start.text, filled)
                start = start._replace(context=context)
                return [Part(start, number, len(tasks), task) for number, task in enumerate(tasks)] or [None]
        return [None]

    def parse(self, part: Part | None) -> dict[int, Parsed | None]:
        """What each partition is to get. A fault is told to all."""
        if part is None:
            return {0: None}
        text, context, ledger = part.start.text, part.start.context, Ledger()
        if part.number == 0:
            ledger.merge(part.start.ledger)
        try:
            contents = self.divider.parse(self.file, context, text, part.task, part.number, part.total, ledger)
        except _FAULTS:
            return dict.fromkeys(range(part.total))
        pieces: dict[int, Parsed | None] = {
            partition: Parsed(part.number, None, content, Ledger()) for partition, content in contents.items()
        }
        # There are as many partitions as parts, so each gets one copy of the context.
        pieces[part.number] = Parsed(part.number, context, contents[part.number], ledger)
        return pieces

    def join(self, partition: int, pieces: Sequence[Parsed], ledger: Ledger) -> Iterable[Annotation]:
        """The annotations of a partition that was told of no fault."""
        own = next(piece for piece in pieces if piece.part == partition)
        ledger.merge(own.ledger)
        contents = [piece.content for piece in sorted(pieces, key=lambda piece: piece.part)]
        return self.divider.join(self.file, own.context, partition, contents, ledger)


def is_large(file: storage.FileRef) -> bool:
    return (file.version or storage.file_version(file.location)).size >= _FEWEST_BYTES


def _ranged_text(file: AnnotationFile) -> RangedText:
    """The file itself, or else a copy in UTF-8: of one that is compressed, has a checksum or has another encoding."""
    extent = storage.range_of(file.ref)
    if extent and extent.checksum is None and encoding_of(file.blocks(), file.settings.text_encoding) == UTF_8:
        return RangedText(file.location, extent)
    assert file.new_scratch_file
    with file.open_text() as text, storage.replacing(location := file.new_scratch_file()) as copy:
        copy.write(codecs.BOM_UTF8)
        for block in iter(lambda: text.read(_CHARACTERS_AT_ONCE), ""):
            copy.write(block.encode())
    version = storage.file_version(location)
    return RangedText(location, storage.Extent(location, version, 0, version.size))
