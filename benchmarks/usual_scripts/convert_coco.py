"""A plain one-process script: COCO to records with masks, by pycocotools and Pillow. Usage: SOURCE OUTPUT_PATH

It frames its own records and opens no image, so that it pays for no TensorFlow and no check.
"""

import hashlib
import io
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from pycocotools.coco import COCO

from shardsmith.containers.tfrecord import write_records
from shardsmith.containers.wire import serialize
from shardsmith.labels.kinds import schema_called


def mask_png(coco: COCO, annotation: dict[str, Any]) -> bytes:
    Image.fromarray(coco.annToMask(annotation)).save(output := io.BytesIO(), "PNG")
    return output.getvalue()


def main(source: str, output_path: str, count: int | None = None) -> None:
    coco = COCO(Path(source, "annotations/instances.json"))
    schema = schema_called("detection", "encoded", {"include": ["masks"]})
    with open(output_path, "wb") as file:
        for image in list(coco.imgs.values())[:count]:
            data = Path(source, "images", image["file_name"]).read_bytes()
            objects, width, height = coco.imgToAnns[image["id"]], image["width"], image["height"]
            boxes = [entry["bbox"] for entry in objects]
            features: dict[str, list[Any]] = {
                "image/filename": [image["file_name"].encode()],
                "image/encoded": [data],
                "image/format": [b"jpeg"],
                "image/height": [height],
                "image/width": [width],
                "image/source_id": [b"%d" % image["id"]],
                "image/key/sha256": [hashlib.sha256(data).hexdigest().encode()],
                "image/object/bbox/xmin": [x / width for x, _, _, _ in boxes],
                "image/object/bbox/ymin": [y / height for _, y, _, _ in boxes],
                "image/object/bbox/xmax": [(x + w) / width for x, _, w, _ in boxes],
                "image/object/bbox/ymax": [(y + h) / height for _, y, _, h in boxes],
                "image/object/class/text": [coco.cats[entry["category_id"]]["name"].encode() for entry in objects],
                "image/object/class/label": [entry["category_id"] for entry in objects],
                "image/object/difficult": [0] * len(objects),
                "image/object/truncated": [0] * len(objects),
                "image/object/is_crowd": [entry["iscrowd"] for entry in objects],
                "image/object/view": [b"Unspecified"] * len(objects),
                "image/object/area": [entry["area"] for entry in objects],
                "image/object/mask": [mask_png(coco, entry) for entry in objects],
            }
            write_records(file, [serialize(schema, features)])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
