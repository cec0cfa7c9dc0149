"""What the names of another tool's record files say: which belong together, and to which split."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from shardsmith.text import counted
from transforms.model import names
from transforms.model.findings import Code, Finding

_EXTENSION = r"\.(?:tfrec\w*|records?|parquet)"
# Hugging Face once put a hash after the count.
_NUMBER = r"[-_]?(?P<number>\d+)-of-(?P<count>\d+)(?:-[0-9a-f]{16})?"
_RECORD_NAME = re.compile(rf".*(?:{_EXTENSION}(?:[-_.]?\d+(?:-of-\d+)?)?|-\d+-of-\d+)(?:\.gz|\.zlib)?", re.IGNORECASE)
# TensorFlow's checkpoints are named as shards are, and its logs are framed as records are.
_TENSORFLOWS_OWN = re.compile(r"\.data-\d+-of-|\.ckpt|tfevents")
_SHARD = re.compile(rf"(?P<before>.*?){_NUMBER}(?P<after>.*)")
# As Hugging Face's datasets and ours have it, where the name is all of the split's.
_OF_A_SPLIT = re.compile(r"([A-Za-z][A-Za-z0-9_]*)-\d{5}-of-\d{5}(?:-[0-9a-f]{16})?\.(?:parquet|tar)")
_ENDINGS = re.compile(rf"{_EXTENSION}|\.tar$|\.gz$|\.zlib$|{_NUMBER}", re.IGNORECASE)


def is_record_name(name: str) -> bool:
    """Whether a file is surely meant to hold examples, whatever it does hold."""
    return bool(_RECORD_NAME.fullmatch(name)) and not is_tensorflows_own(name)


def is_tensorflows_own(name: str) -> bool:
    return bool(_TENSORFLOWS_OWN.search(name))


def set_name(path: str) -> str:
    """A file's name without its extension and its shard number."""
    return _ENDINGS.sub("", names.name_of(path))


def splits_of(paths: Collection[str]) -> dict[str, str]:
    """The split of each file. All are empty where no name says one."""
    stated = {path: shard[1] for path in paths if (shard := _OF_A_SPLIT.fullmatch(names.name_of(path)))}
    if len(set(stated.values())) < 2:  # A lone name may be the dataset's.
        stated = {}
    named = {path: _standard(stated[path]) if path in stated else _named_split(path) for path in paths}
    found = set(named.values())
    if not any(found):
        return named
    # Beside `train`, `trainval` holds the same images again.
    splits = {path: split if "train" in found else names.as_split(split) for path, split in named.items()}
    return {path: split or _own_split(path) for path, split in splits.items()}


def missing_shards(paths: Collection[str]) -> Iterator[Finding]:
    """A note for each set of files such as `train-00003-of-00010` that lacks some."""
    sets: defaultdict[tuple[str, str, str, int], dict[int, str]] = defaultdict(dict)
    for path in paths:
        if shard := _SHARD.fullmatch(names.name_of(path)):
            key = names.folder_of(path), shard["before"], shard["after"], int(shard["count"])
            sets[key][int(shard["number"])] = path
    for (*_, count), by_number in sets.items():
        if len(by_number) < count:
            seen = f"is of a set of {counted(count, 'shard')}, of which the source has {len(by_number):,}"
            yield Finding(Code.INCOMPLETE_SHARDS, by_number[min(by_number)], seen)


def _standard(split: str) -> str:
    """`validation` is `val`, and `test_hard` and `train2` stay apart from `test` and `train`."""
    return (names.split_called(split) if split.isalpha() else "") or split


def _named_split(path: str) -> str:
    name = re.sub(r"(?i)(?<![a-z])eval(uation)?(?![a-z])", "val", set_name(path))
    # Roboflow names its files after the classes, as in `train/test-tubes.tfrecord`.
    in_folder = names.split_in_folders(names.folder_of(path))
    return names.split_called(name) or in_folder or names.split_in_file_name(f"{name}.record")


def _own_split(path: str) -> str:
    """For a file that stands beside named splits, and is of none of them."""
    return "_".join(re.findall(r"[a-z]+", set_name(path).lower())) or "other"
