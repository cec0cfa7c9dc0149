"""The peak memory of tiling one image of 10,000 x 10,000 pixels.

python -m benchmarks.tiles FOLDER
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import measure

SIDE, OBJECTS = 10_000, 500
_BAND = 500
TILES = ("--tile", "1024", "--tile-overlap", "0.2")
# Each with its kind, its labels and its flags.
CASES = {
    "Boxes": ("detection", "objects.json"),
    "Instance masks": ("detection", "objects.json", "--include", "masks"),
    "Segmentation, ids": ("segmentation", "ids", "--masks", "ids"),
    "Segmentation, colours": ("segmentation", "colours", "--masks", "colours", "--palette", "voc"),
}


def write_image(path: Path) -> None:
    """Smooth colours with grain, which compress about as a photograph does."""
    chance = np.random.default_rng(0)
    smooth = Image.fromarray(chance.integers(0, 240, (20, 20, 3), np.uint8)).resize((SIDE, _BAND))
    band = Image.fromarray(np.asarray(smooth) + chance.integers(0, 16, (_BAND, SIDE, 3), np.uint8))
    image = Image.new("RGB", (SIDE, SIDE))
    for top in range(0, SIDE, _BAND):
        image.paste(band, (0, top))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=90, compress_level=1, dpi=(300, 300))


def write_labels(folder: Path) -> None:
    """The same objects as COCO's polygons, as a mask of ids and as a mask of colours."""
    places = np.random.default_rng(1).integers((0, 0, 20, 20), (SIDE - 200, SIDE - 200, 200, 200), (OBJECTS, 4))
    mask, objects = Image.new("L", (SIDE, SIDE)), []
    for number, (x, y, width, height) in enumerate(places.tolist(), 1):
        mask.paste(1, (x, y, x + width, y + height))
        outline = [x, y, x + width, y, x + width, y + height, x, y + height]
        shape = {"bbox": [x, y, width, height], "segmentation": [outline]}
        objects.append({"id": number, "image_id": 1, "category_id": 1, **shape})
    images = [{"id": 1, "file_name": "scene.jpg", "width": SIDE, "height": SIDE}]
    coco = {"images": images, "categories": [{"id": 1, "name": "roof"}], "annotations": objects}
    for name in ("ids", "colours"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "objects.json").write_text(json.dumps(coco))
    mask.save(folder / "ids/scene.png", compress_level=1)
    mask.putpalette([0, 0, 0, 128, 0, 0])
    mask.convert("RGB").save(folder / "colours/scene.png", compress_level=1)


def arguments(case: str, folder: Path, images: str) -> list[str]:
    """The words of the command that tiles a case, with the image in the folder `images`."""
    kind, *words = (str(folder / word) if (folder / word).exists() else word for word in CASES[case])
    return ["convert", kind, *words, "--images", str(folder / images), *TILES, "--output", str(folder / "out")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    write_labels(folder)
    for extension in ("jpg", "png"):
        write_image(image := folder / extension / f"scene.{extension}")
        for case in CASES:
            result = measure([[sys.executable, "-m", "beam_pipelines", *arguments(case, folder, extension), "--force"]])
            print(f"{case}, {image.name} of {image.stat().st_size / 1e6:.0f} MB: {result.total_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
