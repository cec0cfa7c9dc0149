"""What people write to get YOLO's files from TFRecords: python records_to_yolo.py DATASET OUTPUT"""

import sys
from pathlib import Path

import tensorflow as tf


def main(dataset: Path, output: Path) -> None:
    for folder in ("images", "labels"):
        (output / folder).mkdir(parents=True)
    for payload in tf.data.TFRecordDataset(sorted(map(str, dataset.glob("*.tfrecord")))).as_numpy_iterator():
        features = tf.train.Example.FromString(payload).features.feature
        name = Path(features["image/filename"].bytes_list.value[0].decode())
        (output / "images" / name).write_bytes(features["image/encoded"].bytes_list.value[0])
        sides = (features[f"image/object/bbox/{side}"].float_list.value for side in ("xmin", "ymin", "xmax", "ymax"))
        rows = [
            f"{label - 1} {(left + right) / 2:.6f} {(top + bottom) / 2:.6f} {right - left:.6f} {bottom - top:.6f}\n"
            for label, left, top, right, bottom in zip(
                features["image/object/class/label"].int64_list.value, *sides, strict=True
            )
        ]
        (output / "labels" / name.with_suffix(".txt")).write_text("".join(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
