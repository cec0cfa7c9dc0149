"""Times COCO's polygons, written as instance masks: python -m benchmarks.instance_masks FOLDER"""

import argparse
import io
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.comparison import PROJECT, SHARDSMITH, Contender, compare_commands, print_table
from benchmarks.corpus import CLASSES, HEIGHT, WIDTH, write_images
from benchmarks.timing import Command
from benchmarks.usual_scripts import convert_coco
from shardsmith import read_examples
from shardsmith.labels.object_keys import MASK

_POLYGONS_AN_IMAGE = 7
_IMAGES_COMPARED = 50


def build_corpus(parent: Path, count: int) -> Path:
    """A seeded COCO corpus. Keeps one that an earlier call finished."""
    folder = parent / f"polygons-{count}"
    if (path := folder / "annotations/instances.json").exists():
        return folder
    names = enumerate(write_images(folder / "images", count), 1)
    images = [{"id": number, "file_name": f"{name}.jpg", "width": WIDTH, "height": HEIGHT} for number, name in names]
    chance = np.random.default_rng(0)
    # As in COCO's own files, the annotations of an image do not stand together.
    owners = chance.integers(1, count + 1, count * _POLYGONS_AN_IMAGE).tolist()
    annotations = [{"id": number, "image_id": owner, **_object(chance)} for number, owner in enumerate(owners, 1)]
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    path.parent.mkdir()
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return folder


def _object(chance: np.random.Generator) -> dict[str, Any]:
    """An uneven outline, from 10 to 400 pixels across. Small ones are the commonest, and have the fewest points."""
    radius = 5 * 40 ** chance.random()
    count = int(8 + 2.5 * radius**0.5)
    angles, reach = np.linspace(0, 2 * np.pi, count, endpoint=False), radius * chance.uniform(0.7, 1, (count, 1))
    centre = chance.uniform(radius, (WIDTH - radius, HEIGHT - radius))
    points = (centre + reach * np.column_stack((np.cos(angles), np.sin(angles)))).round(2)
    (x, y), start = points.T, points.min(axis=0)
    return {
        "category_id": int(chance.integers(len(CLASSES))) + 1,
        "segmentation": [points.ravel().tolist()],
        "bbox": [*start.tolist(), *(points.max(axis=0) - start).round(2).tolist()],
        "area": float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2),
        "iscrowd": 0,
    }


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
    parser.add_argument("--images", type=int, default=5000, help=f"with {_POLYGONS_AN_IMAGE} polygons each, on average")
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
