"""Builds a seeded COCO file for the images of the Pascal VOC corpus, with seven polygons an image."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import CLASSES, HEIGHT, WIDTH, build_corpus

ANNOTATIONS = "annotations/instances.json"

POLYGONS_AN_IMAGE = 7
# This makes an annotation about 540 bytes, as in COCO's own files.
_FEWEST_POINTS = 9


def build_coco_corpus(parent: Path, count: int) -> Path:
    """A folder with `ANNOTATIONS`, and a link to the VOC corpus's images. Keeps one that an earlier call finished."""
    folder = parent / f"coco-{count}"
    if (path := folder / ANNOTATIONS).exists():
        return folder
    originals = build_corpus(parent, count).resolve() / "images"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (link := folder / "images").exists():
        link.symlink_to(originals)
    write_coco(path, sorted(image.name for image in originals.iterdir()), _FEWEST_POINTS)
    return folder


def write_coco(path: Path, names: list[str], fewest_points: int) -> None:
    """Writes a COCO file for images of the corpus's size. It is never seen half written."""
    images = [{"id": at, "file_name": name, "width": WIDTH, "height": HEIGHT} for at, name in enumerate(names, 1)]
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    chance = np.random.default_rng(0)
    # As in COCO's own files, the annotations of an image do not stand together.
    owners = chance.integers(1, len(names) + 1, len(names) * POLYGONS_AN_IMAGE).tolist()
    with (unfinished := path.with_name(f".{path.name}")).open("w") as file:
        file.write(f'{{"images": {json.dumps(images)}, "annotations": [')
        for number, owner in enumerate(owners, 1):
            entry = {"id": number, "image_id": owner, **_object(chance, fewest_points)}
            file.write(", " * (number > 1) + json.dumps(entry))
        file.write(f'], "categories": {json.dumps(categories)}}}')
    unfinished.replace(path)


def _object(chance: np.random.Generator, fewest_points: int) -> dict[str, Any]:
    """An uneven outline, from 10 to 400 pixels across. Small ones are the commonest, and have the fewest points."""
    radius = 5 * 40 ** chance.random()
    count = int(fewest_points + 2.5 * radius**0.5)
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
