"""What the kinds of text share: a line's text, and an id for each of its characters."""

from collections.abc import Iterator, Mapping

from shardsmith.labels import record_keys
from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features, TypedFeatures
from shardsmith.labels.histograms import Histogram
from shardsmith.labels.kind import CHARACTERS, Decoded, Kind, LabelForm, Parameters
from shardsmith.labels.overlay import ClassesById, Label, Overlay, Size, label_of
from shardsmith.labels.schemas import Field, Schema
from shardsmith.labels.summaries import LabelSummary, digest_of
from shardsmith.statistics import Statistics

TEXT = Field("image/text", "bytes")
IDS = Field("image/unpadded_class", "int64", per="character")
# The same ids, as the raw-pixel tutorials name them.
RAW_IDS = Field("label", "int64", per="character")
# The ids again, padded with nulls to one length.
PADDED_IDS = Field("image/class", "int64", per="position", essential=True)


class TextKind(Kind):
    """The base of the kinds whose label is a line of text."""

    unit = "characters"
    label_form = LabelForm.TEXT
    hub_task = "image-to-text"
    vocabulary = CHARACTERS
    is_line = True
    histograms = (
        Histogram("text_lengths", "texts_by_length", None, "Text lengths", "Texts, by their number of characters"),
    )

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        if not expected.ours:
            return
        ids, text = features[ids_key(expected.schema)], features[TEXT.key][0].decode(errors="replace")
        if not ids:
            yield Problem("the text is empty")
        pairs = zip(ids, text, strict=False)
        if len(ids) != len(text) or any(character not in expected.classes.get(n, ()) for n, character in pairs):
            yield Problem(f"the ids do not spell {text!r} in the charset")

    def summarise(self, features: Features, names: Mapping[int, str]) -> LabelSummary:
        text = features[TEXT.key][0].decode()
        return LabelSummary(tuple(sorted(set(text))), len(text), digest_of(features[TEXT.key][0]))

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        return {"text": features[TEXT.key][0].decode(), "length": len(features[ids_key(schema)])}

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        import tensorflow as tf

        return {"text": features[TEXT.key], "length": tf.size(features[ids_key(schema)])}

    def overlay(self, record: TypedFeatures, classes: ClassesById) -> Overlay:
        ids, text = record.values("int64", *record_keys.CHARACTER_IDS), "".join(record.texts(*record_keys.TEXTS)[:1])
        # The stored text tells apart the characters that share an id.
        labels = list(map(Label, ids, text)) if len(text) == len(ids) else [label_of(n, classes) for n in ids]
        labels = labels or [Label(None, character) for character in text]
        return Overlay(labels, text=_spelling(record, classes))

    def count(self, overlay: Overlay, size: Size | None, statistics: Statistics) -> None:
        super().count(overlay, size, statistics)
        statistics["texts_by_length"][str(len(overlay.labels))] += 1


def ids_key(schema: Schema) -> str:
    """The key of the characters' ids, without padding."""
    return next(field.key for field in schema.fields if field.per == IDS.per)


def _spelling(record: TypedFeatures, classes: ClassesById) -> str:
    """What the ids spell, which is what a model learns. With no charset, the stored text."""
    ids = record.values("int64", *record_keys.CHARACTER_IDS, PADDED_IDS.key)
    if classes and ids:
        return "".join(classes[number].name for number in ids if number in classes)
    return next(iter(record.texts(*record_keys.TEXTS)), " ".join(map(str, ids)))
