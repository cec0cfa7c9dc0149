"""Shrinks a shard's images on several threads, so that a job with few shards still uses every core."""

import contextlib
import math
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from shardsmith.errors import ShardsmithError
from transforms.config.settings import ImageSettings
from transforms.images.checking import CheckedImage
from transforms.images.storing import store
from transforms.model.findings import Finding, Rejected
from transforms.model.images import StoredAhead

Picture = CheckedImage | Rejected

# With this many shards for each core, little time is lost in waiting for the last one.
_SHARDS_A_CORE = 4
_MOST_THREADS = 8
# Of the images that are being shrunk at once. The writer shrinks a larger one itself.
_MOST_PIXELS = 100_000_000


def thread_count(settings: ImageSettings, shards: int, cores: int) -> int:
    """How many threads each writer of a job with this many shards shrinks on. It never affects the output."""
    if settings.tiles or not (settings.max_side or settings.resize):
        return 1
    return min(cores, _MOST_THREADS, math.ceil(_SHARDS_A_CORE * cores / max(shards, 1)))


@dataclass(frozen=True)
class Storer:
    """Stores images a little before their records are encoded. With one thread it does nothing."""

    settings: ImageSettings
    threads: int

    def ahead(self, pictures: Iterable[Picture]) -> Generator[Picture, None, None]:
        """The same pictures, in order. Those that are to be shrunk come with the result."""
        if self.threads == 1:
            yield from pictures
            return
        waiting: deque[tuple[Picture, Future[StoredAhead | None] | None]] = deque()
        with ThreadPoolExecutor(self.threads, "shrinking") as pool:
            for picture in pictures:
                while waiting and (
                    len(waiting) > 2 * self.threads
                    or _pixels(picture) + sum(_pixels(other) for other, _ in waiting) > _MOST_PIXELS
                ):
                    yield _finished(*waiting.popleft())
                waiting.append((picture, self._begin(picture, pool)))
            while waiting:
                yield _finished(*waiting.popleft())

    def _begin(self, picture: Picture, pool: ThreadPoolExecutor) -> Future[StoredAhead | None] | None:
        if isinstance(picture, Rejected) or _pixels(picture) > _MOST_PIXELS:
            return None
        if self.settings.resize or max(picture.stored_size) > (self.settings.max_side or 0):
            with contextlib.suppress(RuntimeError):  # The system allows no more threads.
                return pool.submit(self._store, picture)
        return None

    def _store(self, picture: CheckedImage) -> StoredAhead | None:
        """None on any fault. The writer then meets it again in its turn, and reports it as it would without threads."""
        findings: list[Finding] = []
        upright = self.settings.exif == "upright"
        try:
            return StoredAhead(upright, store(picture, upright, self.settings, findings), findings)
        except (Rejected, ShardsmithError, MemoryError):
            return None


def _finished(picture: Picture, result: Future[StoredAhead | None] | None) -> Picture:
    return picture._replace(ahead=result.result()) if result and isinstance(picture, CheckedImage) else picture


def _pixels(picture: Picture) -> int:
    return 0 if isinstance(picture, Rejected) else math.prod(picture.stored_size)
