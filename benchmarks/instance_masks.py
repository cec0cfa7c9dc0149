"""Times COCO's polygons, written as instance masks: python -m benchmarks.instance_masks FOLDER"""

import argparse
import io
import shutil
import sys
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.coco_corpus import POLYGONS_AN_IMAGE, write_coco
from benchmarks.comparison import PROJECT, SHARDSMITH, Contender, compare_commands, print_table
from benchmarks.corpus import write_images
from benchmarks.timing import Command
from benchmarks.usual_scripts import convert_coco
from shardsmith import read_examples
from shardsmith.labels.object_keys import MASK

_FEWEST_POINTS = 8
_IMAGES_COMPARED = 50


def build_corpus(parent: Path, count: int) -> Path:
    """A seeded COCO corpus. Keeps one that an earlier call finished."""
    folder = parent / f"polygons-{count}"
    if (path := folder / "annotations/instances.json").exists():
        return folder
    names = [f"{name}.jpg" for name in write_images(folder / "images", count)]
    path.parent.mkdir(exist_ok=True)
    write_coco(path, names, _FEWEST_POINTS)
    return folder


def _require_equal_masks(ours: Path, theirs: Path) -> None:
    def pixels(record: dict[str, Any]) -> list[bytes]:
        return sorted(Image.open(io.BytesIO(png)).tobytes() for png in record[MASK])

    expected = {record["image/filename"][0]: record for record in read_examples(theirs)}
    for record in (record for shard in ours.glob("*.tfrecord") for record in read_examples(shard)):
        name = record["image/filename"][0]
        if name in expected and pixels(record) == pixels(expected[name]):
            del expected[name]
    if expected:
        sys.exit(f"The masks of {min(expected).decode()} differ from the script's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 0.3 MB an image")
    parser.add_argument("--images", type=int, default=5000, help=f"with {POLYGONS_AN_IMAGE} polygons each, on average")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus, output = build_corpus(arguments.folder, arguments.images), arguments.folder / "benchmark-output"
    script: Command = [sys.executable, PROJECT / "benchmarks/usual_scripts/convert_coco.py", corpus]
    convert: Command = [*SHARDSMITH, "convert", "detection", corpus, "-o", output]
    contenders = [
        Contender("A pycocotools and Pillow script", [[*script, output / "all.tfrecord"]]),
        Contender("`shardsmith convert`, boxes only", [convert]),
        Contender("`--include masks --workers 1`", [[*convert, "--include", "masks", "--workers", "1"]]),
        Contender("`--include masks`", [[*convert, "--include", "masks"]]),
    ]
    print_table(compare_commands(contenders, corpus, output, arguments.images, arguments.rounds))
    convert_coco.main(str(corpus), str(sample := output / "sample"), _IMAGES_COMPARED)
    _require_equal_masks(output, sample)
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
