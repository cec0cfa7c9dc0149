"""Prints messages, and counts the rows that they take. Users' text is never read as markup or as control codes."""

import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from shardsmith.text import printable

# All of a command's messages fit a terminal of this size.
ROWS, COLUMNS = 40, 80

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


class Line(NamedTuple):
    """A line of a message, which a terminal may wrap into several rows."""

    text: str = ""
    style: str = ""
    # It is to be copied, so no line break may enter it.
    is_whole: bool = False


class _Screen:
    """The rows that the running command has printed."""

    rows_used = 0


def start_screen() -> None:
    _Screen.rows_used = 0


def rows_left() -> int:
    return ROWS - _Screen.rows_used


def say(text: str = "", style: str = "") -> None:
    """Prints a line on standard error. It is left to the terminal to wrap, so that a path in it can be copied."""
    show([Line(text, style, is_whole=True)])


def show(lines: Iterable[Line]) -> None:
    for line in lines:
        _Screen.rows_used += rows_of([line])
        console.print(Text("\n".join(_wrapped(line, console.width)), line.style), soft_wrap=True)


def show_error(message: str) -> None:
    for text in message.split("\n"):
        say(text, "red")


def rows_of(lines: Iterable[Line]) -> int:
    """The rows that these lines take at `COLUMNS` columns."""
    return sum(len(chop_cells(piece, COLUMNS)) or 1 for line in lines for piece in _wrapped(line, COLUMNS))


def _wrapped(line: Line, width: int) -> list[str]:
    """A line broken between its words for a terminal. In a log it stays whole, so that it can be searched for."""
    text = printable(line.text)
    if line.is_whole or len(text) <= width or not console.is_terminal:
        return [text]
    indent = " " * (len(text) - len(text.lstrip()))
    return textwrap.wrap(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def clipped(text: str, rows: int) -> str:
    """The text within so many rows. Its middle gives way, as a message starts with its file and ends with its cure."""
    text = printable(text)
    kept = rows * COLUMNS // 2
    if len(text) <= 2 * kept and rows_of([Line(text)]) <= rows:
        return text
    kept = min(kept, len(text) // 2)
    while rows_of([Line(short := _ends(text, kept))]) > rows:
        kept -= 1
    return short


def _ends(text: str, length: int) -> str:
    """The start and the end of a text, without the parts of short words that the cuts would leave."""
    start, end = re.sub(r"(?<=\S) \S{0,20}$", "", text[:length]), re.sub(r"^\S{0,20} (?=\S)", "", text[-length:])
    return f"{start} ... {end}"


def in_columns(rows: Sequence[Sequence[str]], *, numbers: bool) -> list[str]:
    """The lines of a table. Its cells are never wrapped or cut, so that a value can be copied and searched for."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(padding + cell if numbers and column else cell + padding)
        lines.append("   ".join(padded).rstrip())
    return lines


def nearby(path: str) -> str:
    """The path from the current folder, if it lies below that."""
    return path.removeprefix(os.getcwd().rstrip("/") + "/")
