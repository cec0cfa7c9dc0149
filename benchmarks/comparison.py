"""Runs rival commands in turn, and prints their medians beside the first one's."""

import compileall
import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.timing import Command, Measurement, measure
from shardsmith import read_examples
from shardsmith.machine import usable_cores

PROJECT = Path(__file__).resolve().parent.parent


def compare_commands(
    contenders: dict[str, list[Command]], corpus: Path, output: Path, images: int, rounds: int
) -> dict[str, list[Measurement]]:
    """The last contender's output stays."""
    for package in ("beam_pipelines", "shardsmith", "transforms"):
        compileall.compile_dir(PROJECT / package, quiet=1)
    results: dict[str, list[Measurement]] = {name: [] for name in contenders}
    for round_number in range(rounds):
        for name, commands in contenders.items():
            shutil.rmtree(output, ignore_errors=True)
            output.mkdir()
            # Reading the corpus first gives each contender the same warm page cache.
            size = sum(len(path.read_bytes()) for path in corpus.glob("*/*"))
            results[name].append(measure(commands))
            print(f"round {round_number + 1}, {name}: {results[name][-1].seconds:.1f} s", file=sys.stderr)
            written = sum(1 for shard in output.glob("*.tfrecord") for _ in read_examples(shard))
            if written != images:
                sys.exit(f"{name} wrote {written} examples, not {images}")
    print(f"{images:,} images, {size / 1e9:.2f} GB, {usable_cores()} cores, {rounds} rounds\n")
    return results


def print_table(results: dict[str, list[Measurement]]) -> None:
    print("| | Median | Range | Speed | Largest process |\n|---|---|---|---|---|")
    baseline = statistics.median(result.seconds for result in next(iter(results.values())))
    for name, measurements in results.items():
        times, peak = [result.seconds for result in measurements], max(result.peak_bytes for result in measurements)
        median, spread = statistics.median(times), f"{min(times):.1f} to {max(times):.1f} s"
        memory = f"{peak / 1e6:.0f} MB" if peak else ""
        print(f"| {name} | {median:.1f} s | {spread} | {baseline / median:.1f}x | {memory} |")
