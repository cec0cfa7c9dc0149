"""Label maps in the Object Detection API's protobuf text, or as one class name a line."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from google.protobuf import text_format

from shardsmith import layout, storage
from shardsmith.errors import UsageError
from shardsmith.protos import LabelMapMessage
from shardsmith.text import LONGEST_CLASS_NAME, canonical, shortened

_LARGEST_FILE = 16 << 20
_DEEPEST_NESTING = 20
_LONGEST_CAUSE = 200
# Tabs and line breaks are text.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_BACKGROUND = ("background", "__background__", "_background_", "none_of_the_above")


class LabelClass(NamedTuple):
    """A class of a label map, or a character of a charset."""

    id: int
    name: str
    display_name: str = ""


def same_classes(first: Iterable[LabelClass], second: Iterable[LabelClass]) -> bool:
    """Whether the ids and the names are equal. A manifest has no display names."""
    return [entry[:2] for entry in first] == [entry[:2] for entry in second]


def format_label_map(classes: Iterable[LabelClass], keypoint_names: Sequence[str] = ()) -> str:
    """The text of a label map. Each class lists the keypoints, as each box has them, with their positions as ids."""
    keypoints = [{"id": number, "label": name} for number, name in enumerate(keypoint_names)]
    message = LabelMapMessage()
    for entry in classes:
        message.item.add(id=entry.id, name=entry.name, display_name=entry.display_name or None, keypoints=keypoints)
    return text_format.MessageToString(message, as_utf8=True)


def under_used_names(classes: tuple[LabelClass, ...], used: Collection[str]) -> tuple[LabelClass, ...]:
    """The label map's classes under their display names, if the annotations use those.

    COCO's usual label map has `/m/01g317` as the name and `person` as the display name.
    """
    shown = [entry.display_name or entry.name for entry in classes]
    fits_better = len(set(shown).intersection(used)) > len({entry.name for entry in classes}.intersection(used))
    if fits_better and len(set(shown)) == len(shown):
        return tuple(LabelClass(entry.id, name) for entry, name in zip(classes, shown, strict=True))
    return classes


def read_small_text(path: storage.StrPath, what: str) -> str:
    """The text of a file that an option names. `what` is the word for such a file in errors."""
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


def text_lines(text: str) -> list[str]:
    """Splits text into lines. `splitlines` also breaks at control characters, and would make two classes of one."""
    return re.split(r"\r\n?|\n", text.removesuffix("\x1a"))  # DOS tools end a file so.


def class_name_fault(name: str) -> str:
    """Why a name in a file of classes cannot be one, as the rest of a sentence about it. Empty if it can."""
    if len(name) > LONGEST_CLASS_NAME:
        return f"has {len(name):,} characters, and the limit is {LONGEST_CLASS_NAME:,}"
    return f"has the control character U+{ord(found[0]):04X}" if (found := _CONTROL.search(name)) else ""


def read_label_map(path: storage.StrPath, first_id: int | None = 1) -> tuple[LabelClass, ...]:
    """Reads a label map, or a list of class names.

    `first_id` is 1 where 0 is the background, and else 0. With None, either passes and a list starts at 1.
    """
    text = read_small_text(path, "label map")
    is_list = str(path).lower().endswith((".names", ".txt")) and not re.search(r"\bitem\s*:?\s*\{", text)
    try:
        entries = _listed_classes(text, first_id != 0) if is_list else _items(text)
        _require_plain_names(entries, path)
        return _checked(entries, first_id or 0)
    except (text_format.ParseError, ValueError) as error:
        cause = re.sub(r"^(\d+):\d+ : ", r"line \1: ", str(error)).replace("shardsmith.", "").rstrip(".")
        raise UsageError(
            f"{path}: {shortened(cause, _LONGEST_CAUSE)}. "
            "Each class needs one entry such as item { id: 1 name: 'cat' }, with an id and a name of its own."
        ) from None


def _require_plain_names(entries: list[tuple[int, LabelClass]], path: storage.StrPath) -> None:
    faults = ((line, class_name_fault(name)) for line, entry in entries for name in (entry.name, entry.display_name))
    line, fault = next(((line, fault) for line, fault in faults if fault), (0, ""))
    # A dataset's own label map has the names of its records, whatever they are.
    if fault and not storage.exists(f"{storage.absolute(path).rpartition('/')[0]}/{layout.MANIFEST}"):
        raise UsageError(f"{path}: line {line}: the class name {fault}. Mend the name.")


def _listed_classes(text: str, has_background: bool) -> list[tuple[int, LabelClass]]:
    named = [(line, canonical(name)) for line, name in enumerate(text_lines(text), 1) if name.strip()]
    first = int(has_background and not (named and named[0][1].lower() in _BACKGROUND))
    return [(line, LabelClass(number, name)) for number, (line, name) in enumerate(named, first)]


def _items(text: str) -> list[tuple[int, LabelClass]]:
    lines = text_lines(text)
    starts = _item_lines(lines)
    # Unknown fields are the API's other ones, such as frequency.
    message = text_format.Parse("\n".join(lines), LabelMapMessage(), allow_unknown_field=True)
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
    """The line number of each `item`. Raises ValueError for any other block, and for deep nesting.

    The parser skips unknown blocks, which would lose a misspelt item, and recurses into them without a limit.
    """
    number = 0

    def counting() -> Iterable[str]:
        nonlocal number
        for number, line in enumerate(lines, 1):  # noqa: B007
            yield line

    tokenizer: Any = text_format.Tokenizer(counting())
    starts, depth, lists = [], 0, 0
    while not tokenizer.AtEnd():
        token = tokenizer.token
        depth += (token in "{<") - (token in "}>")
        lists += (token == "[") - (token == "]")
        if depth + lists > _DEEPEST_NESTING:
            raise ValueError(f"line {number}: nested more than {_DEEPEST_NESTING} deep")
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
