"""Times `shardsmith convert` beside the scripts of the tutorials: python -m benchmarks.detection FOLDER"""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.comparison import PROJECT, SHARDSMITH, Contender, compare_commands, print_table
from benchmarks.corpus import as_voc, build_corpus

_SCRIPTS = PROJECT / "benchmarks" / "usual_scripts"


def usual_scripts(corpus: Path, output: Path) -> Contender:
    table = output / "labels.csv"
    return Contender(
        "The usual two scripts",
        [
            [sys.executable, _SCRIPTS / "xml_to_csv.py", corpus / "annotations", table],
            [sys.executable, _SCRIPTS / "generate_tfrecord.py", table, corpus / "images", output / "all.tfrecord"],
        ],
    )


def convert(corpus: Path, output: Path, *flags: str) -> Contender:
    name = " ".join(["shardsmith convert", *flags])
    return Contender(f"`{name}`", [[*SHARDSMITH, "convert", "detection", corpus, "--output", output, *flags]])


def large_job(corpus: Path, output: Path, datumaro: Path | None) -> list[Contender]:
    contenders = [
        usual_scripts(corpus, output),
        convert(corpus, output),
        convert(corpus, output)._replace(name="The same again, unchanged", keeps_output=True),
        Contender("`shardsmith verify`", [[*SHARDSMITH, "verify", output]], keeps_output=True),
        convert(corpus, output, "--check", "decode"),
    ]
    if datumaro:
        export = "-if", "voc_detection", "-f", "tf_detection_api", "--overwrite", "--", "--save-media"
        command = datumaro / "bin/datum", "convert", "-i", as_voc(corpus), "-o", output, *export
        contenders.append(Contender("Datumaro's `tf_detection_api` export", [command], runs_once=True))
    return contenders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 220 kB an image")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--datumaro", type=Path, help="an environment made from benchmarks/datumaro.txt")
    parser.add_argument("--raccoon", type=Path, help="the raccoon dataset, with annotations/ and images/")
    arguments = parser.parse_args()
    output, images = arguments.folder / "benchmark-output", arguments.images

    corpus = build_corpus(arguments.folder, images)
    print_table(
        compare_commands(large_job(corpus, output, arguments.datumaro), corpus, output, images, arguments.rounds)
    )

    corpus = build_corpus(arguments.folder, images // 10)
    textbook = Contender("Textbook Beam", [[sys.executable, _SCRIPTS / "textbook_beam.py", corpus, output / "all"]])
    print_table(compare_commands([textbook, convert(corpus, output)], corpus, output, images // 10, arguments.rounds))

    if raccoon := arguments.raccoon:
        contenders = [usual_scripts(raccoon, output), convert(raccoon, output)]
        count = len(list(raccoon.glob("annotations/*.xml")))
        print_table(compare_commands(contenders, raccoon, output, count, arguments.rounds))
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
