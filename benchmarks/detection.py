"""Times `shardsmith convert` beside the usual two scripts: python -m benchmarks.detection FOLDER"""

import argparse
import compileall
import shutil
import statistics
import sys
from pathlib import Path

from benchmarks.corpus import build_corpus
from benchmarks.timing import Command, Measurement, measure
from shardsmith import read_examples
from shardsmith.machine import usable_cores

_PROJECT = Path(__file__).resolve().parent.parent
_BASELINE = "the usual two scripts"


def contenders(corpus: Path, output: Path) -> dict[str, list[Command]]:
    scripts, table = _PROJECT / "benchmarks" / "usual_scripts", output / "labels.csv"
    convert: Command = [sys.executable, "-m", "beam_pipelines", "convert", "detection", corpus, "--output", output]
    return {
        _BASELINE: [
            [sys.executable, scripts / "xml_to_csv.py", corpus / "annotations", table],
            [sys.executable, scripts / "generate_tfrecord.py", table, corpus / "images", output / "all.tfrecord"],
        ],
        "shardsmith convert": [convert],
        "shardsmith convert --check decode": [[*convert, "--check", "decode"]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 200 kB an image")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus, output = arguments.folder / f"corpus-{arguments.images}", arguments.folder / "benchmark-output"
    build_corpus(corpus, arguments.images)
    for package in ("beam_pipelines", "shardsmith", "transforms"):
        compileall.compile_dir(_PROJECT / package, quiet=1)

    results: dict[str, list[Measurement]] = {}
    for round_number in range(arguments.rounds):
        for name, commands in contenders(corpus, output).items():
            shutil.rmtree(output, ignore_errors=True)
            output.mkdir()
            # Reading the corpus first gives each contender the same warm page cache.
            size = sum(len(path.read_bytes()) for path in corpus.glob("*/*"))
            results.setdefault(name, []).append(measure(commands))
            print(f"round {round_number + 1}, {name}: {results[name][-1].seconds:.1f} s", file=sys.stderr)
            written = sum(1 for shard in output.glob("*.tfrecord") for _ in read_examples(shard))
            if written != arguments.images:
                sys.exit(f"{name} wrote {written} examples, not {arguments.images}")
    shutil.rmtree(output)

    print(f"{arguments.images:,} images, {size / 1e9:.2f} GB, {usable_cores()} cores, {arguments.rounds} rounds\n")
    print("| Command | Median | Range | Speed | Largest process |\n|---|---|---|---|---|")
    baseline = statistics.median(result.seconds for result in results[_BASELINE])
    for name, measurements in results.items():
        times, peak = [result.seconds for result in measurements], max(result.peak_bytes for result in measurements)
        median = statistics.median(times)
        spread = f"{min(times):.1f} to {max(times):.1f} s"
        print(f"| {name} | {median:.1f} s | {spread} | {baseline / median:.1f}x | {peak / 1e6:.0f} MB |")


if __name__ == "__main__":
    main()
