"""Reads the lists of a JSON file an entry at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import ijson
import numpy as np

from transforms.formats.format import AnnotationFile, UnreadableFile

# The parser keeps the path of each open level, so its memory grows with the square of the depth.
_DEEPEST = 200
_NO_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_NOT_FINITE = re.compile(r"((?:^|[:,\[])\s*)(?:NaN|-?Infinity)(?=\s*[,\]}])")


def items(file: AnnotationFile, key: str) -> Iterator[dict[str, Any]]:
    """Yields the objects of the top-level list under `key`. Raises `UnreadableFile`."""
    for item in _streamed(file, lambda stream: ijson.items(stream, f"{key}.item")):
        if not isinstance(item, dict):
            raise UnreadableFile(f'has an entry in "{key}" that is no object')
        yield item


def entries(file: AnnotationFile) -> Iterator[dict[str, Any]]:
    """The objects of a file that is a list, or the one object that it is. Raises `UnreadableFile`."""
    with file.open_text() as text:
        prefix = "item" if text.read(4096).lstrip().startswith("[") else ""
    for entry in _streamed(file, lambda stream: ijson.items(stream, prefix)):
        if not isinstance(entry, dict):
            raise UnreadableFile("has an entry that is no object")
        yield entry


def has_list(file: AnnotationFile, key: str) -> bool:
    return any((prefix, event) == (key, "start_array") for prefix, event, _ in _streamed(file, ijson.parse))


def _streamed(file: AnnotationFile, parser: Any) -> Iterator[Any]:
    with file.open_text() as text:
        try:
            yield from parser(ijson.from_iter(_not_too_deep(_chunks(text))))
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            detail = " near ".join(line.strip().rstrip(".") for line in cause.splitlines()[:2] if line.strip())
            raise UnreadableFile(f"is not valid JSON ({detail})") from None


def _chunks(text: TextIO) -> Iterator[bytes]:
    """The text in chunks, with NaN and Infinity turned to null.

    Python's json module writes them, though they are no JSON. As null, one costs an image and not the whole file.
    """
    held = ""
    while more := text.read(1 << 16):
        chunk, comma, rest = more.rpartition(",")
        if whole := held + chunk + comma:
            yield _without_nan(whole)
        held = rest
    yield _without_nan(held)


def _not_too_deep(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Passes the chunks on, and raises `UnreadableFile` if their brackets nest too deeply."""
    depth, quotes, open_escape = 0, 0, b""
    for chunk in chunks:
        plain = open_escape + chunk
        if b"\\" in plain:
            plain = plain.replace(b"\\\\", b"").replace(b'\\"', b"")
        open_escape = b"\\" if plain.endswith(b"\\") else b""
        # Two quotes in a row change nothing, and are most of what is left.
        if marks := plain.translate(None, _NO_STRUCTURE).replace(b'""', b""):
            codes = np.frombuffer(marks, np.uint8)
            in_string = (quotes + np.cumsum(codes == ord('"'))) & 1
            depths = depth + np.cumsum(_STEPS[codes] * (1 - in_string))
            if depths.max() > _DEEPEST:
                raise UnreadableFile(f"is nested more than {_DEEPEST} levels deep. Remove the value that is")
            depth, quotes = int(depths[-1]), int(in_string[-1])
        yield chunk


def _without_nan(chunk: str) -> bytes:
    return (_NOT_FINITE.sub(r"\1null", chunk) if "NaN" in chunk or "Infinity" in chunk else chunk).encode()
