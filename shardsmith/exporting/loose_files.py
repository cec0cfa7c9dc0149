"""Another tool's record files: where they lie, which split each is of, and the file that names their ids."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from shardsmith import layout, storage
from shardsmith.containers import DEFAULT_CONTAINER, container_of_file
from shardsmith.errors import DataError, UsageError
from shardsmith.labels.charset import read_charset
from shardsmith.labels.label_map import LabelClass, read_label_map

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "trainval": "trainval",
}
_ENDINGS = re.compile(r"[-_.]?\d+-of-\d+.*|\.(tfrec|record).*", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)(\d+)-of-(\d+)([^/]*)", re.DOTALL)
_CONVERT_FIRST = "Export the dataset that `shardsmith convert` makes of it."
_SLIM_LINE = re.compile(r"(\d+):(.+)")


def can_be_listed(path: str) -> bool:
    """Whether it is a folder or an archive."""
    return storage.is_folder(path) or bool(storage.archive_at(path))


def files_by_split(paths: Sequence[str]) -> dict[str, list[str]]:
    """The record files that these paths name or hold. Where no name says a split, all are of `train`."""
    files = list(dict.fromkeys(file for path in paths for file in (_files_in(path) if can_be_listed(path) else [path])))
    if other := next((file for file in files if container_of_file(file).name != DEFAULT_CONTAINER), None):
        raise UsageError(f"{other}: is no TFRecord file. {_CONVERT_FIRST}")
    _require_whole_sets(sorted(set(files).difference(paths)))
    named = {file: _named_split(file) for file in files}
    found = set(named.values())
    splits = defaultdict(list)
    for file, split in named.items():
        if found == {""} or (split == "trainval" and "train" not in found):
            split = "train"
        splits[split or "_".join(_words(_set_name(file))) or "other"].append(file)
    return splits


def _files_in(top: str) -> list[str]:
    files: list[str] = []
    for folder, names, _ in storage.walk(top, lambda path: posixpath.basename(path).startswith((".", "__MACOSX"))):
        location = f"{top}/{folder}".rstrip("/")
        if layout.MANIFEST in names and layout.FINDINGS in names:
            raise UsageError(f"{top}: holds the dataset {location}. Name that folder, and one dataset at a time.")
        files += (f"{location}/{name}" for name in names if _is_record_name(name))
    if not files:
        raise UsageError(f"{top}: holds no {layout.MANIFEST} and no TFRecord files. {_CONVERT_FIRST}")
    return sorted(files)


def _is_record_name(name: str) -> bool:
    return layout.looks_like_records(name) and not layout.only_resembles_records(name)


def _require_whole_sets(files: Iterable[str]) -> None:
    sets = defaultdict(list)
    for file in files:
        if shard := _NUMBERED.fullmatch(file):
            sets[shard[1], int(shard[3]), shard[4]].append(file)
    for (_, count, _), present in sets.items():
        if len(present) < count:
            raise DataError(
                f"{present[0]}: is of a set of {count:,} shards, of which its folder has {len(present):,}. "
                "Copy the rest, or name the files themselves to export only those."
            )


def _set_name(file: str) -> str:
    return _ENDINGS.sub("", posixpath.basename(file))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]*[a-z]+|[A-Z]+", name)]


def _named_split(file: str) -> str:
    own, folder = _words(_set_name(file)), _words(posixpath.basename(posixpath.dirname(file)))
    # Roboflow names its files after the classes, as in `train/test-tubes.tfrecord`.
    for words in (own if len(own) == 1 else [], folder if len(folder) == 1 else [], own):
        if splits := {_SPLITS[word] for word in words if word in _SPLITS}:
            return "trainval" if splits == {"train", "val"} else min(splits)
    return ""


def classes_beside(files: Collection[str], is_text: bool, first_id: int) -> tuple[LabelClass, ...]:
    """The classes or characters of the files that lie beside the records, if all such files say the same."""
    found = set()
    for path in _files_beside(files, r".*charset.*\.txt" if is_text else r".*\.pbtxt|((objects.)?label\.)?labels\.txt"):
        with contextlib.suppress(UsageError):
            found.add(read_charset(path) if is_text else _label_map(path, first_id))
    return found.pop() if len(found) == 1 else ()


def _files_beside(files: Collection[str], pattern: str) -> Iterator[str]:
    for folder in sorted(set(map(posixpath.dirname, files))):
        yield from (f"{folder}/{name}" for name in storage.names_in(folder) if re.fullmatch(pattern, name))


def _label_map(path: str, first_id: int) -> tuple[LabelClass, ...]:
    """A label map, TFDS's list, or TF-Slim's lines such as `0:daisy`."""
    try:  # This leaves out an entry for the background.
        classes = read_label_map(path, first_id if path.endswith(".pbtxt") else 0)
    except UsageError:
        classes = read_label_map(path, 0)
    if not path.endswith("/labels.txt"):
        return classes
    numbered = [found for entry in classes if (found := _SLIM_LINE.fullmatch(entry.name))]
    if len(numbered) < len(classes):
        raise UsageError(f"{path}: does not say whether it counts from 0 or from 1.")
    return tuple(LabelClass(int(found[1]), found[2].strip()) for found in numbered)
