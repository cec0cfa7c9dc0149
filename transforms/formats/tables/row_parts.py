"""A table of rows in parts: where they can be cut, and on which line each starts."""

import itertools
import pickle
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from transforms.formats.byte_ranges import Block, Indivisible, RangedText
from transforms.formats.format import AnnotationFile, Divider, Lines
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

_LINE_END = rb"\n|\r(?!\n)"
_ANNOTATIONS_A_LIST = 5_000


class RowSyntax(NamedTuple):
    """Where the rows of a table start and end."""

    # The rows start after this line.
    header_line: int = 0
    # For CSV, in which a quoted cell may hold line breaks. Empty where each line is a row.
    delimiter: str = ""


class RowReader(NamedTuple):
    """The three steps of reading rows. A small file is one part."""

    # Gives the syntax, or None for a file that is not made of lines, and the details that the other two take.
    prepare: Callable[[AnnotationFile, Ledger], tuple[RowSyntax | None, Any]]
    # Yields the annotations of `file.lines`, or else of the file, and returns what only all parts together can judge.
    read_part: Callable[[AnnotationFile, Any], Generator[Annotation, None, Any]]
    # Takes what each part returned, in order, and gives the remaining annotations.
    conclude: Callable[[AnnotationFile, Any, Sequence[Any], Ledger], Iterable[Annotation]] = lambda *_: ()

    def read(self, file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
        _, details = self.prepare(file, ledger)
        left = yield from self.read_part(file, details)
        yield from self.conclude(file, details, [left], ledger)

    @property
    def divider(self) -> Divider:
        return Divider(_LINE_END, partial(_begin, self), _scan, _plan, partial(_parse, self), partial(_join, self))


_Context = tuple[RowSyntax, Any]


class _Rows(NamedTuple):
    """The rows of a block, for one of the two states that it may start in."""

    # How many bytes and lines lie before the first row that starts in it. None where no row does.
    first: tuple[int, int] | None
    ends_in_quotes: bool


class _Scan(NamedTuple):
    lines: int
    # For a start between rows, and for one inside a quoted cell.
    rows: tuple[_Rows, _Rows]


class _Range(NamedTuple):
    start: int
    end: int
    lines_before: int


class _Share(NamedTuple):
    """What a part gives its own partition, or the first."""

    # Pickled lists, which take a fifth of the memory.
    annotations: list[bytes]
    left: Any
    is_empty: bool


def _begin(
    reader: RowReader, file: AnnotationFile, text: RangedText, offset: int, ledger: Ledger
) -> tuple[int, _Context]:
    syntax, details = reader.prepare(file, ledger)
    if syntax is None:
        raise Indivisible
    for _ in range(syntax.header_line):
        offset = text.after(_LINE_END, offset + 1)
    return offset, (syntax, details)


def _scan(context: _Context, data: bytes) -> _Scan:
    delimiter = context[0].delimiter
    if delimiter and b"\0" in data:  # pandas ends a cell there, and the lines in its rest are not counted.
        raise Indivisible
    if not delimiter or b'"' not in data:
        return _Scan(_count_lines(data), (_Rows((0, 0), False), _Rows(None, True)))
    rest_of_row, rows = _patterns(delimiter)
    inside = _Rows(None, True)
    if rest := rest_of_row.match(data):
        inside = _Rows((rest.end(), _count_lines(rest[0])), not rows.fullmatch(data, rest.end()))
    return _Scan(_count_lines(data), (_Rows((0, 0), not rows.fullmatch(data)), inside))


def _patterns(delimiter: str) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """The patterns of the rest of a row from inside quotes, and of whole rows.

    A quote opens a cell only at its start, so counting quotes would be misled by `5" nail`.
    """
    parting = re.escape(delimiter)
    closing, bare = r'[^"]*+(?:""[^"]*+)*+"', rf"[^{parting}\r\n]*+"
    cell = rf' *+(?:"{closing}|(?!")){bare}'
    rest_of_row = rf"{closing}{bare}(?:{parting}{cell})*+(?:\r\n|\r|\n|\Z)"
    return re.compile(rest_of_row.encode()), re.compile(rf"{cell}(?:[{parting}\r\n]{cell})*+".encode())


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def _plan(
    file: AnnotationFile, context: _Context, text: RangedText, blocks: list[Block]
) -> tuple[_Context, list[_Range]]:
    cuts, lines, in_quotes = [], context[0].header_line, False
    for block in blocks:
        first, in_quotes = block.seen.rows[in_quotes]
        if first:
            cuts.append((block.start + first[0], lines + first[1]))
        lines += block.seen.lines
    if in_quotes or not cuts:
        raise Indivisible
    ends = [*(start for start, _ in cuts[1:]), text.size]
    return context, [_Range(start, end, before) for (start, before), end in zip(cuts, ends, strict=True) if end > start]


def _parse(
    reader: RowReader,
    file: AnnotationFile,
    context: _Context,
    text: RangedText,
    own: _Range,
    number: int,
    count: int,
    ledger: Ledger,
) -> dict[int, _Share]:
    # A cut inside quotes could not pass: the part before it would end in an open cell, which its parser refuses.
    file, left = file._replace(lines=Lines(text.read(own.start, own.end), own.lines_before)), None

    def read() -> Iterator[Annotation]:
        nonlocal left
        left = yield from reader.read_part(file, context[1])

    annotations = read()
    lists = list(map(pickle.dumps, iter(lambda: list(itertools.islice(annotations, _ANNOTATIONS_A_LIST)), [])))
    return {0: _Share([], left, not lists), number: _Share(lists, left, not lists)}


def _join(
    reader: RowReader, file: AnnotationFile, context: _Context, partition: int, shares: Sequence[_Share], ledger: Ledger
) -> Iterator[Annotation]:
    yield from itertools.chain.from_iterable(map(pickle.loads, shares[0].annotations))
    if partition == 0:
        yield from (last := list(reader.conclude(file, context[1], [share.left for share in shares], ledger)))
        if not last and all(share.is_empty for share in shares):
            ledger.findings.append(Finding(Code.EMPTY_TABLE, file.path, "annotates no image"))
