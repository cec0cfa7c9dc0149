"""Runs rival commands in turn, and prints their medians beside the first one's."""

import compileall
import os
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import Command, Measurement, measure
from shardsmith.containers import container_of_file
from shardsmith.machine import usable_cores

PROJECT = Path(__file__).resolve().parent.parent
SHARDSMITH: Command = [sys.executable, "-m", "beam_pipelines"]


class Contender(NamedTuple):
    name: str
    commands: list[Command]
    # It works on what the contender before it wrote.
    keeps_output: bool = False
    writes_records: bool = True
    # For one that takes minutes.
    runs_once: bool = False
    # The file or the folder that it reads, where that is not the corpus.
    reads: Path | None = None
    # Counts the examples in the output, where they are in none of our containers.
    count_examples: Callable[[Path], int] | None = None
    # Its source starts outside the page cache.
    starts_cold: bool = False


def compare_commands(
    contenders: list[Contender], corpus: Path, output: Path, images: int, rounds: int
) -> dict[str, list[Measurement]]:
    """The last contender's output stays."""
    results: dict[str, list[Measurement]] = {contender.name: [] for contender in contenders}
    for round_number in range(rounds):
        for contender in (entry for entry in contenders if not (entry.runs_once and round_number)):
            if not contender.keeps_output:
                size = prepare(contender.reads or corpus, output, contender.starts_cold)
            results[contender.name].append(measurement := measure(contender.commands))
            print(f"round {round_number + 1}, {contender.name}: {measurement.seconds:.1f} s", file=sys.stderr)
            if contender.writes_records and not contender.keeps_output and not round_number:
                _require_examples(contender, output, images)
    print(f"\n{images:,} images, {size / 1e9:.2f} GB, {usable_cores()} cores, {rounds} rounds\n")
    return results


def prepare(source: Path, output: Path, cold: bool = False) -> int:
    """Sets up a contender's start: compiled code, no output and a warm or cold page cache. Gives the source's size."""
    for package in ("beam_pipelines", "shardsmith", "transforms"):
        compileall.compile_dir(PROJECT / package, quiet=1)
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    if cold:
        os.sync()  # Unwritten pages cannot be evicted.
    return sum(map(_evict if cold else _read_through, _files(source)))


def print_table(results: dict[str, list[Measurement]]) -> None:
    print("| | Median | Range | Speed | Largest process | All processes |\n|---|---|---|---|---|---|")
    baseline = median_seconds(next(iter(results.values())))
    for name, measurements in results.items():
        times, median = [result.seconds for result in measurements], median_seconds(measurements)
        spread = f"{min(times):.1f} to {max(times):.1f} s" if len(times) > 1 else "one run"
        peaks = (max(result.peak_bytes for result in measurements), max(result.total_bytes for result in measurements))
        memory = " | ".join(f"{peak / 1e6:,.0f} MB" if peak else "" for peak in peaks)
        print(f"| {name} | {median:.1f} s | {spread} | {baseline / median:.1f}x | {memory} |", flush=True)


def median_seconds(measurements: list[Measurement]) -> float:
    return statistics.median(result.seconds for result in measurements)


def _files(source: Path) -> Iterator[str]:
    # Not as a list of paths, which for millions of files would take the memory that the cache needs.
    if source.is_file():
        yield str(source)
    for folder, _, names in os.walk(source, followlinks=True):
        yield from (f"{folder}/{name}" for name in names)


def _read_through(path: str) -> int:
    with open(path, "rb") as file:
        while file.read(1 << 20):
            pass
        return file.tell()


def _evict(path: str) -> int:
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return os.fstat(file.fileno()).st_size


def _require_examples(contender: Contender, output: Path, images: int) -> None:
    if (written := (contender.count_examples or _count_records)(output)) != images:
        sys.exit(f"{contender.name} wrote {written} examples, not {images}")


def _count_records(output: Path) -> int:
    written = 0
    for shard in (path for pattern in ("*.tfrecord", "*.tar", "data/*.parquet") for path in output.glob(pattern)):
        with shard.open("rb") as file:
            written += sum(1 for _ in container_of_file(shard.name).records(file, str(shard)))
    return written
