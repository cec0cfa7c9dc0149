"""Finds and loads the JSON files of labelling tools, and reads the images' paths in them."""

import contextlib
import json
import re
import urllib.parse
from collections.abc import Callable
from typing import Any

from shardsmith import storage
from transforms.config.settings import FormatSettings
from transforms.formats import json_stream
from transforms.formats.format import AnnotationFile, UnreadableFile, listed_file
from transforms.listing.listing import PEEK_BYTES, Listing
from transforms.listing.mentions import text_blocks
from transforms.listing.name_lists import NameList

_URL = re.compile(r"https?://", re.IGNORECASE)
_COCO_LIST, _COCO_KEY = re.compile(r'"(images|annotations)"\s*:\s*\[\s*\{'), re.compile(r'"(file_name|category_id)"')


def is_coco(start: str) -> bool:
    """Whether a file starts as COCO's does. One that was converted from a tool's may have kept that tool's keys."""
    return start.lstrip().startswith("{") and bool(_COCO_LIST.search(start) and _COCO_KEY.search(start))


def load(file: AnnotationFile) -> Any:
    """The value that a file holds. Raises `UnreadableFile`."""
    if not (text := file.read_text()).strip():
        raise UnreadableFile("is empty")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UnreadableFile(f"is not valid JSON ({error.msg}, in column {error.colno})", error.lineno) from None
    except RecursionError:
        raise UnreadableFile("is nested too deeply. Remove the value that is") from None
    except ValueError:
        raise UnreadableFile("has a number with thousands of digits") from None


def find_lists(
    listing: Listing,
    settings: FormatSettings,
    is_telling: Callable[[str], object],
    is_entry: Callable[[dict[str, Any]], object],
) -> dict[str, NameList]:
    """The files whose start `is_telling`, and the lists whose first entry is longer than that and `is_entry`."""

    def is_ours(path: str) -> bool:
        if is_telling(start := listing.peek(path)):
            return not is_coco(start)
        if len(start) >= PEEK_BYTES // 5 and re.match(r"\s*\[\s*\{", start):
            with contextlib.suppress(UnreadableFile, storage.DamagedFile):
                return bool(is_entry(next(json_stream.entries(listed_file(listing, path, settings)), {})))
        return False

    return listing.select_paths(("json",), is_ours)


def holds(listing: Listing, path: str, settings: FormatSettings, pattern: str) -> bool:
    """Whether a regular expression matches anywhere in a file. It must span no comma and no line."""
    with contextlib.suppress(storage.DamagedFile):  # Its reader reports it.
        return any(re.search(pattern, text) for text in text_blocks(listing.roots.locate(path), settings.text_encoding))
    return False


def image_path(written: str) -> str:
    """The path in a name that may be a URL, or have been written on Windows. It is only looked for, never fetched."""
    if _URL.match(written := written.strip()):
        return urllib.parse.unquote(re.split("[?#]", written)[0].partition("://")[2].partition("/")[2])
    return written.replace("\\", "/")
