"""Finds images that evaluation shares with training under another name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shardsmith.text import counted
from transforms.model import names
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding
from transforms.model.receipts import LeakKey

_VIDEO = "video:"
# A bare counter, as in `cat_12.jpg`, is no sign of a video. Roboflow appends `_jpg.rf.<hash>`.
_FRAME = re.compile(
    r"(.*(?<![a-z])(?:frames?|video|vid|clip|seq|mp4|avi|mov|mkv)(?![a-z])(?:.*\D)?)\d+(?:_[a-z]+\.rf\.\w+)?",
    re.IGNORECASE,
)


def keys_of(example: Example, split: str, sha256: str) -> Iterator[LeakKey]:
    """The keys under which an example may meet its copies: its bytes' hash, and its video's name if it has one."""
    yield LeakKey(sha256[:32], example.path, split)
    folders = [part for part in names.folder_of(example.name).split("/") if not names.split_called(part)]
    if frame := _FRAME.fullmatch(names.join("/".join(filter(None, folders)), names.stem(example.name))):
        yield LeakKey(_VIDEO + frame[1], example.path, split)


def find_leaks(leak_keys: Iterable[LeakKey]) -> Iterator[Finding]:
    """A finding for each image or video that is in several splits. Equal keys must all come in one call."""
    groups: defaultdict[str, list[LeakKey]] = defaultdict(list)
    for leak_key in leak_keys:
        groups[leak_key.key].append(leak_key)
    for key, group in groups.items():
        if len(group) == 1:
            continue
        splits, paths = sorted({entry.split for entry in group}), {entry.path for entry in group}
        # One file in two lists has a finding already.
        if len(splits) == 1 or len(paths) == 1:
            continue
        first, *others = sorted(group)
        if key.startswith(_VIDEO):
            seen = f"is one of {counted(len(paths), 'frame')} named {key.removeprefix(_VIDEO)}N"
            yield Finding(Code.VIDEO_ACROSS_SPLITS, first.path, f"{seen}, which lie in {' and '.join(splits)}")
        else:
            others.sort(key=lambda entry: entry.split == first.split)
            copies = ", ".join(f"{entry.path} ({entry.split})" for entry in others[:4])
            more = f" and {len(others) - 4:,} more" if len(others) > 4 else ""
            yield Finding(
                Code.LEAKAGE_SAME_BYTES, first.path, f"is in {first.split}, and is the same as {copies}{more}"
            )
