"""Times `export` against a script that writes YOLO's files: python -m benchmarks.exporting FOLDER"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.comparison import PROJECT, SHARDSMITH, Contender, compare_commands, print_table
from benchmarks.instance_masks import build_corpus
from benchmarks.timing import Command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus, two datasets and the output: 0.6 MB an image")
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus, output = build_corpus(arguments.folder, arguments.images), arguments.folder / "benchmark-output"
    boxes, masks = (arguments.folder / f"exported-{name}" for name in ("boxes", "masks"))
    for dataset, flags in ((boxes, []), (masks, ["--include", "masks"])):
        subprocess.run(
            [*SHARDSMITH, "convert", "detection", corpus, "-o", dataset, *flags], check=True, capture_output=True
        )

    def contender(name: str, dataset: Path, command: Command) -> Contender:
        return Contender(name, [[*command, output]], writes_records=False, reads=dataset)

    script: Command = [sys.executable, PROJECT / "benchmarks/usual_scripts/records_to_yolo.py", boxes]
    contenders = [contender("A TensorFlow script, to YOLO", boxes, script)]
    for dataset, remark in ((boxes, ""), (masks, ", with masks")):
        for to in ("yolo", "coco", "voc"):
            contenders.append(
                contender(f"`--to {to}`{remark}", dataset, [*SHARDSMITH, "export", dataset, "--to", to, "-o"])
            )
    print_table(compare_commands(contenders, corpus, output, arguments.images, arguments.rounds))
    if (written := len(list(output.glob("JPEGImages/*")))) != arguments.images:
        sys.exit(f"The last export has {written} images, not {arguments.images}")
    for folder in (output, boxes, masks):
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
