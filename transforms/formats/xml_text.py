"""Parsing XML with entities and the network switched off."""

import functools
import re
from typing import Any

from lxml import etree

from shardsmith import storage
from transforms.config.settings import FormatSettings
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.listing.listing import PEEK_BYTES, Listing
from transforms.model.findings import Code

# collect_ids=False would be faster, but as a side effect it makes libxml2 load external entities.
SAFE_SETTINGS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "remove_comments": True,
    "remove_pis": True,
}

_FIRST_TAG = re.compile(r"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)")
_TELLING_TAG = re.compile(r"bndbox>|<(?:[\w.-]+:)?(?:image|track)\s")


def telling_start(listing: Listing, path: str, settings: FormatSettings) -> str:
    """The start of a file, without comments, and long enough to tell its format behind a long comment or <meta>."""
    text, size = listing.peek(path), PEEK_BYTES
    is_all = len(text) < size // 5  # A character has 4 bytes at most.
    while True:
        start = _without_comments(text)
        if is_all or root_tag(start) == "annotation" or _TELLING_TAG.search(start):
            return start
        size *= 32
        data = storage.peek(listing.roots.locate(path), size)
        text = data.replace(b"\0", b"").decode(errors="replace")
        is_all = len(data) < size or size >= settings.file_limit.bytes


def _without_comments(text: str) -> str:
    return re.sub(r"<!--.*?(-->|$)", "", text, flags=re.DOTALL)


def root_tag(start: str) -> str:
    """The name of the first element, from the start of a file that need not be well formed."""
    match = _FIRST_TAG.search(_without_comments(start))
    return match[1].lower() if match else ""


def prepared(file: AnnotationFile) -> tuple[bytes, str | None]:
    """The bytes for the parser, and the encoding that overrules their declaration."""
    data, encoding = (file.read_text().encode(), "utf-8") if file.settings.encoding else (file.read_bytes(), None)
    if not (data := data.lstrip()):
        raise UnreadableFile("is empty")
    return data, encoding


def parse(data: bytes, encoding: str | None) -> etree._Element:
    """Parses a whole file. Raises `UnreadableFile`, also for one that uses an entity."""
    try:
        root = etree.fromstring(data, _parser(encoding))
    except etree.XMLSyntaxError as error:
        raise explain(error) from None
    refuse_entities(root)
    return root


def refuse_entities(element: etree._Element) -> None:
    for entity in element.iter(etree.Entity):
        raise UnreadableFile(f"uses the entity {entity.text}, and entities are off", entity.sourceline or 0)


def explain(error: etree.XMLSyntaxError) -> UnreadableFile:
    """The parser's error as one for the user."""
    cause = re.sub(r",? line \d+, column \d+$", "", error.msg).strip().rstrip(".")
    if re.search("encod|UTF-8", cause, re.IGNORECASE):
        return UnreadableFile("has bytes that do not fit its encoding", error.lineno or 0, Code.WRONG_ENCODING)
    return UnreadableFile(f"is not well-formed XML ({cause})", error.lineno or 0)


@functools.lru_cache(maxsize=1024)
def local_name(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


@functools.cache
def _parser(encoding: str | None) -> etree.XMLParser:
    parser: etree.XMLParser = etree.XMLParser(encoding=encoding, remove_blank_text=True, **SAFE_SETTINGS)
    return parser
