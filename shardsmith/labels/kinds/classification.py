"""Classification: one class or several for an image, under ImageNet's keys or those of the raw-pixel tutorials."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from shardsmith.labels.checks import Expectations, Problem, check_classes
from shardsmith.labels.features import Features, TypedFeatures
from shardsmith.labels.kind import Decoded, Kind, LabelForm, Parameters, Resemblance
from shardsmith.labels.overlay import ClassesById, Overlay, tag_of
from shardsmith.labels.schemas import FILENAME, IMAGE, SIZE, Field, Schema
from shardsmith.labels.summaries import LabelSummary, digest_of

_ID_KEYS = {"encoded": "image/class/label", "raw": "label"}
_NAME = Field("image/class/text", "bytes")
_MULTI_LABEL = "several classes an image"


class Classification(Kind):
    name = "classification"
    label_form = LabelForm.CLASSES
    hub_task = "image-classification"
    schemas = (
        Schema(name, "encoded", (*IMAGE, Field(_ID_KEYS["encoded"], "int64", essential=True), _NAME)),
        Schema(
            name,
            "raw",
            (Field(_ID_KEYS["raw"], "int64"), Field("image_raw", "bytes"), FILENAME, *SIZE, _NAME),
            ("image_raw", "image/height", "image/width"),
        ),
    )
    standard_keys = (_ID_KEYS["encoded"],)
    suggestive_keys = (_ID_KEYS["raw"],)

    def adapted(self, schema: Schema, parameters: Parameters) -> Schema:
        if not parameters.get("multi_label"):
            return schema
        listed = _ID_KEYS[schema.layout], _NAME.key
        fields = (dataclasses.replace(field, per="class") if field.key in listed else field for field in schema.fields)
        # The readers of format version 1 would give an image's first class, and no word of the others.
        return dataclasses.replace(schema, fields=tuple(fields), format_version=2)

    def resemblance(self, keys: Collection[str]) -> Resemblance:
        # Records of other kinds use these keys too.
        return min(super().resemblance(keys), Resemblance.WEAK)

    def foreign_schema(self, features: Features) -> Schema | None:
        schema = super().foreign_schema(features)
        return schema and self.adapted(schema, {"multi_label": len(features[_ID_KEYS["encoded"]]) != 1})

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        key = _ID_KEYS[expected.schema.layout]
        ids, names = features[key], [name.decode(errors="replace") for name in features.get(_NAME.key, ())]
        if len(set(ids)) < len(ids):
            yield Problem(f"{key} has an id twice, which Model Garden counts twice", is_minor=True)
        if not expected.ours and len(ids) > 1:
            expected.earlier[_MULTI_LABEL] = True
            yield Problem("the image has several classes, so only a multi-label reader takes it", is_minor=True)
        if not expected.ours and not ids:
            yield Problem(f"{key} has 0 values, and no record has several", unless=_MULTI_LABEL)
        yield from check_classes(ids, names, expected, self.first_id)

    def summarise(self, features: Features, names: Mapping[int, str]) -> LabelSummary:
        texts = sorted(features[_NAME.key])
        return LabelSummary(tuple(map(bytes.decode, texts)), len(texts), digest_of(b"\0".join(texts)))

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        ids = features[_ID_KEYS[schema.layout]]
        if not parameters.get("multi_label"):
            return {"label": ids[0]}
        multi_hot = np.zeros(parameters["num_classes"], np.float32)
        multi_hot[ids] = 1
        return {"label": multi_hot}

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        import tensorflow as tf

        ids = features[_ID_KEYS[schema.layout]]
        if not parameters.get("multi_label"):
            return {"label": ids}
        return {"label": tf.reduce_sum(tf.one_hot(ids, parameters["num_classes"]), axis=0)}

    def overlay(self, record: TypedFeatures, classes: ClassesById) -> Overlay:
        ids, names = record.values("int64", *_ID_KEYS.values()), record.texts(_NAME.key)
        count = len(ids) or len(names)
        if not count and any(record.features.get(key) == [] for key in _ID_KEYS.values()):
            return Overlay(remark="no class")
        tags = list(dict.fromkeys(tag_of(ids[n : n + 1], names[n : n + 1], classes) for n in range(count or 1)))
        return Overlay([tag.label for tag in tags], tags=tags)
