"""What the work folder remembers of each shard, so that a rerun can keep it."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import PIL
import simplejpeg

from shardsmith import storage
from shardsmith.containers.container import Container
from shardsmith.statistics import PlainStatistics
from transforms.build import code_digest
from transforms.kinds.kind import Kind
from transforms.model import names
from transforms.model.plan import Plan, Shard
from transforms.writing.destination import Destination

# Makes a publisher wait for the threads of its process, so that none outlives the run.
_COMMITTING = threading.Lock()
_HALF = 24


@dataclass(frozen=True)
class SavedShard:
    """A shard's receipt: all that writing it gave, kept in the work folder so that a rerun need not write it again."""

    examples: int
    digest: str
    index: str
    # The text of its part of the catalogue.
    catalog: str
    counts: PlainStatistics
    statistics: PlainStatistics
    findings: list[list[Any]]
    leak_keys: list[list[str]]
    # Of the shard's file, with its size first. Empty where none was written.
    identity: list[int | str]
    run_id: str
    writer: str
    # 0 for a kind with no image/source_id.
    highest_id: int
    # Of the file where it was last put. Unlike the identity, it shows any later write, and a move changes it.
    version: tuple[int, ...] = ()


def fingerprint(shard: Shard, plan: Plan, kind: Kind, container: Container) -> str:
    """A digest of all that a shard's writer gets, which names the shard in the work folder.

    Its first half leaves out the ids, so it stays when an incremental run adds classes and shards.
    """
    libraries = PIL.__version__, simplejpeg.__version__
    setting = code_digest(), libraries, kind, container, plan.decisions, len(plan.shard_counts) > 1
    ids = plan.new_ids(shard.split, shard.number), shard.split in plan.splits_with_ids, shard.known_ids
    halves = (setting, shard.split, shard.number, shard.digest), (plan.classes, ids)
    return "".join(hashlib.sha256(ascii(half).encode()).hexdigest()[:_HALF] for half in halves)


def differ_only_in_ids(fingerprint: str, other: str) -> bool:
    return fingerprint[:_HALF] == other[:_HALF]


def staged_path(destination: Destination, fingerprint: str) -> str:
    """Where a finished shard waits in the work folder until it is published."""
    # No .tfrecord in the name, so that no recursive glob finds it.
    return f"{destination.work.staged}/{fingerprint}"


def save(destination: Destination, fingerprint: str, saved: SavedShard) -> None:
    """Writes a shard's receipt. The writer goes on to its next shard while the disk catches up."""
    receipt = _receipt(saved, staged_path(destination, fingerprint))
    if storage.is_url(destination.work.path):  # An upload is durable already.
        storage.write_bytes(f"{destination.work.receipts}/{fingerprint}", receipt)
        return
    storage.write_bytes(_pending_path(destination, fingerprint), receipt)
    threading.Thread(target=_commit_or_discard, args=(destination, fingerprint), daemon=True).start()


def note_move(destination: Destination, fingerprint: str, path: str) -> None:
    """Updates a shard's receipt after its file was moved to `path`, since a move changes the file's version."""
    if (saved := load(destination, fingerprint)) and storage.identity(path) == saved.identity:
        save_published(destination, fingerprint, saved, path)


def save_published(destination: Destination, fingerprint: str, saved: SavedShard, path: str) -> None:
    """Writes the receipt of a shard that lies in the dataset, at `path`."""
    storage.write_bytes(f"{destination.work.receipts}/{fingerprint}", _receipt(saved, path))


def _receipt(saved: SavedShard, path: str) -> bytes:
    return json.dumps(vars(saved) | {"version": storage.file_version(path)}).encode()


def commit(destination: Destination, fingerprint: str) -> None:
    """Syncs a shard to disk, and only then shows its receipt to later runs, so that none outlives its shard."""
    with _COMMITTING, contextlib.suppress(FileNotFoundError):  # Another process may be here too.
        if not storage.is_url(destination.work.path) and storage.exists(
            pending := _pending_path(destination, fingerprint)
        ):
            storage.sync_file(staged_path(destination, fingerprint))
            storage.move(pending, f"{destination.work.receipts}/{fingerprint}")


def _commit_or_discard(destination: Destination, fingerprint: str) -> None:
    try:
        commit(destination, fingerprint)
    except OSError:  # A second fsync might not report the fault again.
        storage.remove(staged_path(destination, fingerprint))


def _pending_path(destination: Destination, fingerprint: str) -> str:
    return f"{destination.work.run}/receipts/{fingerprint}"


def load(destination: Destination, fingerprint: str) -> SavedShard | None:
    """A shard's receipt, or None if there is no sound one."""
    try:
        return SavedShard(**json.loads(storage.read_bytes(f"{destination.work.receipts}/{fingerprint}")))
    except (FileNotFoundError, ValueError, TypeError):  # A power cut may leave a receipt empty.
        return None


def find_untouched(destination: Destination, fingerprint: str, saved: SavedShard, likely_name: str) -> str | None:
    """The path of an earlier run's shard, staged or published. None if it is gone or has been written to since."""

    def is_untouched(path: str) -> bool:
        return bool(saved.version) and storage.is_unchanged(
            path, storage.FileVersion(*saved.version), storage.file_version(path)
        )

    return find(destination, fingerprint, saved, likely_name, is_untouched)


def find(
    destination: Destination, fingerprint: str, saved: SavedShard, likely_name: str, test: Callable[[str], bool] = bool
) -> str | None:
    """The path of a shard that this run wrote or kept, or None. Another attempt at publishing may have moved it."""

    def is_it(path: str) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return storage.identity(path) == saved.identity and test(path)
        return False

    if is_it(staged := staged_path(destination, fingerprint)):
        return staged
    if destination.output is None:
        return None
    if is_it(likely := f"{destination.output}/{likely_name}"):
        return likely
    if not saved.examples:  # All empty shards are alike.
        return None
    # Dropping an empty shard gives the others new names.
    folder, prefix = names.folder_of(likely_name), names.name_of(likely_name).partition("-")[0] + "-"
    beside = storage.names_in(names.join(destination.output, folder))
    of_split = (names.join(folder, name) for name in beside if name.startswith(prefix))
    published = (f"{destination.output}/{name}" for name in of_split if destination.container.is_shard_name(name))
    # It may have passed by, on its way from an old name to the likely one.
    return next(filter(is_it, (*published, staged, likely)), None)


def remove_others(destination: Destination, fingerprints: set[str], *, published_too: bool) -> None:
    """Deletes the staged files and receipts of all other shards, and with `published_too` any other receipt."""
    work = destination.work
    staged = set(storage.names_in(work.staged)) - fingerprints
    receipts = set(storage.names_in(work.receipts)) - fingerprints if published_too else staged
    paths = [*(f"{work.staged}/{name}" for name in staged), *(f"{work.receipts}/{name}" for name in receipts)]
    if paths and work.is_current():  # Else they may be a later run's.
        storage.each(work.path, storage.remove, paths)
