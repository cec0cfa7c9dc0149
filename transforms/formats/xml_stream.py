"""Reads an XML file of any size an element at a time."""

import io
from collections.abc import Iterator

from lxml import etree

from transforms.formats import xml_text
from transforms.formats.format import AnnotationFile, UnreadableFile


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
        self._block, self._later = io.BytesIO(first), blocks

    def read(self, size: int = -1, /) -> bytes:
        # Beyond line 65,535, an element's line depends on where a read ends, so that must not depend on the blocks.
        data = self._block.read(size)
        while len(data) < size and (block := next(self._later, None)) is not None:
            self._block = io.BytesIO(block)
            data += self._block.read(size - len(data))
        return data
