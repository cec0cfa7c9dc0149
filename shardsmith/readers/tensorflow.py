"""A split as a parsed, decoded `tf.data.Dataset`."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import RESTORE
from shardsmith.labels.kinds import KINDS
from shardsmith.readers import division
from shardsmith.readers.plain import Reader
from shardsmith.readers.split import Folders, Part, Split

__all__ = ["load", "resize"]

_Example = dict[str, Any]

_DTYPES = {"bytes": tf.string, "int64": tf.int64, "float": tf.float32}
_SHARDS_AT_ONCE = 16


class _Stretch(NamedTuple):
    """A rank's records of one shard: every `step`th from `start`, up to `stop`."""

    path: str
    # Of the whole shard.
    examples: int
    start: int
    stop: int
    step: int


def load(
    folder: Folders,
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
    equal_steps: bool = False,
) -> Any:
    """A split as a `tf.data.Dataset`. Each pass gives every example once, as a dict. See docs/readers.md for the keys.

    `transform` runs on each example before batching. With `num_replicas`, each `rank` gets a part of its own.
    With `equal_steps`, those parts are of one size, for which fewer than `num_replicas` examples are left out.
    """
    division.require_rank(rank, num_replicas)
    reader = Reader(folder, split)
    if equal_steps:
        division.require_an_example_each(len(reader), num_replicas)
    stretches = _stretches(reader.split, rank, num_replicas, equal_steps)
    dataset = _examples(reader.split, stretches, shuffle_buffer if shuffle else None, seed)
    if equal_steps or num_replicas == 1:
        dataset = _exactly(dataset, len(reader) // num_replicas, _length(stretches), seed)
    if transform:
        dataset = dataset.map(transform, tf.data.AUTOTUNE)
    if batch_size:
        dataset = _batched(dataset, reader.manifest, batch_size, drop_remainder)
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


def _stretches(split: Split, rank: int, num_replicas: int, equal_steps: bool) -> list[list[_Stretch]]:
    """What a rank reads of each dataset."""
    if equal_steps:
        pieces = division.of_rank(division.whole_shards(split.counts), rank, num_replicas)
        own = {piece.shard: (piece.numbers[0], piece.numbers[-1] + 1, 1) for piece in pieces}
    elif len(split.shards) % num_replicas == 0:
        # Whole shards for each rank spare it reading the others' records, but need a fair share of shards.
        own = {shard: (0, split.counts[shard], 1) for shard in range(rank, len(split.shards), num_replicas)}
    else:
        own = {shard: (rank, count, num_replicas) for shard, count in enumerate(split.counts)}
    positions = itertools.count()
    return [
        [
            _Stretch(shard.path, shard.entry.examples, *own[position])
            for shard, position in zip(part.shards, positions, strict=False)
            if position in own
        ]
        for part in split.parts
    ]


def _length(stretches: Sequence[Sequence[_Stretch]]) -> int:
    return sum(len(range(each.start, each.stop, each.step)) for own in stretches for each in own)


def _examples(split: Split, stretches: Sequence[Sequence[_Stretch]], buffer: int | None, seed: int | None) -> Any:
    """The decoded examples of all datasets: one after the other, or with a shuffle `buffer` mixed by their sizes."""
    read = [(part, own) for part, own in zip(split.parts, stretches, strict=True) if own]
    # No weight is 0, which would end a dataset unread and unchecked.
    sizes = [max(_length([own]), 1) for _, own in read]
    datasets = [
        _of_dataset(part, own, buffer and math.ceil(buffer * size / sum(sizes)), seed)
        for (part, own), size in zip(read, sizes, strict=True)
    ]
    if buffer is None or len(datasets) == 1:
        return functools.reduce(tf.data.Dataset.concatenate, datasets)
    weights = [size / sum(sizes) for size in sizes]
    return tf.data.Dataset.sample_from_datasets(datasets, weights, seed, rerandomize_each_iteration=True)


def _of_dataset(part: Part, stretches: Sequence[_Stretch], buffer: int | None, seed: int | None) -> Any:
    manifest = part.manifest

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def read(path: Any, numbers: Any) -> Any:
        # Not `tf.unstack`: the graph optimiser crashes where `skip` takes an operation's second output.
        count, start, stop, step = (numbers[field] for field in range(4))
        records = _counted(manifest.container.tensorflow_records(path, manifest.schema), path, count)
        # The rank that has a shard's end reads past it, where the count is checked.
        return records.take(tf.where(stop < count, stop, -1)).skip(start).shard(step, 0)

    paths, numbers = [each.path for each in stretches], [each[1:] for each in stretches]
    dataset = tf.data.Dataset.from_tensor_slices((paths, tf.constant(numbers, tf.int64)))
    if buffer is not None:
        dataset = dataset.shuffle(len(paths), seed)
    dataset = dataset.interleave(read, min(len(paths), _SHARDS_AT_ONCE), num_parallel_calls=tf.data.AUTOTUNE)
    # Before decoding, so that the count still holds for a user who ignores errors there.
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(_length([stretches])))
    if buffer is not None:
        dataset = dataset.shuffle(buffer, seed)
    decode = tf.autograph.experimental.do_not_convert(lambda record: _decode(record, manifest))
    return dataset.map(decode, tf.data.AUTOTUNE)


def _exactly(dataset: Any, count: int, available: int, seed: int | None) -> Any:
    """`count` examples, as a dataset that knows its length. Where one more is available, each pass draws which goes."""
    if available > count:
        plain = tf.autograph.experimental.do_not_convert
        drawn = tf.data.Dataset.random(seed or 0, rerandomize_each_iteration=True).take(1)
        left_out = drawn.flat_map(plain(lambda number: tf.data.Dataset.from_tensors(number % available).repeat()))
        dataset = tf.data.Dataset.zip((dataset.enumerate(), left_out))
        dataset = dataset.filter(plain(lambda pair, number: pair[0] != number)).map(plain(lambda pair, _: pair[1]))
    return dataset if dataset.cardinality() == count else dataset.apply(tf.data.experimental.assert_cardinality(count))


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
