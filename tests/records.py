"""Writes TFRecord files as other tools do."""

import io

from shardsmith import protos
from shardsmith.containers import tfrecord
from tests.datasets import CORNERS, SIZE, encoded, picture

# A class, its id, and its corners as shares.
CAT_1, DOG_2 = ("cat", 1, 0.1, 0.2, 0.5, 0.8), ("dog", 2, 0.6, 0.1, 0.9, 0.5)
_LISTS = {bytes: "bytes", float: "float", int: "int64"}


def jpeg(seed=0, size=SIZE):
    return encoded(picture(size, seed))


def serialized(features):
    """A value may stand without a list, and a text for its bytes."""
    example = protos.ExampleMessage()
    for key, given in features.items():
        values = [v.encode() if isinstance(v, str) else v for v in (given if isinstance(given, list) else [given])]
        feature = example.features.entry.add(key=key).value
        getattr(feature, _LISTS[type(values[0]) if values else float]).value.extend(values)
    return example.SerializeToString()


def record_file(*records):
    file = io.BytesIO()
    tfrecord.write_records(file, map(serialized, records))
    return file.getvalue()


def with_boxes(name, seed, *objects):
    """A record of the usual scripts."""
    names, ids, *corners = map(list, zip(*objects, strict=True)) if objects else ([] for _ in range(6))
    return {
        "image/encoded": jpeg(seed),
        "image/filename": name,
        "image/width": SIZE[0],
        "image/height": SIZE[1],
        "image/object/class/text": names,
        "image/object/class/label": ids,
        **{f"image/object/bbox/{corner}": own for corner, own in zip(CORNERS, corners, strict=True)},
    }


def cats(count, first=0):
    return [with_boxes(f"{number}.jpg", number, CAT_1) for number in range(first, first + count)]


def without(record, *keys):
    return {key: values for key, values in record.items() if not key.startswith(keys)}
