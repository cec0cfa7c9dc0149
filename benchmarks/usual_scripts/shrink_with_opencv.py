"""VOC to records of shrunk images, by OpenCV and TensorFlow in 2 processes. Usage: CORPUS OUTPUT_DIR MAX_SIDE"""

import hashlib
import multiprocessing
import sys
from pathlib import Path
from typing import Any

import cv2
import tensorflow as tf

from benchmarks.usual_scripts.voc_objects import CORNERS, read_voc

PROCESSES = 2


def make_example(row: dict[str, Any], images: Path, max_side: int) -> Any:
    image = cv2.imread(str(images / row["filename"]))
    assert image is not None
    if (scale := max_side / max(image.shape[:2])) < 1:
        size = round(image.shape[1] * scale), round(image.shape[0] * scale)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    example = tf.train.Example()
    feature = example.features.feature
    feature["image/encoded"].bytes_list.value.append(data)
    feature["image/format"].bytes_list.value.append(b"jpeg")
    feature["image/filename"].bytes_list.value.append(row["filename"].encode())
    feature["image/key/sha256"].bytes_list.value.append(hashlib.sha256(data).hexdigest().encode())
    feature["image/height"].int64_list.value.append(image.shape[0])
    feature["image/width"].int64_list.value.append(image.shape[1])
    feature["image/object/class/text"].bytes_list.value.extend(name.encode() for name in row["names"])
    for at, corner in enumerate(CORNERS):
        side = row["height" if at % 2 else "width"]
        feature[f"image/object/bbox/{corner}"].float_list.value.extend(box[at] / side for box in row["boxes"])
    return example


def write(annotations: list[Path], images: Path, shard: str, max_side: int) -> None:
    cv2.setNumThreads(1)  # The processes fill the cores.
    with tf.io.TFRecordWriter(shard) as writer:
        for path in annotations:
            writer.write(make_example(read_voc(path), images, max_side).SerializeToString())


def main(corpus: str, output: str, max_side: str) -> None:
    paths, images = sorted(Path(corpus).glob("annotations/*.xml")), Path(corpus, "images")
    tasks = [(paths[at::PROCESSES], images, f"{output}/{at}.tfrecord", int(max_side)) for at in range(PROCESSES)]
    # Forked, so that TensorFlow is imported only once.
    with multiprocessing.get_context("fork").Pool(PROCESSES) as pool:
        pool.starmap(write, tasks)


if __name__ == "__main__":
    main(*sys.argv[1:])
