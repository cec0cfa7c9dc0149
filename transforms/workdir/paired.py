"""What a run made of its source's files, kept in the work folder so that the next need read only those that are new.

Each file is named for its run, what it holds, and the hash of its content.
"""

import contextlib
import dataclasses
import hashlib
import json
import uuid
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from shardsmith import storage
from shardsmith.errors import TransientError
from transforms.model.findings import Finding
from transforms.model.packed import PackedBatch
from transforms.workdir.packing import pack, unpack
from transforms.workdir.work_folder import WorkFolder

_INDEX = "index.json"

# The last marks a run whose examples refer to its own scratch files.
Content = Literal["versions", "keys", "batches", "fleeting"]


class Index(NamedTuple):
    """The saved files of one whole run."""

    # A digest of all that decides the examples, but for the contents of the files.
    setting: str
    # The names and the versions of the source's files, in order.
    versions: list[str]
    # The pairing keys that the images, the annotations and the list rows named.
    keys: list[str]
    batches: list[str]


def save(work: WorkFolder, content: Content, value: object) -> str:
    """Saves a value, and gives its file's name."""
    data = pack(value)
    # Equal values, such as two batches that hold only a count, must not become one file.
    name = f"{work.run_id}-{content}-{uuid.uuid4().hex[:12]}-{_digest(data)}"
    storage.write_bytes(f"{work.paired}/{name}", data)
    return name


def save_batch(work: WorkFolder, batch: PackedBatch, source_notes: Collection[Finding]) -> None:
    """Saves a batch without the launcher's notes, which the next run makes anew."""
    scratch, notes = work.run_id.encode(), set(source_notes)
    if any(scratch in example.pickled for example in batch.examples):
        save(work, "fleeting", None)
        return
    findings = [finding for finding in batch.ledger.findings if finding not in notes]
    save(work, "batches", dataclasses.replace(batch, ledger=dataclasses.replace(batch.ledger, findings=findings)))


def saved_by_this_run(work: WorkFolder, content: Content) -> list[str]:
    return [name for name in storage.names_in(work.paired) if name.startswith(f"{work.run_id}-{content}-")]


def load(work: WorkFolder, name: str) -> Any:
    """A saved value, of a file that `are_sound` has passed."""
    if (data := _sound_content(work, name)) is None:
        raise TransientError(f"{work.paired}/{name}: changed during the run. Run the command again.")
    return unpack(data)


def are_sound(work: WorkFolder, names: Iterable[str]) -> bool:
    """Whether the files are as they were saved. They are not synced, so a power cut may cost them."""
    return all(storage.each(work.paired, lambda name: _sound_content(work, name) is not None, names))


def read_index(work: WorkFolder) -> Index | None:
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        return Index(**json.loads(storage.read_bytes(f"{work.paired}/{_INDEX}")))
    return None


def write_index(work: WorkFolder, index: Index) -> None:
    storage.write_bytes(f"{work.paired}/{_INDEX}", json.dumps(index._asdict()).encode())


def remove_unlisted(work: WorkFolder) -> None:
    """Deletes the files that the index does not name, such as those of a run that failed."""
    kept = {_INDEX, *index.versions, *index.keys, *index.batches} if (index := read_index(work)) else set()
    others = [f"{work.paired}/{name}" for name in storage.names_in(work.paired) if name not in kept]
    if others and work.is_current():  # Else they may be a later run's.
        storage.each(work.paired, storage.remove, others)


def _sound_content(work: WorkFolder, name: str) -> bytes | None:
    with contextlib.suppress(FileNotFoundError):
        data = storage.read_bytes(f"{work.paired}/{name}")
        return data if name.endswith(f"-{_digest(data)}") else None
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
