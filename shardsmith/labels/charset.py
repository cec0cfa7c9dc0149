"""Charsets: lines of `id<TAB>character`, as FSNS has them, or one character a line."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.labels.label_map import LabelClass, read_small_text

_NULL = "<nul>"
_NULL_TOKENS = (_NULL, "<null>", "<blk>", "<blank>")
_NUMBERED = re.compile(r"(\d{1,9})\t(.+)")


def null_id(ids: Iterable[int]) -> int:
    """The id of the null, or CTC's blank. Ids are dense from 0, and this is the one that no character has."""
    taken = set(ids)
    return next(number for number in itertools.count() if number not in taken)


def format_charset(characters: Iterable[LabelClass]) -> str:
    entries = list(characters)
    entries.append(LabelClass(null_id(entry.id for entry in entries), _NULL))
    return "".join(f"{entry.id}\t{entry.name}\n" for entry in sorted(entries, key=lambda entry: entry.id))


def read_charset(path: storage.StrPath) -> tuple[LabelClass, ...]:
    """Reads a charset, less its null. Characters may share an id, and a token such as <UNK> keeps its own."""
    # Not splitlines, which also breaks at characters that a charset may list.
    lines = [(n, line) for n, line in enumerate(re.split(r"\r\n?|\n", read_small_text(path, "charset")), 1) if line]
    is_numbered = any(_NUMBERED.fullmatch(line) for _, line in lines)
    lines = [(number, line) for number, line in lines if line.strip() or not is_numbered]
    characters: dict[str, LabelClass] = {}
    nulls = set()
    for position, (line, text) in enumerate(lines):
        if is_numbered and not (match := _NUMBERED.fullmatch(text)):
            raise _faulty(path, f"line {line}: {text[:40]!r} is not an id, a tab and a character")
        number, name = (int(match[1]), match[2]) if is_numbered and match else (position, text)
        name = " " if name == "<space>" else unicodedata.normalize("NFC", name.strip() or name[0])
        if name.lower() in _NULL_TOKENS:
            nulls.add(number)
        elif len(name) > 1 and not re.fullmatch(r"<.+>|\[.+\]", name):
            raise _faulty(path, f"line {line}: {name[:40]!r} is more than one character")
        elif characters.setdefault(name, LabelClass(number, name)).id != number:
            raise _faulty(path, f"line {line}: {name!r} already has the id {characters[name].id}")
    ids = {entry.id for entry in characters.values()}
    if not ids:
        raise _faulty(path, "no character is listed")
    if len(nulls) > 1 or nulls & ids:
        raise _faulty(path, f"{_NULL} needs one id of its own")
    if gaps := set(range(len(ids | nulls))) - ids - nulls:
        raise _faulty(path, f"no character has the id {min(gaps)}")
    return tuple(sorted(characters.values(), key=lambda entry: entry.id))


def _faulty(path: storage.StrPath, cause: str) -> UsageError:
    return UsageError(f"{path}: {cause}. Write a line id<TAB>character for each, with ids from 0 and no gap.")
