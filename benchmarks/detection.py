"""Times `shardsmith convert` beside the usual two scripts: python -m benchmarks.detection FOLDER"""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.comparison import PROJECT, compare_commands, print_table
from benchmarks.corpus import build_corpus
from benchmarks.timing import Command


def contenders(corpus: Path, output: Path) -> dict[str, list[Command]]:
    scripts, table = PROJECT / "benchmarks" / "usual_scripts", output / "labels.csv"
    convert: Command = [sys.executable, "-m", "beam_pipelines", "convert", "detection", corpus, "--output", output]
    return {
        "the usual two scripts": [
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
    print_table(compare_commands(contenders(corpus, output), corpus, output, arguments.images, arguments.rounds))
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
