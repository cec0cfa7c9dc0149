"""`export.log`: JSON Lines, with the summary of an export and then a line for each image that was renamed."""

import json
from typing import Any

from shardsmith import layout, storage

# In the summary: the options with which `convert` makes the same records of the export's files.
CONVERT_OPTIONS = "convert_options"
# Where an export has a split other than train, val and test, this folder has a list of the images of each.
SPLIT_LISTS = "splits"
_LONGEST_SUMMARY = 4 << 20


def log_line(entry: dict[str, Any]) -> bytes:
    return f"{json.dumps(entry)}\n".encode()


def read_summary(folder: str) -> dict[str, Any] | None:
    """The summary of the export in a folder. None for any other folder, even if it has a log of that name."""
    if not storage.exists(path := f"{folder}/{layout.EXPORT_LOG}") or storage.is_folder(path):
        return None
    try:
        summary = json.loads(storage.peek(path, _LONGEST_SUMMARY).partition(b"\n")[0])
    except (ValueError, RecursionError):
        return None
    return summary if isinstance(summary, dict) and isinstance(summary.get(CONVERT_OPTIONS), dict) else None
