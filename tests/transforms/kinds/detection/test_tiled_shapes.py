"""Through EXIF rotation, --max-side and --tile, shapes stay on the pixels that they marked.

Each picture shows its one object's mask in red, its keypoints in green and its rotated box in blue.
"""

import io
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks

from beam_pipelines import Options
from shardsmith.statistics import Statistics
from tests.datasets import encoded
from tests.transforms.kinds.detection.test_shapes import ALL, STORED_AS, Written
from transforms import Box, Drawing, Example
from transforms.formats import rasters, shapes
from transforms.images.checking import check_image
from transforms.kinds.detection.kind import Detection
from transforms.kinds.kind import Encoding

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # In pycocotools' decoder.


def drawn(points, width, height):
    return coco_masks.decode(coco_masks.frPyObjects([np.ravel(points).tolist()], height, width))[..., 0]


def scene(chance):
    """The pixels, and the object."""
    width, height = chance.integers(100, 160, 2).tolist()
    centre, angle = chance.uniform(40, (width - 40, height - 40)), chance.uniform(0, np.pi)
    across, down = chance.uniform(14, 27, (2, 1)) * [(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))]
    corners = centre + np.array([-across - down, across - down, across + down, down - across])
    # Neither a mirror nor a turn leaves this outline as it is.
    outline = [corners[0], corners[1], centre + across, centre + down / 2 - across]
    keypoints = np.floor([centre + across / 2, centre - down / 2, centre - across / 2]).astype(int).tolist()
    pixels = np.stack([drawn(outline, width, height), np.zeros((height, width)), drawn(corners, width, height)], 2)
    for x, y in keypoints:
        pixels[y - 2 : y + 3, x - 2 : x + 3, 1] = 1
    box = shapes.with_corners(Box("roof", 0, 0, 0, 0), tuple(map(tuple, corners.tolist())))
    box = box._replace(keypoints=tuple((x + 0.5, y + 0.5, 2) for x, y in keypoints))
    if chance.random() < 0.5:
        return pixels, box._replace(outline=(tuple(np.ravel(outline).tolist()),))
    return pixels, box._replace(raster=rasters.from_bitmap(pixels[..., 0] > 0))


def tiles_of(data, drawing, **options):
    kind, counts = Detection.of(Options(include=ALL, **options).settings), Statistics()
    kind.survey((drawing,), counts)
    encoding = Encoding({"roof": 1}, 1, [], None, kind.decide(counts, []))
    example = Example("a.png", "a.png", None, ("train",), (drawing,))
    tiles, _ = kind.cut(example, check_image("a.png", data, kind.images), encoding)
    return [(tile.window, Written(kind.encode_tile(tile, encoding).features, [], {})) for tile in tiles]


def distances_inside(corners, shape):
    """How far each pixel's centre lies inside clockwise corners. It is negative outside."""
    rows, columns = np.indices(shape) + 0.5
    sides = zip(corners, np.roll(corners, -1, 0) - corners, strict=True)
    return np.min([(dx * (rows - y) - dy * (columns - x)) / np.hypot(dx, dy) for (x, y), (dx, dy) in sides], 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_masks_keypoints_and_corners_stay_on_their_pixels(orientation):
    chance, exif, seen = np.random.default_rng(orientation), Image.Exif(), Counter()
    exif[0x0112] = orientation
    for number in range(8):
        pixels, box = scene(chance)
        pixels = (pixels * 255).astype(np.uint8)
        labelled, is_shrunk, is_sized = ("upright", "stored")[number % 2], number & 2, number & 4
        stored = np.dstack([STORED_AS.get(orientation, np.array)(pixels[..., at]) for at in range(3)])
        side = int(chance.integers(50, 90))
        for (left, top, right, bottom), tile in tiles_of(
            encoded(Image.fromarray(stored if labelled == "upright" else pixels), "PNG", exif=exif),
            Drawing("a.json", 0, pixels.shape[1::-1] if is_sized else None, (box,)),
            tile=side,
            tile_overlap=chance.choice([0, 0.3]),
            max_side=int(side * chance.uniform(0.5, 0.9)) if is_shrunk else None,
            exif=labelled,
        ):
            if not tile.masks:
                continue
            red, green, blue = np.asarray(Image.open(io.BytesIO(tile.features["image/encoded"][0]))).transpose(2, 0, 1)
            (mask,) = tile.masks
            if is_shrunk:
                assert mask[red > 235].all() and not mask[red < 20].any()
            else:
                np.testing.assert_array_equal(mask * 255, red)
            visibilities = list(tile.features["image/object/keypoint/visibility"])
            assert visibilities == [2 * (left < x < right and top < y < bottom) for x, y, _ in box.keypoints]
            assert all(green[int(y), int(x)] > 200 for x, y in tile.points("keypoint")[np.nonzero(visibilities)])
            inside = distances_inside(tile.points("rbox"), blue.shape)
            assert blue[inside > 1].min() > 200 and blue[inside < -1].max() < 55
            seen.update(
                shrunk=bool(is_shrunk),
                unshrunk=not is_shrunk,
                cut=tile.features["image/object/truncated"][0],
                moved=left > 0 and top > 0,
                visible=2 in visibilities,
                absent=0 in visibilities,
            )
    assert len(seen) == 6 and min(seen.values()) >= 2, seen
