"""Draws examples/shapes, a small Pascal VOC dataset with two of the flaws that real ones have.

It also writes the same boxes in the form of a Label Studio export, with a class that is spelt in two ways.
"""

import json
import random
from pathlib import Path
from typing import Any

from lxml import etree
from lxml.builder import E
from PIL import Image, ImageDraw

FOLDER = Path(__file__).parent / "shapes"
EXPORT = FOLDER.parent / "label-studio/export.json"
WIDTH, HEIGHT = 240, 160
COLOURS = {"circle": (226, 87, 76), "square": (52, 120, 198), "triangle": (242, 177, 52)}
SPLITS = {"train": range(18), "val": range(18, 24)}

Corners = tuple[int, int, int, int]


def draw_scene(chance: random.Random) -> tuple[Image.Image, list[tuple[str, Corners]]]:
    shade = chance.randint(215, 245)
    image = Image.new("RGB", (WIDTH, HEIGHT), (shade, shade, shade - 8))
    pen, boxes = ImageDraw.Draw(image), []
    for column in sorted(chance.sample(range(3), chance.randint(1, 3))):
        name, side = chance.choice(list(COLOURS)), chance.randint(30, 70)
        left, top = 80 * column + chance.randint(2, 78 - side), chance.randint(2, HEIGHT - side - 2)
        right, bottom = left + side, top + side
        if name == "triangle":  # Pillow also paints the last row and column, which a box leaves out.
            pen.polygon([(left, bottom - 1), (right - 1, bottom - 1), (left + side // 2, top)], COLOURS[name])
        else:
            (pen.ellipse if name == "circle" else pen.rectangle)((left, top, right - 1, bottom - 1), COLOURS[name])
        boxes.append((name, (left, top, right, bottom)))
    return image, boxes


def annotation(filename: str, boxes: list[tuple[str, Corners]]) -> bytes:
    objects = [
        E.object(E.name(name), E.bndbox(*map(E, ("xmin", "ymin", "xmax", "ymax"), map(str, corners))))
        for name, corners in boxes
    ]
    size = E.size(E.width(str(WIDTH)), E.height(str(HEIGHT)), E.depth("3"))
    return etree.tostring(E.annotation(E.filename(filename), size, *objects), pretty_print=True)


def task(number: int, boxes: list[tuple[str, Corners]]) -> dict[str, Any]:
    """An image's boxes as Label Studio exports them, in percent."""
    results = []
    for name, (left, top, right, bottom) in boxes:
        shares = left / WIDTH, top / HEIGHT, (right - left) / WIDTH, (bottom - top) / HEIGHT
        value = {key: round(100 * share, 3) for key, share in zip(("x", "y", "width", "height"), shares, strict=True)}
        label = "Circle" if name == "circle" and number >= 20 else name
        size = {"original_width": WIDTH, "original_height": HEIGHT}
        results.append({"type": "rectanglelabels", **size, "value": {**value, "rectanglelabels": [label]}})
    image = f"/data/upload/1/{number:03d}.jpg"
    return {"id": number + 1, "data": {"image": image}, "annotations": [{"result": results}]}


def main() -> None:
    for part in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (FOLDER / part).mkdir(parents=True, exist_ok=True)
    chance, tasks = random.Random(7), []
    for split, numbers in SPLITS.items():
        (FOLDER / f"ImageSets/Main/{split}.txt").write_text("".join(f"{number:03d}\n" for number in numbers))
        for number in numbers:
            image, boxes = draw_scene(chance)
            tasks.append(json.dumps(task(number, boxes)))
            if number == 3:  # A stray click.
                boxes.append(("circle", (120, 80, 120, 80)))
            named = number - 1 if number == 9 else number  # A copied file that kept its tag.
            image.save(FOLDER / f"JPEGImages/{number:03d}.jpg", quality=85)
            (FOLDER / f"Annotations/{number:03d}.xml").write_bytes(annotation(f"{named:03d}.jpg", boxes))
    EXPORT.parent.mkdir(exist_ok=True)
    EXPORT.write_text("[\n" + ",\n".join(tasks) + "\n]\n")


if __name__ == "__main__":
    main()
