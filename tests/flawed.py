"""Small sources with one flaw each, and the options under which a run finds it."""

import numpy as np
from PIL import Image

from beam_pipelines import RunFailed
from tests.datasets import CAT, Result, encoded, picture, pictures, voc


def pair(stem="a", boxes=(CAT,), size=(100, 50)):
    return {f"{stem}.jpg": None, f"{stem}.xml": voc(f"{stem.rpartition('/')[2]}.jpg", boxes, size)}


def masked(left, right, stem="a", palette=None, stray=None):
    """An image whose mask has two halves, and perhaps one other pixel."""
    mask = Image.fromarray(np.array([[left] * 50 + [right] * 50] * 50, np.uint8))
    if palette:
        mask.putpalette(palette)
    if stray:
        mask.putpixel((0, 0), stray)
    return {f"images/{stem}.jpg": None, f"masks/{stem}.png": encoded(mask, "PNG")}


def line(text, size=(100, 50)):
    return {"a.png": encoded(picture(size), "PNG"), "a.gt.txt": text}


BLACK, RED, BLUE, NEAR_RED = (0, 0, 0), (200, 0, 0), (0, 0, 200), (198, 1, 0)
COLOURS = {"../colours.txt": "0 0 0 ground\n200 0 0 red\n0 0 200 blue"}
MAP, PALETTE = {"label_map": "../map.txt"}, {"palette": "../colours.txt"}
CAT_AND_DOG = pair("a") | pair("b", [("dog", 60, 5, 90, 25)])
HALVES = {"split": "train=0.5,val=0.5"}
# Under these, `HALVES` puts a.jpg and b.jpg both in train, and apart.
SEED_TOGETHER, SEED_APART = 0, 1
MOSTLY_TRAIN = {"split": "train=0.6,val=0.4", "seed": SEED_APART}
AUGMENTED = pictures(*(f"{'val' if number % 2 else 'train'}/cat/a_jpg.rf.{number:032x}.jpg" for number in range(8)))
COCO_FROM_0 = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 1, "category_id": 0, "bbox": [10, 10, 40, 30]}],
    "categories": [{"id": 0, "name": "cat"}],
}
D, S, C, T = "detection", "segmentation", "classification", "ctc"


def run(source, options, part):
    located = {
        name: source / value if str(value).startswith(("./", "../")) else value for name, value in options.items()
    }
    try:
        return source.convert(part, **located)
    except RunFailed as failure:
        return Result(failure.summary, source.output)
