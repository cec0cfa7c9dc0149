"""A plain one-process script: colour masks to ids with NumPy and Pillow. Usage: SOURCE OUTPUT_PATH

It looks colours up in a table and frames its own records, so that it pays for no loop and no TensorFlow.
"""

import io
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith.containers.tfrecord import write_records
from shardsmith.containers.wire import serialize
from shardsmith.labels.kinds import schema_called
from shardsmith.labels.kinds.segmentation import MASK


def colour_table(source: Path) -> NDArray[np.uint8]:
    table = np.full(1 << 24, 255, np.uint8)
    for number, line in enumerate((source / "label_colors.txt").read_text().splitlines()):
        red, green, blue = map(int, line.split()[:3])
        table[red << 16 | green << 8 | blue] = number
    return table


def class_ids(image_path: Path, table: NDArray[np.uint8]) -> NDArray[np.uint8]:
    colours = np.asarray(Image.open(image_path.parent.parent / "labels" / f"{image_path.stem}_L.png"), np.uint32)
    ids: NDArray[np.uint8] = table[colours[..., 0] << 16 | colours[..., 1] << 8 | colours[..., 2]]
    return ids


def main(source: str, output_path: str) -> None:
    table = colour_table(Path(source))
    with open(output_path, "wb") as file:
        for path in sorted(Path(source, "images").iterdir()):
            ids = class_ids(path, table)
            Image.fromarray(ids).save(mask := io.BytesIO(), "PNG")
            features: dict[str, list[object]] = {
                "image/filename": [path.name.encode()],
                "image/encoded": [path.read_bytes()],
                "image/format": [b"png"],
                "image/height": [ids.shape[0]],
                "image/width": [ids.shape[1]],
                "image/channels": [3],
                MASK: [mask.getvalue()],
                "image/segmentation/class/format": [b"png"],
            }
            write_records(file, [serialize(schema_called("segmentation", "encoded"), features)])


if __name__ == "__main__":
    main(*sys.argv[1:])
