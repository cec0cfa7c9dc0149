"""The name and the version of every file of a source, taken before any is read."""

import hashlib
import itertools
import marshal
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shardsmith import storage
from transforms.listing.listing import Listing
from transforms.listing.name_lists import Spool, in_blocks

_NAMES_A_BLOCK = 2_000


class SourceVersions:
    """The versions of a listing's files, in blocks that wait in a temporary file."""

    def __init__(self, listing: Listing) -> None:
        self._spool, self._offsets = Spool(), []
        digest = hashlib.sha256(ascii(listing.unopenable).encode())
        for folder in sorted(listing.files):
            for ending, files in sorted(listing.files[folder].items()):
                for names in in_blocks(files, _NAMES_A_BLOCK):
                    # Later formats than 2 record which values are one object.
                    block = marshal.dumps((folder, ending, names, _versions(listing, folder, names)), 2)
                    digest.update(block)
                    self._offsets.append(self._spool.write([block]))
        # Changes with the name or the version of any file.
        self.digest = digest.hexdigest()

    def blocks(self) -> Iterator[bytes]:
        return (self._spool.read(offset)[0] for offset in self._offsets)

    def added_since(self, earlier_blocks: Iterable[bytes], most: int) -> dict[str, set[str]] | None:
        """The new files by folder. None if there are over `most`, or if any earlier one has changed or gone."""
        earlier, added = _files(earlier_blocks), defaultdict(set)
        awaited = next(earlier, None)
        for file in _files(self.blocks()):
            if file == awaited:
                awaited = next(earlier, None)
            elif (most := most - 1) < 0 or (awaited and awaited[:3] <= file[:3]):
                return None
            else:
                added[file[0]].add(file[2])
        return None if awaited else added


def _versions(listing: Listing, folder: str, names: list[str]) -> list[tuple[int, ...]]:
    if listing.listed_refs.covers(folder):
        return listing.listed_refs.versions(folder, names)
    return storage.versions_in(listing.roots.locate(folder), names)


def _files(blocks: Iterable[bytes]) -> Iterator[tuple[str, str, str, tuple[int, ...]]]:
    for folder, ending, names, versions in map(marshal.loads, blocks):
        yield from zip(itertools.repeat(folder), itertools.repeat(ending), names, versions)
