"""A bucket's listing, divided by key range among threads.

A probe asks for the key that follows a guess, and a new range starts after that key. The range before it ends only
on meeting that very key. So the listing is whole and in the store's own order, whatever the guesses and that order are.
A listing may stop early, and give the ranges that are left for others to list.
"""

import contextlib
import functools
import marshal
import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from shardsmith.errors import UsageError
from shardsmith.storage.client import REQUESTS_AT_ONCE, Address, Client
from shardsmith.storage.references import FileVersion
from shardsmith.storage.split_points import LAST_CHARACTER, split_points

_Page = list[tuple[str, FileVersion | None]]
Objects = list[tuple[str, FileVersion]]

# Below this many keys, a listing is not worth a probe.
_SMALL_LISTING = 3000
# The probes that a listing may make at first. It earns one more with each page.
_FIRST_PROBES = 96
_MOST_PROBES_A_RANGE = 16
# The first keys may stand for folders, which stores do not list alike from every start.
_PROBE_SIZE = 4
_THREADS = 2 * REQUESTS_AT_ONCE


class KeyRange(NamedTuple):
    """The keys after one key of the store, up to and including another. An empty one leaves its end open."""

    after: str = ""
    through: str = ""
    # Where the keys are thought to end. It only guides the guesses.
    ceiling: str = ""


ALL_KEYS = KeyRange()


def list_keys(
    client: Client, top: Address, skipped: Callable[[str], str], keys: KeyRange = ALL_KEYS, most: float = math.inf
) -> Iterator[Objects | KeyRange]:
    """The pages of files below `top`, in the store's order, without those for which `skipped` gives a folder's prefix.

    Soon after `most` keys, a range takes the place of each stretch that is left, if the store can start in the middle.
    """
    with ThreadPoolExecutor(_THREADS, "listing") as pool, contextlib.ExitStack() as stack:
        spill = functools.cache(lambda: stack.enter_context(tempfile.TemporaryFile()))
        yield from _Listing(client, top, skipped, keys, pool, spill).in_order(most)


@dataclass(eq=False)
class _Range:
    """The keys after `start`, up to and including the start of the following range."""

    start: str
    pages: Iterator[_Page]
    # Guesses are made below this, as probes found nothing to split off above it.
    ceiling: str
    following: "_Range | None" = None
    is_listed: bool = False
    # The last key so far, the last that stands for no folder, and some keys of their page.
    reached: str = ""
    last_file: str = ""
    sample: list[str] = field(default_factory=list)
    # The offsets of its pages in the spill file.
    spilled: deque[int] = field(default_factory=deque)
    leapt: str = ""


