"""FSNS: text of a fixed length on views of a fixed size, as attention_ocr reads it."""

from collections.abc import Iterator

import numpy as np

from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features
from shardsmith.labels.kind import Decoded, Parameters, says_raw
from shardsmith.labels.kinds.text import IDS, PADDED_IDS, TEXT, TextKind
from shardsmith.labels.schemas import DESCRIPTION, IMAGE, Field, Schema

CONFIG_FILE = "fsns_config.json"
_USED_WIDTH = Field("image/orig_width", "int64")
_LABEL = _USED_WIDTH, PADDED_IDS, TEXT, IDS


class Fsns(TextKind):
    name = "fsns"
    schemas = (
        Schema(name, "encoded", (*IMAGE, *_LABEL)),
        Schema(name, "raw", (*DESCRIPTION, Field("image/encoded", "bytes", essential=True), *_LABEL)),
    )
    side_files = (CONFIG_FILE,)
    standard_keys = (PADDED_IDS.key,)

    def foreign_schema(self, features: Features) -> Schema | None:
        return self.schema("raw" if says_raw(features) else "encoded") if "image/encoded" in features else None

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        yield from super().check(features, expected)
        ids, padded = features.get(IDS.key, []), features[PADDED_IDS.key]
        if padded[: len(ids)] != ids:
            yield Problem("image/class does not start with image/unpadded_class")
        if expected.ours:
            length, null, shape = (expected.parameters[key] for key in ("max_length", "null_id", "image_shape"))
            if padded[len(ids) :] != [null] * (length - len(ids)) or len(padded) != length:
                yield Problem(f"image/class is not padded to {length} with the null id {null}")
            if [*features["image/height"], *features["image/width"]] != shape[:2]:
                yield Problem(f"the image is not {shape[1]}x{shape[0]}")
            if not 0 < features[_USED_WIDTH.key][0] <= shape[1]:
                yield Problem("image/orig_width is not within the image")

    def image_size(self, parameters: Parameters) -> tuple[int, int]:
        height, width, _ = parameters["image_shape"]
        return width, height

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        return super().to_numpy(features, schema, parameters) | {
            "label": np.array(features[PADDED_IDS.key], np.int64),
            "views": parameters["views"] * features[_USED_WIDTH.key][0] // features["image/width"][0],
        }

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        import tensorflow as tf

        return super().to_tensorflow(features, schema, parameters) | {
            "label": tf.ensure_shape(features[PADDED_IDS.key], [parameters["max_length"]]),
            "views": parameters["views"] * features[_USED_WIDTH.key] // features["image/width"],
        }
