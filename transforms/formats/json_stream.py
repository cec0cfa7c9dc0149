"""Reads the lists of a JSON file an entry at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import ijson
import numpy as np
from numpy.typing import NDArray

from transforms.formats.format import AnnotationFile, UnreadableFile

# The parser keeps the path of each open level, so its memory grows with the square of the depth.
DEEPEST = 200
_NO_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')
STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_NOT_FINITE = re.compile(rb"((?:^|[:,\[])\s*)(?:NaN|-?Infinity)(?=\s*[,\]}])")
# Python refuses an integer of more than 4,300 digits, and the parser then crashes the process.
_TOO_MANY_DIGITS, _DIGITS_AS_ZERO = b"0" * 4301, bytes.maketrans(b"123456789", b"0" * 9)
_HUGE_INTEGER = re.compile(rb"(?:^|[:\[,])\s*-?\d{4301}")
_HUGE_NUMBER = "has a number with thousands of digits. Remove it"


def items(file: AnnotationFile, key: str) -> Iterator[dict[str, Any]]:
    """Yields the objects of the top-level list under `key`. Raises `UnreadableFile`."""
    return items_in(chunks(file), key)


def items_in(text: Iterable[bytes], key: str) -> Iterator[dict[str, Any]]:
    """As `items`, for chunks of which none ends inside an escape."""
    for item in _parsed(lambda stream: ijson.items(stream, f"{key}.item"), text):
        if not isinstance(item, dict):
            raise UnreadableFile(f'has an entry in "{key}" that is no object')
        yield item


def entries(file: AnnotationFile) -> Iterator[dict[str, Any]]:
    """The objects of a file that is a list, or the one object that it is. Raises `UnreadableFile`."""
    with file.open_text() as text:
        prefix = "item" if text.read(4096).lstrip().startswith("[") else ""
    for entry in _parsed(lambda stream: ijson.items(stream, prefix), chunks(file)):
        if not isinstance(entry, dict):
            raise UnreadableFile("has an entry that is no object")
        yield entry


def has_list(file: AnnotationFile, key: str) -> bool:
    return any((prefix, event) == (key, "start_array") for prefix, event, _ in _parsed(ijson.parse, chunks(file)))


def parse(data: bytes) -> Any:
    """A piece of a file, read as the stream reads it. Raises `UnreadableFile`."""
    (value,) = _parsed(lambda stream: ijson.items(stream, ""), [data])
    return value


def nesting(data: bytes) -> tuple[NDArray[np.bool_], NDArray[np.int8]]:
    """For a start, and each bracket or quote after it: whether an odd number of quotes came, and its step in depth."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Two quotes in a row change nothing, and are most of what is left.
    marks = np.frombuffer(b" " + data.translate(None, _NO_STRUCTURE).replace(b'""', b""), np.uint8)
    return np.bitwise_xor.accumulate(marks == ord('"')), STEPS[marks]


def without_nan(data: bytes) -> bytes:
    """The text with NaN and Infinity turned to null.

    Python's json module writes them, though they are no JSON. As null, one costs an image and not the whole file.
    """
    # One byte is looked for much faster than a word.
    has_any = (b"N" in data and b"NaN" in data) or (b"I" in data and b"Infinity" in data)
    return _NOT_FINITE.sub(rb"\1null", data) if has_any else data


def chunks(file: AnnotationFile) -> Iterator[bytes]:
    """The text as UTF-8 without NaN. Each chunk ends after a comma, and so not inside a word or an escape."""
    held: list[str] = []
    with file.open_text() as text:
        while more := text.read(1 << 16):
            chunk, comma, rest = more.rpartition(",")
            if comma:
                yield without_nan("".join((*held, chunk, comma)).encode())
                held.clear()
            held.append(rest)
    yield without_nan("".join(held).encode())


def _parsed(parser: Any, text: Iterable[bytes]) -> Iterator[Any]:
    try:
        yield from parser(ijson.from_iter(_within_limits(text)))
    except ArithmeticError:
        raise UnreadableFile(_HUGE_NUMBER) from None
    except UnicodeError:
        raise UnreadableFile("has an escape, such as \\udc00, that is half of a character. Remove it") from None
    except ijson.JSONError as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        detail = " near ".join(line.strip().rstrip(".") for line in cause.splitlines()[:2] if line.strip())
        raise UnreadableFile(f"is not valid JSON ({detail})") from None


def _within_limits(text: Iterable[bytes]) -> Iterator[bytes]:
    """Passes the chunks on, and raises `UnreadableFile` if they nest too deeply or have a number without end."""
    depth, in_string = 0, False
    for chunk in text:
        quotes, steps = nesting(chunk)
        depths = depth + np.cumsum(steps * (quotes == in_string))
        if depths.max() > DEEPEST:
            raise UnreadableFile(f"is nested more than {DEEPEST} levels deep. Remove the value that is")
        if _TOO_MANY_DIGITS in chunk.translate(_DIGITS_AS_ZERO) and _HUGE_INTEGER.search(chunk):
            raise UnreadableFile(_HUGE_NUMBER)
        depth, in_string = int(depths[-1]), in_string != quotes[-1]
        yield chunk
