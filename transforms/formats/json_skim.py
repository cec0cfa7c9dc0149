"""Reads one list of a large JSON file for a first look, and only counts the brackets of the rest."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from transforms.formats import json_sections, json_stream, large_tables
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.json_sections import INSIDE_A_SECTION, Point


def items(file: AnnotationFile, key: str) -> Iterator[dict[str, Any]]:
    """As `json_stream.items`, but it may miss a fault outside the list of a large file."""
    count = 0
    if large_tables.is_large(file.ref):
        try:
            for count, item in enumerate(json_stream.items_in(_only_list(file, key), key), 1):  # noqa: B007
                yield item
        except UnreadableFile:
            pass  # The stream says what is wrong.
        else:
            if count:
                return
    yield from itertools.islice(json_stream.items(file, key), count, None)


def _only_list(file: AnnotationFile, key: str) -> Iterator[bytes]:
    """The text of an object that has only the file's lists under `key`. Raises `UnreadableFile`."""
    # A chunk ends after a comma, so a key and its bracket are in one.
    titles = re.compile(rb'[{,]\s*("%b"\s*:\s*)\[' % re.escape(key.encode()))
    point, is_inside = Point(0, False, 0), False
    yield b'{"":0'
    for chunk in json_stream.chunks(file):
        quotes, steps = json_stream.nesting(chunk)
        depths, start = point.depth + np.cumsum(steps * (quotes == point.in_string)), 0
        if depths.min() < INSIDE_A_SECTION:
            openings = {found.end() - 2: found.start(1) - 1 for found in titles.finditer(b"," + chunk)}
            for offset, _ in json_sections.section_brackets(chunk, point):
                if is_inside:
                    yield chunk[start : offset + 1]
                if is_inside := offset in openings:
                    yield b","
                    start = openings[offset]
        if is_inside:
            yield chunk[start:]
        point = Point(0, point.in_string != quotes[-1], int(depths[-1]))
    if point.depth or point.in_string:
        raise UnreadableFile("is cut short")
    yield b"}"
