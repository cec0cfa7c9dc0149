"""Times writing one corpus into each container: python -m benchmarks.containers FOLDER"""

import argparse
import shutil
from pathlib import Path

from benchmarks.comparison import SHARDSMITH, Contender, compare_commands, median_seconds, print_table
from benchmarks.corpus import build_corpus
from shardsmith.containers import CONTAINERS, DEFAULT_CONTAINER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 200 kB an image")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus, output = build_corpus(arguments.folder, arguments.images), arguments.folder / "benchmark-output"

    command = [*SHARDSMITH, "convert", "detection", corpus, "--output", output, "--container"]
    contenders = [Contender(container.title, [[*command, name]]) for name, container in CONTAINERS.items()]
    results = compare_commands(contenders, corpus, output, arguments.images, arguments.rounds)
    print_table(results)
    usual = median_seconds(results.pop(CONTAINERS[DEFAULT_CONTAINER].title))
    for title, measurements in results.items():
        print(f"\n{title} takes {median_seconds(measurements) / usual:.2f} times as long")
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
