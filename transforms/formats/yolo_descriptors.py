"""Reads the files that describe a YOLO dataset: Ultralytics' YAML, Darknet's .data, and lists of class names."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from shardsmith import storage
from shardsmith.text import LONGEST_CLASS_NAME, canonical
from transforms.config.settings import FormatSettings
from transforms.formats import values, yaml_text
from transforms.formats.format import AnnotationFile, UnreadableFile, listed_file
from transforms.formats.yolo_pose import Pose, pose_of
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.entries import FolderRole
from transforms.model.findings import Code
from transforms.model.roots import Roots

YAML_EXTENSIONS = ("yaml", "yml")

_USUAL_NAMES = ("data.yaml", "dataset.yaml", "obj.data", "obj.names")
_SPLIT_KEYS = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}
_DATASET_KEY = re.compile(r"\b(names|nc)[\"']?\s*:")
_DARKNET_FIELD = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(.*?)(?:[ \t]#.*)?$", re.MULTILINE)
_MOST_CLASSES = 100_000
# A start that is this long may not be the whole file.
_LONG_START = 1 << 14


@dataclass(frozen=True, eq=False)
class Descriptor:
    """What one YAML file, .data file or list of class names says of a dataset."""

    path: str
    # Empty where it names no class.
    class_names: dict[int, str] = field(default_factory=dict)
    # `nc`, or 0.
    class_count: int = 0
    pose: Pose | None = None
    # The split lists and image folders that it names and that are here, each with its split.
    lists: tuple[tuple[str, str], ...] = ()
    folders: tuple[tuple[str, str], ...] = ()
    # Whether it has paths for its splits, and whether one of them is here just as it is written.
    has_paths: bool = False
    is_exact: bool = False
    # The list of class names that a .data file points to.
    names_file: str = ""
    # Why it cannot be read, with the cure. That matters only if it is the one to be used.
    fault: str = ""

    @property
    def has_usual_name(self) -> bool:
        return names.name_of(self.path) in _USUAL_NAMES

    @property
    def is_foreign(self) -> bool:
        """Whether none of its paths is here, as with a coco128.yaml that was left over from a tutorial."""
        return self.has_paths and not self.lists and not self.folders


class _Paths:
    """Paths, indexed by their ends. The start of a written one is often another machine's, or Roboflow's `../`."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.all = set(paths)
        # None where several paths end so.
        self._by_tail: dict[str, str | None] = {}
        for path in self.all:
            for tail in _tails(path.split("/")):
                self._by_tail[tail] = None if tail in self._by_tail else path

    def nearest(self, entry: str, folder: str) -> str | None:
        """The path that ends most like `entry`, if only one does. One below `folder` comes first."""
        parts = [part for part in re.split(r"[/\\]", entry) if part not in ("", ".", "..")]
        for tail in _tails(parts[-100:]):
            if (own := names.join(folder, tail)) in self.all:
                return own
            if match := self._by_tail.get(tail):
                # A bare `images` must not turn a missing `test/images` into `train/images`.
                split = names.split_in_folders("/".join(parts[-2:]))
                return match if split in ("", names.split_in_folders(names.without_extension(match))) else None
        return None


