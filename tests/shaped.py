"""A small dataset with masks, keypoints and rotated boxes, and one with several classes an image."""

import numpy as np
from PIL import Image, ImageDraw

from tests.datasets import Folder, encoded

COUNT = 4
NAMES = ["left_tip", "right_tip", "tail"]
SIZE = 96, 64


def wedge(image, number):
    """The corners of a white triangle, which are also its keypoints. Image N has N of them, up to two."""
    left = 8 + 44 * number + image
    return [(left, 10), (left + 32, 14), (left + 10, 52)]


def build_shaped(folder, **options):
    source, images, objects = Folder(folder / "source"), [], []
    for image in range(COUNT):
        picture = Image.new("RGB", (SIZE[0] + image, SIZE[1]))
        for number in range(min(image, 2)):
            (left, top), (right, _), (_, bottom) = corners = wedge(image, number)
            ImageDraw.Draw(picture).polygon(corners, "white")
            visibility = (2, 1, 0) if number else (2, 2, 2)
            objects.append(
                {
                    "id": len(objects) + 1,
                    "image_id": image,
                    "category_id": 1,
                    "bbox": [left, top, right - left, bottom - top],
                    "segmentation": [np.ravel(corners).tolist()],
                    "keypoints": np.column_stack([corners, visibility]).ravel().tolist(),
                }
            )
        source.write(f"{image}.png", encoded(picture, "PNG"))
        images.append({"id": image, "file_name": f"{image}.png", "width": picture.width, "height": picture.height})
    category = {"id": 1, "name": "wedge", "keypoints": NAMES, "skeleton": [[1, 2], [1, 3]]}
    source.fill({"objects.json": {"images": images, "annotations": objects, "categories": [category]}})
    return source.convert(**{"include": ["masks", "keypoints", "rotated"], **options}).output


CLASSES = {"0.jpg": [], "1.jpg": ["dog"], "2.jpg": ["cat", "dog"], "3.jpg": ["cat", "dog", "owl"]}


def build_multi_label(folder, **options):
    rows = "".join(f"{name},{';'.join(own)}\n" for name, own in CLASSES.items())
    source = Folder(folder / "source", "classification")
    return (
        source.fill(dict.fromkeys(CLASSES) | {"labels.csv": f"filename,labels\n{rows}"})
        .convert(multi_label=True, **options)
        .output
    )
