"""Reads `tf.train.Example` as plain lists, without TensorFlow."""

from google.protobuf.message import DecodeError

from shardsmith.labels.features import Features
from shardsmith.memory import require_memory
from shardsmith.protos import ExampleMessage


def parse(payload: bytes) -> tuple[Features, dict[str, str]]:
    """The values of each key, and the type of each key that states one. Raises ValueError."""
    try:
        example = ExampleMessage.FromString(payload)
    except DecodeError:
        require_memory(len(payload))  # Protobuf reports a lack of it in the same way.
        raise ValueError("the record is no tf.train.Example") from None
    features, types = {}, {}
    for entry in example.features.entry:
        key, feature = entry.key, entry.value
        if value_type := feature.WhichOneof("type"):
            features[key] = getattr(feature, value_type).value[:]
            types[key] = value_type
        else:
            features[key] = []
    return features, types
