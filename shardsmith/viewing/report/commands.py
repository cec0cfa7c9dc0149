"""The commands that the page shows, quoted for a POSIX shell."""

import os
import shlex
from collections.abc import Sequence

from shardsmith import storage
from shardsmith.text import printable

_LONGEST = 4_000


def quoted(word: str) -> str:
    """One word of a command. What cannot be printed is given by its bytes, as bash and zsh read them."""
    if printable(word) == word:
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape" if _is_from_file_name(word) else "backslashreplace")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and chr(b) not in "\\'!" else f"\\x{b:02x}" for b in data) + "'"


def arguments(paths: Sequence[storage.StrPath], **files: storage.StrPath | None) -> str:
    """The words that name a dataset. Paths stay as they were given, so a page that is passed on tells no more."""
    given = [os.fspath(path) for path in paths]
    words = [quoted(f"./{path}" if path.startswith("-") else path) for path in given]
    flags = [f"--{name.replace('_', '-')} {quoted(os.fspath(file))}" for name, file in files.items() if file]
    return " ".join([*(words if sum(map(len, words)) <= _LONGEST else ["FILE..."]), *flags])


def _is_from_file_name(word: str) -> bool:
    """Whether each lone surrogate in it stands for a byte that was not UTF-8."""
    return all("\udc80" <= character <= "\udcff" for character in word if "\ud800" <= character <= "\udfff")
