"""Label maps in the Object Detection API's protobuf text, or as one class name a line."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from google.protobuf import text_format

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.protos import LabelMapMessage
from shardsmith.text import canonical

_LARGEST_FILE = 16 << 20
_BACKGROUND = ("background", "__background__", "_background_", "none_of_the_above")


class LabelClass(NamedTuple):
    id: int
    name: str
    display_name: str = ""


def format_label_map(classes: Iterable[LabelClass]) -> str:
    message = LabelMapMessage()
    for entry in classes:
        message.item.add(id=entry.id, name=entry.name, display_name=entry.display_name or None)
    return text_format.MessageToString(message, as_utf8=True)


def read_small_text(path: storage.StrPath, what: str) -> str:
    location = storage.absolute(path)
    if not storage.exists(location):
        raise UsageError(f"{path}: no such {what}. Check the path.")
    data = storage.read_start(location, _LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise UsageError(f"{path}: over 16 MiB, so it is no {what}. Check the path.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_label_map(path: storage.StrPath, first_id: int | None = 1) -> tuple[LabelClass, ...]:
    """`first_id` is 1 where 0 is the background, and else 0. With None, either passes and a list starts at 1."""
    text = read_small_text(path, "label map")
    is_list = str(path).lower().endswith((".names", ".txt")) and not re.search(r"\bitem\s*:?\s*\{", text)
    try:
        return _checked(_listed_classes(text, first_id != 0) if is_list else _items(text), first_id or 0)
    except (text_format.ParseError, ValueError) as error:
        cause = re.sub(r"^(\d+):\d+ : ", r"line \1: ", str(error)).replace("shardsmith.", "").rstrip(".")
        raise UsageError(
            f"{path}: {cause}. Each class needs one entry such as item {{ id: 1 name: 'cat' }}, "
            "with an id and a name of its own."
        ) from None


def _listed_classes(text: str, has_background: bool) -> list[tuple[int, LabelClass]]:
    named = [(line, canonical(name)) for line, name in enumerate(text.splitlines(), 1) if name.strip()]
    first = int(has_background and not (named and named[0][1].lower() in _BACKGROUND))
    return [(line, LabelClass(number, name)) for number, (line, name) in enumerate(named, first)]


def _items(text: str) -> list[tuple[int, LabelClass]]:
    lines = re.split(r"\r\n?|\n", text)
    # Unknown fields are the API's other ones, such as keypoints and frequency.
    message = text_format.Parse("\n".join(lines), LabelMapMessage(), allow_unknown_field=True)
    starts = _item_lines(lines)
    if len(starts) < len(message.item):  # Protobuf's short form: item: [{...}, {...}]
        starts += starts[-1:] * (len(message.item) - len(starts))
    entries = []
    for line, item in zip(starts, message.item, strict=False):
        if not item.HasField("id"):
            raise ValueError(f"line {line}: the item has no id")
        name = canonical(item.name) or canonical(item.display_name)
        entries.append((line, LabelClass(item.id, name, canonical(item.display_name))))
    return entries


def _item_lines(lines: list[str]) -> list[int]:
    """The line of each `item`. The parser skips unknown blocks, which here would lose a misspelt one."""
    number = 0

    def counting() -> Iterable[str]:
        nonlocal number
        for number, line in enumerate(lines, 1):  # noqa: B007
            yield line

    tokenizer: Any = text_format.Tokenizer(counting())
    starts, depth = [], 0
    while not tokenizer.AtEnd():
        token = tokenizer.token
        depth += (token in "{<") - (token in "}>")
        if depth == 0 and token == "item":
            starts.append(number)
        elif depth == 0 and token.isidentifier():
            raise ValueError(f"line {number}: {token!r} stands where 'item' should")
        tokenizer.NextToken()
    return starts


def _checked(entries: list[tuple[int, LabelClass]], first_id: int) -> tuple[LabelClass, ...]:
    first_lines: dict[int | str, int] = {}
    for line, entry in entries:
        if not entry.name:
            raise ValueError(f"line {line}: the item has no name")
        if entry.id < 0 or (entry.id < first_id and entry.name.lower() not in _BACKGROUND):
            raise ValueError(f"line {line}: {entry.name!r} has id {entry.id}, but ids start at {first_id}")
        for field, value in (("id", entry.id), ("name", entry.name)):
            if value in first_lines:
                raise ValueError(f"line {line}: {field} {value!r} already stands at line {first_lines[value]}")
            first_lines[value] = line
    if not (classes := sorted(entry for _, entry in entries if entry.id >= first_id)):
        raise ValueError("no class is listed")
    return tuple(classes)
