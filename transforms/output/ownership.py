"""Which files of an output folder are ours. No other file is ever deleted or replaced."""

import json
from collections.abc import Iterable

from shardsmith import layout, storage
from shardsmith.errors import DataError, UsageError
from shardsmith.manifest import Manifest, read_manifest


def journal_path(output: str) -> str:
    """The journal stands in for the manifest while a dataset is being replaced."""
    return f"{output}/{layout.WORK_FOLDER}/journal.json"


def earlier_manifest(output: str) -> Manifest | None:
    try:
        return read_manifest(output) if storage.exists(f"{output}/{layout.MANIFEST}") else None
    except DataError as error:
        raise UsageError(str(error)) from None


def our_files(output: str) -> set[str]:
    manifest = earlier_manifest(output)
    files = set(manifest.files() if manifest else ())
    if storage.exists(journal := journal_path(output)):
        files.update(name for name in json.loads(storage.read_bytes(journal)) if ".." not in name)
    return files


def refuse_foreign_files(output: str, names: Iterable[str]) -> None:
    if storage.exists(output) and not storage.is_folder(output):
        raise UsageError(f"{output}: is a file. Name a folder as the output.")
    unknown = sorted(set(names) - our_files(output))
    for name, exists in zip(
        unknown, storage.each(output, lambda name: storage.exists(f"{output}/{name}"), unknown), strict=True
    ):
        if exists:
            raise UsageError(
                f"{output}/{name}: is in the way, and belongs to no dataset of shardsmith's. "
                "Move it, or choose another output folder."
            )
