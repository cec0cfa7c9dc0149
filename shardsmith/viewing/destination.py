"""Where a preview or a report is written: over no file but an earlier one, nor by default among the dataset's."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from shardsmith import layout, storage
from shardsmith.dataset.loose_files import set_name
from shardsmith.dataset.manifest import side_file_names
from shardsmith.errors import UsageError
from shardsmith.storage.paths import is_same_as
from shardsmith.viewing.dataset import Dataset


class OutputType(NamedTuple):
    """The type of file that a viewer writes."""

    name: str
    extension: str
    # Whether the file at this path is an earlier one.
    is_one: Callable[[str], bool]


def destination(
    dataset: Dataset, output: storage.StrPath | None, output_type: OutputType, others: Iterable[storage.StrPath | None]
) -> str:
    """The path to write to. `others` are the files that are read besides the dataset."""
    files = [file.path for files in dataset.splits.values() for file in files]
    folders = {path.rpartition("/")[0] for path in files}
    path = _default(dataset, folders, output_type) if output is None else storage.absolute(output)
    folder, _, name = path.rpartition("/")
    cure = "Give --output another name."
    if not name.lower().endswith(output_type.extension):
        example = output_type.name + output_type.extension
        raise UsageError(f"{output}: does not end in {output_type.extension}. Give --output a file such as {example}.")
    if storage.exists(path):
        inputs = [*files, *_side_files(folders), *(storage.absolute(other) for other in others if other)]
        if same := next(filter(is_same_as(path), inputs), None):
            raise UsageError(f"{output or path}: writing it would replace {same}, which is an input. {cure}")
        # An empty file holds nothing to lose, and is what mktemp leaves.
        if storage.is_folder(path) or (storage.file_version(path).size and not output_type.is_one(path)):
            raise UsageError(
                f"{output or path}: exists and is no {output_type.name} of shardsmith's, so it may be source data. "
                "Give --output another name, or delete it."
            )
    is_like_shard = name.startswith(tuple(f"{split}-" for split in dataset.splits))
    if output and is_like_shard and any(map(is_same_as(folder), folders)):
        raise UsageError(f"{output}: a glob for its split would read it as a shard. {cure}")
    return path


def _default(dataset: Dataset, folders: set[str], output_type: OutputType) -> str:
    stem = re.sub(r"[^\w-]+", "-", set_name(dataset.title)).strip("-")[:80] or "dataset"
    folder = storage.absolute(".")
    for own in sorted(folders):
        if f"{folder}/".startswith(f"{own}/") and storage.exists(f"{own}/{layout.MANIFEST}"):
            folder = own.rpartition("/")[0]
    # The stem comes last, as training code reads whatever matches "train*" beside the records.
    return f"{folder.rstrip('/')}/{output_type.name}-{stem}{output_type.extension}"


def _side_files(folders: set[str]) -> list[str]:
    """The paths of the other files that local folders may have. In a bucket, no link leads to them."""
    paths = []
    for folder in (folder for folder in folders if not storage.is_url(folder)):
        inner = layout.INDEX_FOLDER, layout.CATALOG_FOLDER
        of_shards = (f"{own}/{name}" for own in inner for name in storage.names_in(f"{folder}/{own}"))
        paths += [f"{folder}/{name}" for name in (layout.MANIFEST, *side_file_names(), *of_shards)]
    return paths
