"""Parses a page of an S3 listing with a fraction of boto3's work, which would otherwise limit the listing's speed.

It reads only the plain form that stores write, and leaves every other page to boto3.
"""

import re
from typing import Any

_KEY = re.compile(r"<Key>([^<&\r]+)</Key>")
_SIZE = re.compile(r"<Size>([0-9]+)</Size>")
_TAG = re.compile(r'<ETag>(?:"|&quot;|&#34;)?([^<&"\r]+)(?:"|&quot;|&#34;)?</ETag>')
_OPENING, _CLOSING = "<Contents>", "</Contents>"


def parse_contents(
    operation_model: Any, response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object
) -> None:
    """A handler of boto3's `before-parse` event. It takes the objects out of a page, and boto3 parses the rest."""
    if operation_model.name != "ListObjectsV2" or response_dict["status_code"] != 200:
        return
    try:
        before, _opening, rest = response_dict["body"].decode().partition(_OPENING)
    except UnicodeDecodeError:
        return
    contents, closing, after = rest.rpartition(_CLOSING)
    count = contents.count(_CLOSING + _OPENING) + 1
    keys, sizes, tags = (field.findall(contents) for field in (_KEY, _SIZE, _TAG))
    # Where all objects follow each other, nothing else can lie between them.
    if closing and count == contents.count(_CLOSING) + 1 == len(keys) == len(sizes) == len(tags):
        response_dict["body"] = (before + after).encode()
        customized_response_dict["Contents"] = [
            {"Key": key, "Size": int(size), "ETag": tag} for key, size, tag in zip(keys, sizes, tags, strict=True)
        ]
