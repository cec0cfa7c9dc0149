"""A split as a parsed, decoded `tf.data.Dataset`."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from shardsmith import storage
from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import RESTORE, UsageError
from shardsmith.labels.kinds import KINDS
from shardsmith.readers.plain import Reader

__all__ = ["load", "resize"]

_Example = dict[str, Any]

_DTYPES = {"bytes": tf.string, "int64": tf.int64, "float": tf.float32}
_SHARDS_AT_ONCE = 16


def load(
    folder: storage.StrPath,
    split: str = "train",
    *,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    shuffle_buffer: int = 1024,
    transform: Callable[[_Example], Any] | None = None,
    drop_remainder: bool = False,
    num_replicas: int = 1,
    rank: int = 0,
) -> Any:
    """A split as a `tf.data.Dataset`. Each pass gives every example once, as a dict. See docs/readers.md for the keys.

    `transform` runs on each example before batching. With `num_replicas`, each `rank` gets a part of its own.
    """
    if not 0 <= rank < num_replicas:
        raise UsageError(f"rank {rank} is not one of {num_replicas} replicas. Count ranks from 0.")
    reader = Reader(folder, split)
    manifest, paths = reader.manifest, reader.paths
    # Whole shards for each rank spare it reading the others' records, but need a fair share of shards.
    by_shard = len(paths) % num_replicas == 0
    own = slice(rank, None, num_replicas) if by_shard else slice(None)
    own_paths, own_counts = paths[own], [shard.examples for shard in manifest.splits[split].shards[own]]

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def read(path: Any, count: Any) -> Any:
        records = _counted(manifest.container.tensorflow_records(path, manifest.schema), path, count)
        return records if by_shard else records.shard(num_replicas, rank)

    dataset = tf.data.Dataset.from_tensor_slices((own_paths, tf.constant(own_counts, tf.int64)))
    if shuffle:
        dataset = dataset.shuffle(len(own_paths), seed)
    at_once = min(len(own_paths), _SHARDS_AT_ONCE)
    dataset = dataset.interleave(read, cycle_length=at_once, num_parallel_calls=tf.data.AUTOTUNE)
    if num_replicas == 1:
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(reader)))
    if shuffle:
        dataset = dataset.shuffle(shuffle_buffer, seed)
    dataset = dataset.map(
        tf.autograph.experimental.do_not_convert(lambda record: _decode(record, manifest)), tf.data.AUTOTUNE
    )
    if transform:
        dataset = dataset.map(transform, tf.data.AUTOTUNE)
    if batch_size:
        dataset = _batched(dataset, manifest, batch_size, drop_remainder)
    return dataset.prefetch(tf.data.AUTOTUNE)


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def resize(example: _Example, size: tuple[int, int]) -> _Example:
    """Stretches an example to a height and a width, for a `transform`. Boxes, masks and points follow the image."""
    image = example["image"]
    scale = tf.cast(size[::-1], tf.float32) / tf.cast(tf.shape(image)[1::-1], tf.float32)
    stretched = tf.image.resize(image, size, antialias=True)
    changed = {"image": tf.saturate_cast(tf.round(stretched), image.dtype) if image.dtype.is_integer else stretched}
    for key, value in example.items():
        if key == "boxes":
            changed[key] = value * tf.tile(scale, [2])
        elif key in ("keypoints", "rotated_boxes"):
            changed[key] = value * scale
        elif key in ("mask", "masks"):
            changed[key] = tf.image.resize(value[..., None], size, "nearest")[..., 0]
        elif key == "width":
            changed[key] = tf.cast(size[1], value.dtype)
    return example | changed


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def _counted(records: Any, path: Any, count: Any) -> Any:
    """The records of one shard. Unlike `assert_cardinality`, this names the shard if there are more or fewer."""
    fault = tf.strings.join([path, ": does not have the ", tf.as_string(count), f" records of the manifest. {RESTORE}"])

    def checked(number: Any, record: Any) -> Any:
        with tf.control_dependencies([tf.debugging.Assert(tf.equal(record == b"", number == count), [fault])]):
            return tf.identity(record)

    # No record of ours is empty, so an empty one marks the end.
    marked = records.concatenate(tf.data.Dataset.from_tensors(b""))
    return marked.enumerate().map(checked).filter(lambda record: record != b"")


def _decode(record: Any, manifest: Manifest) -> _Example:
    kind, schema, parameters = KINDS[manifest.kind], manifest.schema, manifest.parameters
    declared = {
        field.key: tf.io.FixedLenSequenceFeature((), _DTYPES[field.type], allow_missing=True)
        if field.per
        else tf.io.FixedLenFeature((), _DTYPES[field.type])
        for field in schema.fields
    }
    features = tf.io.parse_single_example(record, declared)
    data, height, width = (features[key] for key in schema.image_keys)
    if manifest.layout == "raw":
        image = tf.reshape(tf.io.decode_raw(data, tf.uint8), (height, width, manifest.channels))
    else:
        image = tf.io.decode_image(data, manifest.channels, expand_animations=False)
    fixed_width, fixed_height = kind.image_size(parameters)
    image = tf.ensure_shape(image, (fixed_height, fixed_width, manifest.channels))
    return {"filename": features["image/filename"], "image": image} | kind.to_tensorflow(features, schema, parameters)


def _batched(dataset: Any, manifest: Manifest, batch_size: int, drop_remainder: bool) -> Any:
    if not isinstance(dataset.element_spec, dict):  # A transform may give a pair, as Keras wants it.
        return dataset.batch(batch_size, drop_remainder)
    kind = KINDS[manifest.kind]
    fills = kind.tensorflow_padding(manifest.parameters)
    padding = {
        key: tf.constant(fills[key], spec.dtype) if key in fills else tf.zeros((), spec.dtype)
        for key, spec in dataset.element_spec.items()
    }
    dataset = dataset.padded_batch(batch_size, padding_values=padding, drop_remainder=drop_remainder)
    return kind.finish_tensorflow_batches(dataset)
