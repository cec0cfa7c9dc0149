"""Which files of an output folder are ours. No other file is ever deleted or replaced."""

import contextlib
import json
import uuid
from collections.abc import Iterable, Iterator

from shardsmith import layout, storage
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.errors import DataError, UsageError
from transforms.publishing.card import users_readme


@contextlib.contextmanager
def journalled(output: str, names: set[str]) -> Iterator[set[str]]:
    """Records that `names` are about to be ours, and gives the files that are ours so far.

    A journal stands in for the manifest while a dataset is being replaced. Each attempt has its own.
    """
    earlier, old_files = _journals(output), our_files(output)
    path = f"{output}/{layout.WORK_FOLDER}/journal-{uuid.uuid4().hex[:12]}.json"
    storage.write_bytes(path, json.dumps(sorted(old_files | names)).encode(), durable=True)
    storage.sync_folder(f"{output}/{layout.WORK_FOLDER}")
    yield old_files
    if storage.is_url(output) and _journals(output) != [path]:
        # Another publisher may only be frozen, and take the manifest away when it wakes.
        storage.write_bytes(path, json.dumps(sorted(names)).encode())
    else:
        storage.remove(path)
    storage.each(output, storage.remove, earlier)


def is_being_replaced(output: str) -> bool:
    """Whether a run has begun to swap the output's files, and has not finished."""
    return bool(_journals(output))


def _journals(output: str) -> list[str]:
    folder = f"{output}/{layout.WORK_FOLDER}"
    return [f"{folder}/{name}" for name in storage.names_in(folder) if name.startswith("journal")]


def earlier_manifest(output: str) -> Manifest | None:
    """The manifest of the dataset that is in the output now, or None."""
    path = f"{output}/{layout.MANIFEST}"
    try:
        return read_manifest(output) if storage.exists(path) else None
    except FileNotFoundError:  # Another run has just taken it away.
        return None
    except DataError as error:
        if not storage.exists(path):
            return None
        raise UsageError(str(error)) from None


def our_files(output: str) -> set[str]:
    """The files of the output that a run of ours wrote: those in its manifest or in a journal."""
    # Another run may begin or end its publishing meanwhile, so the journals are read before and after.
    files = _in_journals(output)
    manifest = earlier_manifest(output)
    files = files.union(manifest.files() if manifest else (), _in_journals(output))
    return files - {layout.CARD} if layout.CARD in files and users_readme(output) is not None else files


def _in_journals(output: str) -> set[str]:
    files: set[str] = set()
    for journal in _journals(output):
        with contextlib.suppress(FileNotFoundError):
            files.update(name for name in json.loads(storage.read_bytes(journal)) if ".." not in name)
    return files


def refuse_foreign_files(output: str, names: Iterable[str]) -> None:
    """Raises `UsageError` if writing any of `names` would replace a file that is not ours."""
    if storage.exists(output) and not storage.is_folder(output):
        raise UsageError(f"{output}: is a file. Name a folder as the output.")
    unknown = sorted(set(names) - our_files(output))
    for name, exists in zip(
        unknown, storage.each(output, lambda name: storage.exists(f"{output}/{name}"), unknown), strict=True
    ):
        # Another run may have published it since.
        if exists and name not in our_files(output) and storage.exists(f"{output}/{name}"):
            raise UsageError(
                f"{output}/{name}: is in the way, and belongs to no dataset of shardsmith's. "
                "Move it, or choose another output folder."
            )
