"""What `diff` prints. It is the command's result, so it goes to standard output."""

from collections.abc import Callable
from typing import Any

from shardsmith.labels.kinds import KINDS
from shardsmith.text import class_text, counted, printable

_NAMES_SHOWN = 5

_Entry = dict[str, Any]


def show_diff(result: dict[str, Any]) -> None:
    old, new, unchanged = (result["images"][key] for key in ("old", "new", "unchanged"))
    print(f"{counted(old, 'image')} before and {new:,} now, {unchanged:,} of them unchanged")
    classes = KINDS[result["kind"]].vocabulary.plural.capitalize()
    sections: list[tuple[str, str, Callable[[_Entry], str]]] = [
        ("added", "Added", _image),
        ("removed", "Removed", _image),
        ("renamed", "Renamed", lambda entry: f"{entry['old_name']} -> {entry['name']}"),
        ("relabelled", "Relabelled", _image),
        ("other_pixels", "With other pixels", _image),
        ("moved", "Moved between splits", _move),
        ("classes_added", f"{classes} added", _class),
        ("classes_removed", f"{classes} removed", _class),
        ("classes_renumbered", f"{classes} renumbered", _class),
    ]
    print()
    for key, title, describe in sections:
        print(f"{title}: {len(result[key]):,}")
        for entry in result[key][:_NAMES_SHOWN]:
            print(f"  {printable(describe(entry))}")
        if (rest := len(result[key]) - _NAMES_SHOWN) > 0:
            print(f"  and {rest:,} more, which --json lists")


def _image(entry: _Entry) -> str:
    return f"{entry['name']} ({', '.join(entry['splits'])})"


def _move(entry: _Entry) -> str:
    return f"{entry['name']} ({', '.join(entry['old_splits'])} -> {', '.join(entry['splits'])})"


def _class(entry: _Entry) -> str:
    ids = " -> ".join(str(entry[key]) for key in ("old_id", "id") if key in entry)
    return f"{class_text(entry['name'])} ({ids})"
