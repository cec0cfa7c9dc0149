"""A small dataset of each kind and layout. Example N is N pixels wider than the first, and has a white marker."""

import numpy as np
from PIL import Image

from tests.datasets import Folder, encoded, voc

COUNT = 10
WORDS = ["a", "be", "see", "door", "Écho", "f g", "猫", "hh", "i", "jam"]
CASES = {
    "detection": {},
    "segmentation": {},
    "classification": {},
    "classification raw": {"layout": "raw"},
    "fsns": {"size": "80x24", "views": 2, "max_length": 6},
    "fsns raw": {"size": "80x24", "views": 2, "max_length": 6, "encode": "raw"},
    "ctc": {"height": 24},
    "ctc raw": {"height": 24, "layout": "raw", "channels": 3},
}


def marker(number):
    return 2 + number, 4, 14 + number, 12


def pixels(number):
    image = np.zeros((24, 40 + number, 3), np.uint8)
    left, top, right, bottom = marker(number)
    image[top:bottom, left:right] = 255
    return image


def number_of(filename):
    return int(filename.removesuffix(".png")[-1])


def build(case, folder, **options):
    source = Folder(folder / "source", case.split()[0])
    for number in range(COUNT):
        path = f"{'even' if number % 2 == 0 else 'odd'}/{number}" if source.kind == "classification" else str(number)
        source.write(f"{path}.png", encoded(Image.fromarray(pixels(number)), "PNG"))
        if source.kind == "detection":
            boxes = [("marker", *marker(number)), ("other", 0, 0, 1, 2)][: number % 3]
            source.write(f"{number}.xml", voc(f"{number}.png", boxes, (40 + number, 24)))
        elif source.kind == "segmentation":
            mask = pixels(number)[..., 0] // 255
            mask[-1] = 255
            source.write(f"{number}_mask.png", encoded(Image.fromarray(mask), "PNG"))
        elif source.kind != "classification":
            source.write(f"{number}.gt.txt", WORDS[number])
    return source.convert(**{"shards": 3, **CASES[case], **options}).output


def build_numbered(folder, first=0, count=47, **options):
    """A classification dataset in 7 shards, whose images tell their numbers by their names and their pixels."""
    source = Folder(folder / "source", "classification")
    for number in range(first, first + count):
        source.write(f"{'ab'[number % 2]}/{number}.png", encoded(Image.new("RGB", (4, 4), (number, 0, 0)), "PNG"))
    return source.convert(**{"shards": 7, **options}).output
