"""Putting users' text and numbers into messages."""

import re
import unicodedata

# Control characters would act on a terminal, and lone surrogates (from file names that are not UTF-8)
# cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def canonical(text: str) -> str:
    """An accent is one code point on most systems and two on others, and must not make two labels."""
    return unicodedata.normalize("NFC", text.strip())


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{number:,} {noun}{ending}"