class DescriptorReader:
    """Reads the descriptors of a listing, each once."""

    def __init__(self, listing: Listing, settings: FormatSettings, other_files: Iterable[str]) -> None:
        """`other_files` are those that a descriptor may point to."""
        self._listing, self._settings, self._other_files = listing, settings, other_files
        self._known: dict[str, Descriptor | None] = {}

    def read(self, path: str, *, insists: bool = False) -> Descriptor | None:
        """Reads a descriptor. None for a file that is none, such as a model's YAML, unless the caller `insists`."""
        if path not in self._known:
            file = listed_file(self._listing, path, self._settings)
            ending = names.extension(path)
            try:
                if ending in YAML_EXTENSIONS:
                    self._known[path] = self._yaml(file, insists)
                else:
                    self._known[path] = self._darknet(file) if ending == "data" else _name_list(file)
            except UnreadableFile as error:
                cure = "" if error.code is Code.MALFORMED_ANNOTATION else f". {error.cure.rstrip('.')}"
                self._known[path] = Descriptor(path, fault=error.seen + cure)
        return self._known[path]

    @cached_property
    def _files(self) -> _Paths:
        return _Paths(self._other_files)

    @cached_property
    def _folders(self) -> _Paths:
        return _Paths({above for folder in self._listing.images for above in names.ancestors(folder)} - {""})

    def _yaml(self, file: AnnotationFile, insists: bool) -> Descriptor | None:
        start = self._listing.peek(file.path)
        is_usual = names.name_of(file.path) in _USUAL_NAMES
        if not (insists or _DATASET_KEY.search(start)):
            if len(start) < _LONG_START:
                return None
            try:
                if not _DATASET_KEY.search(start := yaml_text.read_text(file)):
                    return None
            except UnreadableFile:
                if is_usual:
                    raise
                return None
        has_names_key = bool(re.search(r"\bnames[\"']?\s*:", start))
        try:
            fields = _merged(yaml_text.parse(yaml_text.read_text(file)))
        except UnreadableFile:
            if insists or is_usual or has_names_key:
                raise
            return None
        count = fields.get("nc")
        count = int(count) if isinstance(count, str) and re.fullmatch(r"\d{1,18}", count) else 0
        # A model's YAML has `nc` too, but no splits.
        if not fields.get("names") and not (count and (insists or is_usual or _split_entries(fields))):
            if insists or (is_usual and has_names_key and fields.get("names") not in ([], {})):
                raise _no_names()
            if "names" not in fields:
                return None
        if count > _MOST_CLASSES and not fields.get("names"):
            raise UnreadableFile(f"says nc: {count}, and the limit is {_MOST_CLASSES:,}. Mend it")
        class_names = _listed_names(fields.get("names") or [])
        return Descriptor(file.path, class_names, count, pose_of(fields), *self._splits(file, fields))

    def _darknet(self, file: AnnotationFile) -> Descriptor | None:
        if not {"names", "train"} & _darknet_fields(self._listing.peek(file.path)).keys():
            return None
        fields = _darknet_fields(file.read_text())
        names_file = self._files.nearest(fields.get("names", ""), names.folder_of(file.path)) or ""
        return Descriptor(file.path, {}, 0, None, *self._splits(file, fields), names_file=names_file)

    def _splits(
        self, file: AnnotationFile, fields: dict[str, Any]
    ) -> tuple[tuple[tuple[str, str], ...], tuple[tuple[str, str], ...], bool, bool]:
        """A descriptor's `lists`, `folders`, `has_paths` and `is_exact`."""
        root = fields["path"] if isinstance(fields.get("path"), str) else ""
        lists: list[tuple[str, str]] = []
        folders: list[tuple[str, str]] = []
        is_exact = False
        for entry, split in (entries := _split_entries(fields)):
            written = _in_listing(_from_folder_of(file.location, root, entry), self._listing.roots)
            kinds = [(self._files, lists)] if names.extension(entry) in ("txt", "list") else []
            for paths, found in (*kinds, (self._folders, folders)):
                is_exact |= written in paths.all
                # With no `path`, Roboflow's `../train` is the YAML's own `train`, whatever lies further up.
                path = written if root and written in paths.all else paths.nearest(entry, names.folder_of(file.path))
                if path:
                    found.append((path, split))
                    break
        return tuple(lists), tuple(folders), bool(entries), is_exact


def _tails(parts: list[str]) -> list[str]:
    return ["/".join(parts[start:]) for start in range(len(parts))]


