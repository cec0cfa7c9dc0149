"""Putting users' text and numbers into messages."""

import re
import unicodedata
from collections.abc import Sequence

# Control characters would act on a terminal, and lone surrogates (from file names that are not UTF-8)
# cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

LONGEST_CLASS_NAME = 1_000


def printable(text: str) -> str:
    """The text with those characters escaped that would act on a terminal or cannot be encoded."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def canonical(text: str) -> str:
    """A name stripped and in NFC, as an accent is one code point or two, and must not make two labels."""
    return unicodedata.normalize("NFC", text.strip())


def letters_and_digits(name: str) -> str:
    """A name without its case, spaces and punctuation, which is the same for names that look alike."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 box" or "1,200 boxes"."""
    ending = "" if number == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{number:,} {noun}{ending}"


def byte_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} TB"


def class_text(name: str, longest: int = 80) -> str:
    """A class's name for showing on its own. A space, which a charset may have, is spelt out."""
    if not name.strip():
        return "(space)" if name == " " else ascii(name)
    return shortened(name, longest)


def shortened(text: str, longest: int) -> str:
    text = printable(text[: longest + 1])
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def first_few(texts: Sequence[str], most: int = 3) -> str:
    """The start of a list of users' names, for a message."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return printable(", ".join(texts[:most])) + rest
