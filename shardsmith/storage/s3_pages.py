"""Parses a page of an S3 listing with a fraction of boto3's work, which would otherwise limit the listing's speed.

It reads only the plain form that stores write, and leaves every other page to boto3.
"""

import binascii
import re
from typing import Any

# Where a parsed page has the key, the size and the ETag of each object that is not left to boto3.
OBJECTS = "shardsmith-objects"

_KEY = re.compile(r"<Key>([^<&\r]+)</Key>")
_SIZE = re.compile(r"<Size>([0-9]+)</Size>")
_TAG = re.compile(r'<ETag>(?:"|&quot;|&#34;)?([^<&"\r]+)(?:"|&quot;|&#34;)?</ETag>')
_OPENING, _CLOSING = "<Contents>", "</Contents>"
_IS_ENCODED = "<EncodingType>url</EncodingType>"
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def parse_contents(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object) -> None:
    """A handler of boto3's `before-parse` event. It takes the objects out of a page, and boto3 parses the rest."""
    if response_dict["status_code"] != 200:
        return
    try:
        before, _opening, rest = response_dict["body"].decode().partition(_OPENING)
    except UnicodeDecodeError:
        return
    contents, closing, after = rest.rpartition(_CLOSING)
    count = contents.count(_CLOSING + _OPENING) + 1
    keys, sizes, tags = (field.findall(contents) for field in (_KEY, _SIZE, _TAG))
    if "EncodingType" in (others := before + after):
        keys = _decoded(keys) if _IS_ENCODED in others else []
    # Where all objects follow each other, nothing else can lie between them.
    if closing and count == contents.count(_CLOSING) + 1 == len(keys) == len(sizes) == len(tags):
        response_dict["body"] = others.encode()
        customized_response_dict[OBJECTS] = list(zip(keys, map(int, sizes), tags, strict=True))


def _decoded(keys: list[str]) -> list[str]:
    """As `unquote_plus` of each key, which takes ten times as long. An odd escape gives another number of keys."""
    if _STRAY_PERCENT.search(text := "%00".join(keys)):
        return []
    # Quoted-printable has the same escapes, with another sign.
    data = binascii.a2b_qp(text.replace("+", " ").replace("=", "=3D").replace("%", "=").encode())
    return data.decode(errors="replace").split("\0")
