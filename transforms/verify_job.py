"""A run of `verify` on a Beam runner, as its steps see it."""

import contextlib
import itertools
import math
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from shardsmith.storage import StrPath, settings
from shardsmith.verification.file_sets import FileSet
from transforms.config.options import Options
from transforms.job import CLUSTER_WIDTH
from transforms.model.roots import Roots
from transforms.model.source import Source
from transforms.workdir.lifecycle import open_work_folder
from transforms.workdir.work_folder import WorkFolder

_IDS_A_PARTITION = 500_000


@dataclass(frozen=True)
class VerifyJob:
    """A `Runnable` that checks finished files."""

    # Its roots are the folders of the files.
    source: Source
    options: Options
    work: WorkFolder
    storage_settings: settings.Settings
    # For each `FileSet`, how many files come before it. The last is the number of all files.
    starts: tuple[int, ...]
    lanes: int | None = None
    output: None = None

    @property
    def name(self) -> str:
        return f"shardsmith-verify-{self.work.run_id}"

    @property
    def most_tasks(self) -> int:
        """The number of files, as each is one task."""
        return self.starts[-1]

    @property
    def partitions(self) -> int:
        """The number of keys that the source ids are spread over."""
        # A damaged manifest may state any number of records.
        return max(1, min(math.ceil(self.source.image_count / _IDS_A_PARTITION), 1 << 20))

    @property
    def width(self) -> int:
        return self.lanes or (1 if self.options.runs_locally else min(CLUSTER_WIDTH, self.most_tasks))


@contextlib.contextmanager
def open_verify_job(file_sets: list[FileSet], options: Options, work_dir: StrPath | None) -> Iterator[VerifyJob]:
    """Leaves the sets in a temporary folder under `work_dir`, as they may be too large to travel in the job."""
    folders = {posixpath.dirname(path) for files in file_sets for path in files.paths}
    records = sum(files.stated_records for files in file_sets)
    source = Source(Roots({folder: folder for folder in sorted(folders)}), "", records, "", (), ())
    starts = tuple(itertools.accumulate((len(files.paths) for files in file_sets), initial=0))
    with open_work_folder(None, work_dir) as work:
        work.write_file_sets(file_sets)
        yield VerifyJob(source, options, work, settings.CURRENT.get(), starts)
