"""Beam as its guides would have it: image bytes joined by CoGroupByKey, into `WriteToTFRecord`. Usage: CORPUS PREFIX"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import apache_beam as beam
import tensorflow as tf
from apache_beam.io import fileio
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

CORNERS = {"xmin": "width", "ymin": "height", "xmax": "width", "ymax": "height"}


def boxes_in(file: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    root = ElementTree.fromstring(file.read())
    size = {side: int(root.findtext(f"size/{side}", "")) for side in ("width", "height")}
    for thing in root.findall("object"):
        corners = {name: int(thing.findtext(f"bndbox/{name}", "")) / size[side] for name, side in CORNERS.items()}
        yield root.findtext("filename", ""), {"name": thing.findtext("name", ""), **size, **corners}


def named_bytes(file: Any) -> tuple[str, bytes]:
    return Path(file.metadata.path).name, file.read()


def to_example(joined: tuple[str, dict[str, list[Any]]]) -> bytes:
    name, boxes, (image,) = joined[0], joined[1]["boxes"], joined[1]["image"]
    example = tf.train.Example()
    feature = example.features.feature
    feature["image/filename"].bytes_list.value.append(name.encode())
    feature["image/encoded"].bytes_list.value.append(image)
    feature["image/object/class/text"].bytes_list.value.extend(box["name"].encode() for box in boxes)
    feature["image/object/class/label"].int64_list.value.extend(int(box["name"][-2:]) + 1 for box in boxes)
    for side in ("width", "height"):
        feature[f"image/{side}"].int64_list.value.append(boxes[0][side])
    for corner in CORNERS:
        feature[f"image/object/bbox/{corner}"].float_list.value.extend(box[corner] for box in boxes)
    return bytes(example.SerializeToString())


def main(corpus: str, prefix: str) -> None:
    # The engine behind DirectRunner, which would first try to download Prism.
    with beam.Pipeline(FnApiRunner()) as pipeline:

        def files(part: str) -> Any:
            return pipeline | part >> (fileio.MatchFiles(f"{corpus}/{part}/*") | fileio.ReadMatches())

        (
            {"boxes": files("annotations") | beam.FlatMap(boxes_in), "image": files("images") | beam.Map(named_bytes)}
            | beam.CoGroupByKey()
            | beam.Map(to_example)
            | beam.io.WriteToTFRecord(prefix, file_name_suffix=".tfrecord")
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
