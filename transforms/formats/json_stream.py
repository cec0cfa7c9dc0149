"""Reads the lists of a JSON file an entry at a time."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

import ijson

from transforms.formats.format import AnnotationFile, UnreadableFile

_NOT_FINITE = re.compile(r"((?:^|[:,\[])\s*)(?:NaN|-?Infinity)(?=\s*[,\]}])")


def items(file: AnnotationFile, key: str) -> Iterator[dict[str, Any]]:
    for item in _streamed(file, lambda stream: ijson.items(stream, f"{key}.item")):
        if not isinstance(item, dict):
            raise UnreadableFile(f'has an entry in "{key}" that is no object')
        yield item


def has_list(file: AnnotationFile, key: str) -> bool:
    return any((prefix, event) == (key, "start_array") for prefix, event, _ in _streamed(file, ijson.parse))


def _streamed(file: AnnotationFile, parser: Any) -> Iterator[Any]:
    with file.open_text() as text:
        try:
            yield from parser(ijson.from_iter(_chunks(text)))
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            detail = " near ".join(line.strip().rstrip(".") for line in cause.splitlines()[:2] if line.strip())
            raise UnreadableFile(f"is not valid JSON ({detail})") from None


def _chunks(text: TextIO) -> Iterator[bytes]:
    """Python's json module writes NaN, which is no JSON. As null, it costs one image and not the whole file."""
    held = ""
    while more := text.read(1 << 16):
        chunk, comma, held = (held + more).rpartition(",")
        if comma:
            yield _without_nan(chunk + comma)
    yield _without_nan(held)


def _without_nan(chunk: str) -> bytes:
    return (_NOT_FINITE.sub(r"\1null", chunk) if "NaN" in chunk or "Infinity" in chunk else chunk).encode()
