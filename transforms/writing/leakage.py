"""Finds images that evaluation shares with training under another name."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shardsmith.text import counted
from transforms.model import names
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Member
from transforms.model.receipts import LeakKey

_NAMED = 4
_VIDEO, _ORIGINAL = "video:", "original:"
# Roboflow exports `name.jpg`, and each augmented copy of it, as `name_jpg.rf.<hash>.jpg`.
_EXPORTED = re.compile(r"(.+?)\.rf\.[0-9A-Za-z]+")
# A bare counter, as in `cat_12.jpg`, is no sign of a video. Roboflow appends `_jpg.rf.<hash>`.
_FRAME = re.compile(
    r"(.*(?<![a-z])(?:frames?|video|vid|clip|seq|mp4|avi|mov|mkv)(?![a-z])(?:.*\D)?)\d+(?:_[a-z]+\.rf\.\w+)?",
    re.IGNORECASE,
)


def keys_of(example: Example, split: str, sha256: str) -> Iterator[LeakKey]:
    """The keys under which an example may meet its copies: its bytes' hash, and any video's or original's name."""
    yield LeakKey(sha256[:32], example.path, split)
    folders = [part for part in names.folder_of(example.name).split("/") if not names.split_called(part)]
    folder, stem = "/".join(filter(None, folders)), names.stem(example.name)
    if frame := _FRAME.fullmatch(names.join(folder, stem)):
        yield LeakKey(_VIDEO + frame[1], example.path, split)
    if ".rf." in stem and (exported := _EXPORTED.match(stem)):
        yield LeakKey(_ORIGINAL + names.join(folder, exported[1]), example.path, split)


def find_leaks(leak_keys: Iterable[LeakKey]) -> Iterator[Finding]:
    """A finding for each image, video or original that is in several splits. Equal keys must all come in one call."""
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
        members = {Member(entry.path, entry.split) for entry in group}
        if key.startswith(_VIDEO):
            seen = f"is one of {counted(len(paths), 'frame')} named {key.removeprefix(_VIDEO)}N"
            yield Finding(Code.VIDEO_ACROSS_SPLITS, min(paths), f"{seen}, which lie in {' and '.join(splits)}")
        elif key.startswith(_ORIGINAL):
            yield group_finding(Code.AUGMENTED_ACROSS_SPLITS, members, "by its name is of one Roboflow original with")
        else:
            yield group_finding(Code.LEAKAGE_SAME_BYTES, members, "is the same as")


def group_finding(code: Code, members: Iterable[Member], relation: str) -> Finding:
    """A finding about the first of some images. It names a few of the others, those in other splits first."""
    ordered = sorted(members)
    (path, splits), *others = (
        (path, " and ".join(member.split for member in own))
        for path, own in itertools.groupby(ordered, lambda member: member.path)
    )
    others.sort(key=lambda other: other[1] == splits)
    named = ", ".join("{} ({})".format(*other) for other in others[:_NAMED])
    more = f" and {len(others) - _NAMED:,} more" if len(others) > _NAMED else ""
    return Finding(code, path, f"is in {splits}, and {relation} {named}{more}", members=tuple(ordered))
