"""Spares an incremental run the reading of its old annotations, where the source has only gained files.

Entries are paired key by key. So if no earlier file has changed, each is still read in the same way, and the new ones
name no key that an earlier one named, then the examples are the last run's and those of the new files.
"""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from shardsmith.errors import ShardsmithError
from transforms.discovery.chunks import chunked
from transforms.formats.reading import SourceReader
from transforms.listing.listing import Listing
from transforms.listing.name_lists import in_blocks
from transforms.listing.versions import SourceVersions
from transforms.model.ledger import Ledger
from transforms.model.source import FileGroup
from transforms.pairing.keys import named_keys
from transforms.workdir import paired
from transforms.workdir.packing import pickle_by_value
from transforms.workdir.work_folder import WorkFolder

# A smaller source is read in less time than the command takes to start.
FEWEST_IMAGES = 1_000
# The launcher reads the new files alone, to learn their keys.
_LARGEST_SHARE, _MOST_FILES = 0.25, 100_000
_NAMES_AT_ONCE, _BLOCKS_A_FILE = 2_000, 50


class Additions(NamedTuple):
    """The files that are left to read, and the saved files that stand in for the others."""

    groups: list[FileGroup]
    saved: paired.Index


@dataclass(frozen=True)
class SourceMemory:
    """Compares a source with that of the last run, and remembers it for the next."""

    work: WorkFolder
    versions: SourceVersions
    groups: Sequence[FileGroup]
    # The code and the options.
    setting: str

    def additions(self, listing: Listing, reader: SourceReader) -> Additions | None:
        """What the source has gained. None unless that is its only change."""
        work, saved = self.work, paired.read_index(self.work)
        if not saved or not paired.are_sound(work, [*saved.versions, *saved.keys, *saved.batches]):
            return None
        blocks = itertools.chain.from_iterable(paired.load(work, name) for name in saved.versions)
        most = min(_MOST_FILES, int(_LARGEST_SHARE * sum(len(group.files) for group in self.groups)))
        if (added := self.versions.added_since(blocks, most)) is None or self._digest(added) != saved.setting:
            return None
        groups = [group._replace(files=files) for group in self.groups if (files := _among(group, added))]
        entries = (part for chunk in chunked(groups, listing) for part in reader.read(chunk, Ledger(), lambda: None))
        keys = set[str]().union(*map(named_keys, entries))
        return (
            Additions(groups, saved) if all(keys.isdisjoint(paired.load(work, name)) for name in saved.keys) else None
        )

    @contextlib.contextmanager
    def remembering(self, additions: Additions | None) -> Iterator[None]:
        """Keeps what the workers save meanwhile, unless the block raises."""
        work = self.work
        try:
            yield
            batches = paired.saved_by_this_run(work, "batches")  # Empty if the run needed no pipeline.
            if batches and not paired.saved_by_this_run(work, "fleeting"):
                blocks = self.versions.blocks()
                parts = iter(lambda: list(itertools.islice(blocks, _BLOCKS_A_FILE)), [])
                versions = [paired.save(work, "versions", part) for part in parts]
                keys = [*(additions.saved.keys if additions else ()), *paired.saved_by_this_run(work, "keys")]
                paired.write_index(work, paired.Index(self._digest({}), versions, keys, batches))
        finally:
            with contextlib.suppress(ShardsmithError, OSError):  # The next run does. What ended this one matters.
                paired.remove_unlisted(work)

    def _digest(self, left_out: Mapping[str, Set[str]]) -> str:
        """A digest of the setting, and of how each file is read."""
        digest = hashlib.sha256(self.setting.encode())
        for group in self.groups:
            names = itertools.filterfalse(left_out.get(group.folder, set()).__contains__, group.files)
            for number, block in enumerate(in_blocks(names, _NAMES_AT_ONCE)):
                digest.update(pickle_by_value((None if number else group._replace(files=()), block)))
        return digest.hexdigest()


def _among(group: FileGroup, added: Mapping[str, Set[str]]) -> list[str]:
    return list(filter(added[group.folder].__contains__, group.files)) if group.folder in added else []
