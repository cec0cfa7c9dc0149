"""Reads an XML file of any size an element at a time."""

import itertools
from collections.abc import Iterator

from lxml import etree

from transforms.formats import xml_text
from transforms.formats.format import AnnotationFile, UnreadableFile

# The parser builds all the elements of a block at once.
_BYTES_A_FEED = 1 << 15


def elements(file: AnnotationFile, tags: tuple[str, ...]) -> Iterator[etree._Element]:
    """Yields each element with one of these tags, and empties it before the next. Raises `UnreadableFile`."""
    blocks = (text.encode() for text in file.text_blocks()) if file.settings.encoding else file.blocks()
    source = _Source(blocks)
    encoding = "utf-8" if file.settings.encoding else None
    try:
        for _, element in etree.iterparse(source, tag=tags, encoding=encoding, **xml_text.SAFE_SETTINGS):
            yield element
            if next(element.iterancestors(*tags), None) is None:
                _forget(element)
    except etree.XMLSyntaxError as error:
        for _ in blocks:  # A damaged archive or a wrong --encoding may show only further on, and is the real cause.
            pass
        raise xml_text.explain(error) from None


def _forget(element: etree._Element) -> None:
    """Frees an element's content and the elements before it. The parser still needs the element itself."""
    element.clear()
    if (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]


class _Source:
    """Blocks as a file for the parser, without the white space that it refuses ahead of a declaration."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        if not (first := next(filter(None, map(bytes.lstrip, blocks)), b"")):
            raise UnreadableFile("is empty")
        self._feeds = (
            block[start : start + _BYTES_A_FEED]
            for block in itertools.chain([first], blocks)
            for start in range(0, len(block), _BYTES_A_FEED)
        )

    def read(self, _size: int = -1, /) -> bytes:
        return next(self._feeds, b"")