def described_folder(location: str, settings: FormatSettings) -> str:
    """The folder of the dataset that a YAML or .data file describes: its own, unless its paths lead out of that."""
    file, own = (
        AnnotationFile(location, storage.FileRef(location), FolderRole(), settings, None),
        names.folder_of(location) or "/",
    )
    try:
        if names.extension(location) == "data":
            fields: dict[str, Any] = {"path": "..", **_darknet_fields(file.read_text())}  # Darknet runs above `cfg`.
        else:
            fields = _merged(yaml_text.parse(yaml_text.read_text(file)))
    except UnreadableFile:  # Its reader says why.
        return own
    root = fields["path"] if isinstance(fields.get("path"), str) else ""
    entries = [entry for entry, _ in _split_entries(fields)]
    targets = [target for entry in entries if storage.exists(target := _from_folder_of(location, root, entry))]
    if not targets or any(names.is_within(target, own) for target in targets):
        return own
    if root:
        return _from_folder_of(location, root)
    # Roboflow's `../train` is the YAML's own `train`, whatever lies further up.
    if any(storage.exists(_from_folder_of(location, entry.lstrip("./"))) for entry in entries):
        return own
    scheme, _, rest = targets[0].rpartition("://")
    common = posixpath.commonpath([target.removeprefix(f"{scheme}://") for target in targets]) or rest
    # The labels lie beside `images`.
    above = re.sub(r"/images(/[^/]+)?$|/[^/]+\.(txt|list)$", "", common)
    return f"{scheme}://{above}" if scheme else above


def _from_folder_of(location: str, *steps: str) -> str:
    """Where `steps` lead from a file's folder. They may be absolute."""
    bucket, here = re.fullmatch(r"(\w+://[^/]*|\w:)?(.*)", names.folder_of(location), re.DOTALL).groups("")  # type: ignore[union-attr]
    target = posixpath.normpath(posixpath.join(here or "/", *(step.replace("\\", "/") for step in steps)))
    return (bucket + target).rstrip("/") or "/"


def _in_listing(location: str, roots: Roots) -> str | None:
    return roots.relative(location) if roots.hold(location) else None


def _merged(document: object) -> dict[str, Any]:
    """The fields at the top, with those that `<<: *anchor` brings."""
    if not isinstance(document, dict):
        return {}
    bases = document.get("<<")
    inherited = [base for base in (bases if isinstance(bases, list) else [bases]) if isinstance(base, dict)]
    return {key: value for fields in (*reversed(inherited), document) for key, value in fields.items()}


def _split_entries(fields: dict[str, Any]) -> list[tuple[str, str]]:
    entries = []
    for split, keys in _SPLIT_KEYS.items():
        value: object = next((fields[key] for key in keys if fields.get(key)), [])
        entries += [
            (entry, split) for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, str)
        ]
    return list(dict.fromkeys(entries))


def _darknet_fields(text: str) -> dict[str, str]:
    return {
        key.lower(): value.strip().strip("\"'") for key, value in _DARKNET_FIELD.findall("\n".join(text.splitlines()))
    }


def _name_list(file: AnnotationFile) -> Descriptor:
    lines = file.read_text().splitlines()
    return Descriptor(file.path, _checked((index, line) for index, line in enumerate(lines) if line.strip()))


def _listed_names(listed: object) -> dict[int, str]:
    if not isinstance(listed, list | dict):
        raise _no_names()
    try:
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        return _checked((int(index), name) for index, name in pairs)
    except (ValueError, AttributeError):
        raise _no_names() from None


def _checked(pairs: Iterable[tuple[int, str]]) -> dict[int, str]:
    class_names = {index: canonical(name) for index, name in pairs}
    for name in (name for name in class_names.values() if len(name) > LONGEST_CLASS_NAME):
        raise UnreadableFile(f"{values.too_long(name)}. Shorten it")
    return class_names


def _no_names() -> UnreadableFile:
    return UnreadableFile("has no list of class names. Write them as names: [cat, dog]")
