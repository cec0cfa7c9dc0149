"""The second: a pandas groupby into `tf.io.TFRecordWriter`. Usage: CSV_PATH IMAGE_DIR OUTPUT_PATH"""

import io
import sys
from typing import Any

import pandas as pd
import tensorflow as tf
from PIL import Image


def byte_strings(values: list[bytes]) -> Any:
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))


def integers(values: list[int]) -> Any:
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def floats(values: list[float]) -> Any:
    return tf.train.Feature(float_list=tf.train.FloatList(value=values))


def make_example(name: str, rows: pd.DataFrame, image_dir: str, class_ids: dict[str, int]) -> Any:
    with tf.io.gfile.GFile(f"{image_dir}/{name}", "rb") as file:
        encoded = file.read()
    width, height = Image.open(io.BytesIO(encoded)).size
    boxes = [row for _, row in rows.iterrows()]
    features = {
        "image/height": integers([height]),
        "image/width": integers([width]),
        "image/filename": byte_strings([name.encode()]),
        "image/source_id": byte_strings([name.encode()]),
        "image/encoded": byte_strings([encoded]),
        "image/format": byte_strings([b"jpg"]),
        "image/object/class/text": byte_strings([box["class"].encode() for box in boxes]),
        "image/object/class/label": integers([class_ids[box["class"]] for box in boxes]),
    }
    for corner, side in (("xmin", width), ("xmax", width), ("ymin", height), ("ymax", height)):
        features[f"image/object/bbox/{corner}"] = floats([box[corner] / side for box in boxes])
    return tf.train.Example(features=tf.train.Features(feature=features))


def main(csv_path: str, image_dir: str, output_path: str) -> None:
    table = pd.read_csv(csv_path)
    class_ids = {name: number for number, name in enumerate(sorted(table["class"].unique()), 1)}
    with tf.io.TFRecordWriter(output_path) as writer:
        for name, rows in table.groupby("filename"):
            writer.write(make_example(str(name), rows, image_dir, class_ids).SerializeToString())


if __name__ == "__main__":
    main(*sys.argv[1:])
