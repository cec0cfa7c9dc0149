import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shardsmith.containers.example import parse
from shardsmith.containers.wire import serialize
from shardsmith.labels.schemas import Field, Schema
from shardsmith.protos import ExampleMessage

SCHEMA = Schema("any", "encoded", (Field("b", "bytes"), Field("f", "float"), Field("image/long/" * 20, "int64")))
strings = st.one_of(st.binary(), st.integers(0, 70_000).map(bytes))


@settings(max_examples=300)
@given(
    st.lists(strings, max_size=4),
    st.lists(st.floats(width=32, allow_nan=False), max_size=40),
    st.lists(st.integers(-(2**63), 2**63 - 1)),
)
def test_protobuf_and_tensorflow_read_what_was_written(tf, texts, floats, integers):
    features = dict(zip((field.key for field in SCHEMA.fields), (texts, floats, integers), strict=True))
    payload = serialize(SCHEMA, features)
    assert parse(payload) == (features, {field.key: field.type for field in SCHEMA.fields})
    assert ExampleMessage.FromString(payload).SerializeToString() == payload
    declared = dict(zip(features, map(tf.io.VarLenFeature, (tf.string, tf.float32, tf.int64)), strict=True))
    for key, parsed in tf.io.parse_single_example(payload, declared).items():
        assert np.asarray(parsed.values).tolist() == features[key]
