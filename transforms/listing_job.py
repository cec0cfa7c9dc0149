"""The listing of a large bucket by a cluster's workers, in a job that comes before the run's own.

Whoever lists a range of keys stops after so many objects, and saves a file: the parts of folders in their order, with a
smaller range in place of each stretch that is left. So the files form a tree, which the launcher reads in order.
"""

import contextlib
import hashlib
import pickle
import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from shardsmith import storage
from shardsmith.storage import Folder, KeyRange, settings
from shardsmith.storage.interface import OnUnopenable, Skip
from transforms.config.options import Options
from transforms.job import CLUSTER_WIDTH
from transforms.listing.folder_parts import FolderPart, as_part, walk_here
from transforms.model.roots import Roots
from transforms.model.source import Source
from transforms.workdir.packing import pack, unpack
from transforms.workdir.work_folder import WorkFolder

# These take the launcher about as long as a job takes to start.
OBJECTS_WORTH_A_JOB = 2_000_000
OBJECTS_A_RANGE = 1_000_000
# Each task makes up to a hundred requests a second, and S3 promises 5,500 for a prefix.
MOST_TASKS = 48
_FILES_AHEAD = 4
_NAMES_PACKED_TOGETHER = 20_000

# What the file of a range holds: packed lists of `FolderPart`, and the ranges between them.
_Contents = list[bytes | KeyRange]


@dataclass(frozen=True)
class ListingJob:
    """A `Runnable` that lists some ranges of the keys below one folder."""

    root: str
    skip: Skip
    options: Options
    work: WorkFolder
    storage_settings: settings.Settings
    # For its files, in the work folder.
    folder: str
    first_ranges: int
    objects_a_range: int
    output: str | None
    lanes: int | None = None
    most_tasks: int = MOST_TASKS

    @property
    def name(self) -> str:
        return f"shardsmith-listing-{self.work.run_id}-{posixpath.basename(self.folder)[:6]}"

    @property
    def source(self) -> Source:
        return Source(Roots({"": self.root}), "", 0, "", (), ())

    @property
    def width(self) -> int:
        return self.lanes or CLUSTER_WIDTH

    def first_range(self, number: int) -> KeyRange:
        keys: KeyRange = unpack(storage.read_bytes(f"{self.folder}/first"))[number]
        return keys

    def list_range(self, keys: KeyRange) -> list[KeyRange]:
        """Saves the file of a range, and gives the ranges that are left of it."""
        contents = list(_packed(storage.walk_range(self.root, self.skip, keys, self.objects_a_range)))
        storage.write_bytes(self._path(keys), pickle.dumps(contents, pickle.HIGHEST_PROTOCOL))
        return _ranges_in(contents)

    def read_range(self, keys: KeyRange) -> _Contents | None:
        with contextlib.suppress(FileNotFoundError):
            contents: _Contents = pickle.loads(storage.read_bytes(self._path(keys)))
            return contents
        return None

    def _path(self, keys: KeyRange) -> str:
        # Each attempt at a range covers all of it, so any may be the one that stays.
        return f"{self.folder}/{hashlib.sha256(ascii(keys).encode()).hexdigest()}"


@dataclass(frozen=True)
class ClusterWalk:
    """A `Walk` that starts in the launcher, and hands the rest of a large bucket to the workers."""

    options: Options
    output: str | None
    # Opens the run's work folder.
    work_folder: Callable[[], WorkFolder]
    run: Callable[[ListingJob], None]

    def __call__(self, root: str, skip: Skip, on_unopenable: OnUnopenable) -> Iterator[FolderPart]:
        if not storage.is_url(root) or storage.archive_at(root):
            return walk_here(root, skip, on_unopenable)
        return self._walk(root, skip, KeyRange())

    def _walk(self, root: str, skip: Skip, keys: KeyRange) -> Iterator[FolderPart]:
        for found in (listed := storage.walk_range(root, skip, keys, OBJECTS_WORTH_A_JOB)):
            if isinstance(found, Folder):
                yield as_part(found)
            else:
                rest = [found, *_packed(listed)]
                yield from self._parts(rest, self._hand_over(root, skip, _ranges_in(rest)))

    def _hand_over(self, root: str, skip: Skip, ranges: list[KeyRange]) -> ListingJob:
        work = self.work_folder()
        work.write_chunk(0, [])  # It tells the workers that this run goes on.
        storage.write_bytes(f"{(folder := work.new_file('listing'))}/first", pack(ranges))
        reaching = settings.CURRENT.get()
        job = ListingJob(root, skip, self.options, work, reaching, folder, len(ranges), OBJECTS_A_RANGE, self.output)
        self.run(job)
        work.require_current()  # Else a later run has removed the files.
        return job

    def _parts(self, contents: _Contents, job: ListingJob) -> Iterator[FolderPart]:
        files = _read_ahead(_ranges_in(contents), job)
        for entry in contents:
            if isinstance(entry, bytes):
                yield from unpack(entry)
            elif (own := next(files)) is not None:
                yield from self._parts(own, job)
            else:  # The job's last step left it, or a repeated task found other ranges as the bucket had changed.
                yield from self._walk(job.root, job.skip, entry)


def _read_ahead(ranges: list[KeyRange], job: ListingJob) -> Iterator[_Contents | None]:
    for start in range(0, len(ranges), _FILES_AHEAD):
        yield from storage.each(job.folder, job.read_range, ranges[start : start + _FILES_AHEAD])


def _packed(listed: Iterable[Folder | KeyRange]) -> Iterator[bytes | KeyRange]:
    parts: list[FolderPart] = []
    count = 0
    for found in listed:
        if isinstance(found, Folder):
            parts.append(as_part(found))
            count += len(found.names)
        if parts and (isinstance(found, KeyRange) or count >= _NAMES_PACKED_TOGETHER):
            yield pack(parts)
            parts, count = [], 0
        if isinstance(found, KeyRange):
            yield found
    if parts:
        yield pack(parts)


def _ranges_in(contents: _Contents) -> list[KeyRange]:
    return [entry for entry in contents if isinstance(entry, KeyRange)]