class _Listing:
    """Works in rounds: a page of each open range, and probes if these are few. Threads only make the requests."""

    def __init__(
        self,
        client: Client,
        top: Address,
        skipped: Callable[[str], str],
        keys: KeyRange,
        pool: Executor,
        spill: Callable[[], BinaryIO],
    ) -> None:
        self._client, self._top, self._skipped, self._pool, self._spill = client, top, skipped, pool, spill
        self._open_ceiling = keys.through or top.prefix + LAST_CHARACTER
        # Stands for the keys that are another listing's.
        self._end = _Range(keys.through, iter(()), "", is_listed=True) if keys.through else None
        pages = client.pages(top, after=keys.after)
        self._head = _Range(keys.after, pages, keys.ceiling or self._open_ceiling, self._end, reached=keys.after)
        self._ready: Objects = []
        self._first_key, self._count, self._probes_left = "", 0, _FIRST_PROBES
        self._is_divisible = keys != ALL_KEYS

    def in_order(self, most: float) -> Iterator[Objects | KeyRange]:
        while ranges := [part for part in _chain(self._head) if not part.is_listed][:_THREADS]:
            if self._count >= most and self._is_divisible:
                break
            pages = [self._pool.submit(next, part.pages, None) for part in ranges]
            probes = self._send_probes(ranges)
            yield from self._pages_in_turn()
            for part, page in zip(ranges, pages, strict=True):
                self._split(part, {guess: probe.result() for guess, probe in probes.get(part, {}).items()})
                self._take(part, page.result())
        yield from self._pages_in_turn()
        for part in _chain(self._head):
            yield from self._spilled_pages(part)
            if not part.is_listed:
                yield KeyRange(
                    part.last_file or part.start, part.following.start if part.following else "", part.ceiling
                )

    def _pages_in_turn(self) -> Iterator[Objects]:
        """The pages before which all is listed."""
        if self._ready:
            yield self._ready
            self._ready = []
        while True:
            yield from self._spilled_pages(self._head)
            if not self._head.is_listed or not self._head.following:
                return
            self._head = self._head.following

    def _spilled_pages(self, part: _Range) -> Iterator[Objects]:
        while part.spilled:
            self._spill().seek(part.spilled.popleft())
            size = int.from_bytes(self._spill().read(8))
            yield [(key, tuple.__new__(FileVersion, found)) for key, found in marshal.loads(self._spill().read(size))]

    def _send_probes(self, ranges: list[_Range]) -> dict[_Range, dict[str, Future[str | None]]]:
        if (self._count < _SMALL_LISTING and not self._is_divisible) or len(ranges) >= REQUESTS_AT_ONCE:
            return {}
        probes, spare = {}, min(_THREADS - len(ranges), self._probes_left)
        begun = [part for part in ranges if part.sample]
        for left, part in enumerate(reversed(begun)):
            if (count := min(_MOST_PROBES_A_RANGE, spare, max(2, spare // (len(begun) - left)))) > 0:
                guesses = split_points(part.sample, part.ceiling, count)
                probes[part] = {guess: self._pool.submit(self._key_after, guess) for guess in guesses}
                spare -= len(guesses)
                self._probes_left -= len(guesses)
        return probes

    def _key_after(self, guess: str) -> str | None:
        # A store may refuse to start in the middle. Any other refusal meets the ranges too.
        with contextlib.suppress(UsageError):
            page = next(filter(None, self._client.pages(self._top, after=guess, size=_PROBE_SIZE)), [])
            if page and page[0][0] != self._first_key:  # Else the store ignores where it is asked to start.
                return next((key for key, _ in page if not key.endswith("/")), None)
        return None

    def _split(self, part: _Range, found: dict[str, str | None]) -> None:
        """Starts a range at each key that a probe found inside `part`."""
        for guess, key in reversed(found.items()):
            end = part.following and part.following.start
            is_inside = key and _precedes(part.reached, key) and not (end and (end == key or _precedes(end, key)))
            if key and is_inside and not self._skipped(key):
                pages = self._client.pages(self._top, after=key)
                part.following = _Range(key, pages, part.ceiling, part.following, reached=key)
                self._is_divisible = True
            part.ceiling = guess

    def _take(self, part: _Range, page: _Page | None) -> None:
        if page is None:
            part.is_listed, part.following = True, None
            return
        self._probes_left += 1
        if not (keys := [key for key, _ in page]):
            return
        self._first_key = self._first_key or keys[0]
        # A following range is given up if its start was passed by, as when that object has been deleted.
        while (ahead := part.following) and ahead.start not in keys and _precedes(ahead.start, keys[-1]):
            if ahead is self._end:
                part.is_listed, page = True, [entry for entry in page if not _precedes(ahead.start, entry[0])]
                break
            part.following, part.ceiling = ahead.following, ahead.ceiling
        if ahead and ahead.start in keys:
            part.is_listed, page = True, page[: keys.index(ahead.start) + 1]
        if part.is_listed:
            part.pages = iter(())
        # GCS starts at the key that it is given, and S3 after it.
        files = ((key, found) for key, found in page if found and key[-1] != "/")
        new = [entry for entry in files if entry[0] != part.start and not self._skipped(entry[0])]
        self._keep(part, new)
        part.reached, folder = keys[-1], self._skipped(keys[-1])
        part.last_file = next((key for key in reversed(keys) if not key.endswith("/")), part.last_file)
        if part.reached >= part.ceiling:
            part.ceiling = self._open_ceiling
        part.sample = [] if folder or part.is_listed else sorted([*keys[:: len(keys) // 64 + 1], keys[-1]])
        if folder and folder != part.leapt and keys[0].startswith(folder) and not part.is_listed:
            part.leapt, part.pages = folder, self._client.pages(self._top, after=folder + LAST_CHARACTER)

    def _keep(self, part: _Range, entries: Objects) -> None:
        self._count += len(entries)
        if part is self._head:
            self._ready = entries
        elif entries:
            data = marshal.dumps([(key, tuple(version)) for key, version in entries])
            part.spilled.append(self._spill().seek(0, os.SEEK_END))
            self._spill().write(len(data).to_bytes(8) + data)


def _chain(part: _Range | None) -> Iterator[_Range]:
    while part:
        yield part
        part = part.following


def _precedes(key: str, other: str) -> bool:
    """Whether a key comes first both on S3 and GCS, and on stores that list a folder at a time, as SeaweedFS does."""
    return key < other and key.split("/") < other.split("/")
