"""`verify`: checks dataset folders against their manifests, and loose files against their kind's schema."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from shardsmith import storage
from shardsmith.errors import explain_os_error
from shardsmith.verification.file_sets import FileSet, file_sets
from shardsmith.verification.repeats import add_repeats, find_repeats
from shardsmith.verification.results import FileReport, Verification

# Below this, starting processes costs more than it saves.
_BYTES_WORTH_WORKERS = 100_000_000


def verify(*paths: storage.StrPath, label_map: storage.StrPath | None = None, workers: int = 1) -> Verification:
    """Checks dataset folders, TFRecord files of any tool, and folders of such files.

    Faults are returned, not raised. With `workers` above 1, the calling script needs a `__main__` guard.
    """
    result = Verification()
    try:
        for files in file_sets(paths, label_map):
            files.conclude(_with_repeats(_check_each(files, workers)), result)
    except OSError as error:
        raise explain_os_error(error) from error
    return result


def are_worth_workers(paths: list[str]) -> bool:
    """Whether several processes would read these files sooner than one."""
    return len(paths) > 1 and sum(storage.file_version(path).size for path in paths) >= _BYTES_WORTH_WORKERS


def _check_each(files: FileSet, workers: int) -> Iterator[FileReport]:
    """Checks each file, in several processes where that pays. The reports come in order."""
    numbers = range(len(files.paths))
    if workers < 2 or not are_worth_workers(files.paths):
        yield from map(files.check, numbers)
        return
    with ProcessPoolExecutor(min(workers, len(numbers)), multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(files.check, numbers)


def _with_repeats(reports: Iterator[FileReport]) -> Iterator[FileReport]:
    split = ""
    seen: set[bytes] = set()
    for report in reports:
        if report.split != split:
            split, seen = report.split, set()
        add_repeats(report, [find_repeats(enumerate(report.source_ids), seen)])
        yield report
