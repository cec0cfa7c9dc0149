"""COCO to records, by `json.load` and `tf.io.TFRecordWriter`. Usage: ANNOTATION_FILE IMAGE_DIR OUTPUT_DIR

It takes each image's size from the annotations, so that it opens no image and pays for no check.
"""

import contextlib
import hashlib
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import tensorflow as tf

SHARDS = 32


def make_example(image: dict[str, Any], objects: list[dict[str, Any]], names: dict[int, bytes], data: bytes) -> Any:
    example = tf.train.Example()
    feature = example.features.feature
    width, height, boxes = image["width"], image["height"], [entry["bbox"] for entry in objects]
    feature["image/height"].int64_list.value.append(height)
    feature["image/width"].int64_list.value.append(width)
    feature["image/filename"].bytes_list.value.append(image["file_name"].encode())
    feature["image/source_id"].bytes_list.value.append(b"%d" % image["id"])
    feature["image/key/sha256"].bytes_list.value.append(hashlib.sha256(data).hexdigest().encode())
    feature["image/encoded"].bytes_list.value.append(data)
    feature["image/format"].bytes_list.value.append(b"jpeg")
    feature["image/object/bbox/xmin"].float_list.value.extend([x / width for x, _, _, _ in boxes])
    feature["image/object/bbox/ymin"].float_list.value.extend([y / height for _, y, _, _ in boxes])
    feature["image/object/bbox/xmax"].float_list.value.extend([(x + w) / width for x, _, w, _ in boxes])
    feature["image/object/bbox/ymax"].float_list.value.extend([(y + h) / height for _, y, _, h in boxes])
    feature["image/object/class/text"].bytes_list.value.extend([names[entry["category_id"]] for entry in objects])
    feature["image/object/class/label"].int64_list.value.extend([entry["category_id"] for entry in objects])
    feature["image/object/is_crowd"].int64_list.value.extend([entry["iscrowd"] for entry in objects])
    feature["image/object/area"].float_list.value.extend([entry["area"] for entry in objects])
    return example


def main(annotation_file: str, image_dir: str, output_dir: str) -> None:
    with open(annotation_file, "rb") as file:
        coco = json.load(file)
    names = {category["id"]: category["name"].encode() for category in coco["categories"]}
    objects = defaultdict(list)
    for entry in coco["annotations"]:
        objects[entry["image_id"]].append(entry)
    Path(output_dir).mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        paths = (f"{output_dir}/train-{number:05d}-of-{SHARDS:05d}.tfrecord" for number in range(SHARDS))
        writers = [stack.enter_context(tf.io.TFRecordWriter(path)) for path in paths]
        for number, image in enumerate(coco["images"]):
            data = Path(image_dir, image["file_name"]).read_bytes()
            writers[number % SHARDS].write(make_example(image, objects[image["id"]], names, data).SerializeToString())


if __name__ == "__main__":
    main(*sys.argv[1:])
