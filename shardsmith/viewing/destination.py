"""Where a preview or a report is written: never over a file of the dataset, nor by default among them."""

import re

from shardsmith import layout, storage
from shardsmith.errors import UsageError
from shardsmith.viewing.dataset import Dataset, split_of


def destination(dataset: Dataset, output: storage.StrPath | None, what: str, extension: str) -> str:
    files = {file.path for files in dataset.splits.values() for file in files}
    folders = {path.rpartition("/")[0] for path in files}
    if output is None:
        stem = re.sub(r"[^\w-]+", "-", split_of(dataset.title)).strip("-")[:80] or "dataset"
        folder = storage.absolute(".")
        for own in sorted(folders):
            if f"{folder}/".startswith(f"{own}/") and storage.exists(f"{own}/{layout.MANIFEST}"):
                folder = own.rpartition("/")[0]
        # The stem comes last, as training code reads whatever matches "train*" beside the records.
        return f"{folder.rstrip('/')}/{what}-{stem}{extension}"
    path = storage.absolute(output)
    folder, _, name = path.rpartition("/")
    # No file of a dataset has these extensions.
    if not name.lower().endswith(extension):
        raise UsageError(f"{output}: does not end in {extension}. Give --output a file such as {what}{extension}.")
    if path in files:
        raise UsageError(f"{output}: is one of the files to show. Give --output another name.")
    if folder in folders and name.startswith(tuple(f"{split}-" for split in dataset.splits)):
        raise UsageError(f"{output}: a glob for its split would read it as a shard. Give --output another name.")
    return path
