"""Fetches the pictures of a shard ahead of its writer. Shuffled order is random order to a disk."""

import contextlib
from collections.abc import Callable, Iterator

from shardsmith import storage
from shardsmith.errors import TransientError
from transforms.formats.masks import Mask
from transforms.job import Job
from transforms.model.elements import Example
from transforms.model.findings import Code, Finding, Rejected

Read = Callable[[str, storage.FileVersion], bytes]


@contextlib.contextmanager
def reading_images(groups: list[list[Example]], job: Job) -> Iterator[Read]:
    """For a reader who takes each group's images, and then its masks."""
    limit, locate = job.options.parsed.image_bytes, job.source.roots.locate

    def require_within_limit(path: str, size: int) -> None:
        if size > limit:
            seen = f"is larger than {job.options.max_image_size} (--max-image-size raises the limit)"
            raise Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))

    def read(path: str, expected: storage.FileVersion) -> bytes:
        require_within_limit(path, expected.size)
        location = locate(path)
        try:
            data, stamp = ahead.read(location)
            if not storage.is_unchanged(location, expected, stamp):
                raise TransientError(f"{location}: changed during the run. Run again once the source is at rest.")
        except FileNotFoundError:
            raise TransientError(
                f"{location}: vanished during the run. Run again once the source is at rest."
            ) from None
        require_within_limit(path, len(data))  # A store may hold it compressed.
        return data

    files = ((locate(file.path), file.stamp.size) for file in _in_order(groups) if file.stamp.size <= limit)
    with storage.ReadAhead(files, limit) as ahead:
        yield read


def _in_order(groups: list[list[Example]]) -> Iterator[Example | Mask]:
    for group in groups:
        yield from group
        yield from (example.label for example in group if isinstance(example.label, Mask))
