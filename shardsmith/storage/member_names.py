"""The paths of an archive's members, whatever wrote their names."""

import re

from shardsmith.errors import DataError
from shardsmith.text import printable

_FIRST_OF_THREE_BYTES = "\u0800"
_LEADS_OUTSIDE = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")


class NameDecoder:
    """Chooses one encoding for the names that do not state theirs. It must `see` them all before it decodes one.

    A short name in GBK or Shift JIS can be UTF-8 too, as 猫 is è, and only the other names tell.
    """

    def __init__(self, given: str, usual: str) -> None:
        self._given = "" if given.startswith("utf") else given
        self._usual = usual
        self._are_utf_8, self._is_plain = True, not self._given
        # A name that was read by a guess, as neither UTF-8 nor a given encoding fits it.
        self.guessed = ""

    def see(self, name: bytes) -> None:
        if (text := _decoded(name, "utf-8")) is None:
            self._are_utf_8 = False
        elif not self._is_plain:
            # Longer characters do not occur by chance, and nor does any in an encoding with a byte a character.
            other = _decoded(name, self._given)
            self._is_plain = other is None or len(other) == len(name) or max(text) >= _FIRST_OF_THREE_BYTES

    def decode(self, name: bytes) -> str:
        is_utf_8 = not self._given or (self._are_utf_8 and self._is_plain)
        for encoding in ("utf-8",) if is_utf_8 else (self._given, "utf-8"):
            if (text := _decoded(name, encoding)) is not None:
                return text
        text = name.decode(self._usual, "surrogateescape")
        self.guessed = self.guessed or text
        return text


def member_path(name: str, separator: str, archive: str) -> str:
    """The path below the archive, with single slashes. Raises `DataError` for a name that leads out of it."""
    path = name.replace(separator, "/")
    if not (path.startswith((".", "/")) or "/." in path or "//" in path or ":/" in path):
        return path
    if _LEADS_OUTSIDE.search(path):
        raise DataError(
            printable(
                f"{archive}: its member {name} would lie outside the archive's folder, so nothing is read. "
                "Pack it again from inside the dataset's folder."
            )
        )
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def _decoded(name: bytes, encoding: str) -> str | None:
    try:
        return name.decode(encoding)
    except UnicodeError:
        return None
