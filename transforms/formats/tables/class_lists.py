"""Several classes in one cell: whether cells look like lists, and how one divides into names."""

import enum
import re
from collections import Counter
from collections.abc import Collection

from shardsmith.text import canonical
from transforms.formats.tables.columns import is_number

_SEPARATOR = re.compile(r"[,;|]")
# As pandas and JSON write a list or a set.
_BRACKETS = ("[]", "{}")
# An item of such a list: in quotes, which may hold a separator, or bare.
_ITEM = re.compile(r"""'([^']*)'(?=\s|,|$)|"([^"]*)"(?=\s|,|$)|([^,;|\s][^,;|]*)""")
_MOST_WORDS_IN_A_NAME, _MOST_WORDS_COMPARED = 8, 30


class ListForm(enum.Enum):
    """How the cells of a source's tables list their classes."""

    # Between commas or the like, so a name may have spaces.
    PUNCTUATED = enum.auto()
    SPACED = enum.auto()
    # A 1, or a 0 or -1, for each class in turn.
    FLAGS = enum.auto()


def flags_in(cell: str) -> list[bool] | None:
    """A cell such as `[1, 0, 1]` as a flag for each class. None for any other cell."""
    values = [value.removesuffix(".0").removesuffix(".") for value in names_in(cell, by_spaces=True)]
    return [value == "1" for value in values] if len(values) > 1 and set(values) <= {"1", "0", "-1"} else None


def is_punctuated(cell: str) -> bool:
    """Whether a cell is a list by its separators or its brackets."""
    return _is_bracketed(cell) or bool(_SEPARATOR.search(cell))


def names_in(cell: str, by_spaces: bool, known: Collection[str] = ()) -> list[str]:
    """The classes that a cell lists. A known class stays whole, whatever is in its name."""
    if (cell := canonical(cell)) in known:
        return [cell]
    if _is_bracketed(cell):
        inner = cell[1:-1]
        is_array = "," not in inner and all(map(is_number, inner.split()))  # NumPy writes no commas.
        names = inner.split() if is_array else map("".join, _ITEM.findall(inner))
    elif _SEPARATOR.search(cell):
        names = _SEPARATOR.split(cell)
    else:
        names = _phrases(cell.split(), known) if by_spaces else [cell]
    return [name for name in map(canonical, names) if name]


def spaced_list_among(cells: Collection[str]) -> str:
    """One of a column's distinct cells if most of those with spaces look like lists, as their words recur. Else ""."""
    words = {cell: frozenset(cell.split()) for cell in cells}
    uses, sets = Counter(word for own in words.values() for word in own), set(words.values())
    phrases = [cell for cell, own in words.items() if len(own) > 1]
    lists = [
        cell
        for cell in phrases
        if all(uses[word] > 1 for word in words[cell])
        or (2 < len(words[cell]) <= _MOST_WORDS_COMPARED and any(words[cell] - {word} in sets for word in words[cell]))
    ]
    return min(lists) if lists and 2 * len(lists) >= len(phrases) else ""


def _is_bracketed(cell: str) -> bool:
    return cell[:1] + cell[-1:] in _BRACKETS


def _phrases(words: list[str], known: Collection[str]) -> list[str]:
    """The words, with those joined that make up a known class."""
    phrases, start = [], 0
    while start < len(words):
        ends = range(min(len(words), start + _MOST_WORDS_IN_A_NAME), start + 1, -1) if known else ()
        end = next((end for end in ends if " ".join(words[start:end]) in known), start + 1)
        phrases.append(" ".join(words[start:end]))
        start = end
    return phrases
