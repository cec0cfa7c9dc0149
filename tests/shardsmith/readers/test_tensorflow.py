import numpy as np
import pytest

from shardsmith import DataError, Reader, UsageError
from shardsmith.containers import CONTAINERS
from tests import samples
from tests.samples import CASES, COUNT, WORDS, number_of


@pytest.fixture
def load(tf):
    from shardsmith.readers.tensorflow import load

    return load


def numbers(dataset):
    return [number_of(example["filename"].decode()) for example in dataset.as_numpy_iterator()]


@pytest.mark.parametrize("case", CASES)
def test_examples_equal_the_plain_readers_also_in_padded_batches(load, every_kind, case):
    plain = {example["filename"]: example for example in Reader(every_kind(case))}
    batches = list(load(every_kind(case), batch_size=4, shuffle=True, seed=0))
    assert [len(batch["filename"]) for batch in batches] == [4, 4, 2]
    fills = {"mask": 255, "label": Reader(every_kind(case)).manifest.parameters.get("blank_id", 0)}
    for batch in batches:
        for row, name in enumerate(batch["filename"].numpy()):
            expected = plain.pop(name.decode())
            assert batch.keys() - {"sparse_label"} == expected.keys()
            for key, value in expected.items():
                found = batch[key][row].numpy()
                if isinstance(value, str):
                    assert found.decode() == value
                    continue
                padded = np.full(np.shape(found), fills.get(key, 0), float)
                padded[tuple(map(slice, np.shape(value)))] = value
                np.testing.assert_allclose(found, padded, atol=1e-4)


@pytest.mark.parametrize("case", ["ctc", "ctc raw"])
def test_a_ctc_batch_goes_into_ctc_loss(tf, load, every_kind, case):
    reader = Reader(every_kind(case))
    blank, classes = (reader.manifest.parameters[key] for key in ("blank_id", "num_classes"))
    (batch,) = load(every_kind(case), batch_size=COUNT)
    rows = tf.RaggedTensor.from_sparse(batch["sparse_label"]).to_list()
    assert sorted(map(reader.spell, rows)) == sorted(WORDS)
    # Logits that spell each label, with a blank after each character, must cost nothing.
    paths = [[n for label in row for n in (label, blank)] + [blank] * (10 - 2 * len(row)) for row in rows]
    logits = tf.one_hot(paths, classes) * 30
    loss = tf.nn.ctc_loss(batch["sparse_label"], logits, None, batch["width"] // 5, False, blank_index=blank)
    assert float(tf.reduce_max(loss)) < 1e-3


def test_shuffling_follows_the_seed_and_changes_each_epoch(load, every_kind):
    dataset = load(every_kind("ctc"), shuffle=True, seed=1)
    first, second = numbers(dataset), numbers(dataset)
    assert (len(dataset), sorted(first), sorted(second)) == (COUNT, list(range(COUNT)), list(range(COUNT)))
    assert first != second
    assert numbers(load(every_kind("ctc"), shuffle=True, seed=1)) == first


@pytest.mark.parametrize(("shards", "compression"), [(1, "none"), (3, "gzip"), (4, "none")])
def test_two_ranks_see_each_example_once(load, tmp_path, shards, compression):
    folder = samples.build("ctc", tmp_path, shards=shards, compression=compression)
    parts = [numbers(load(folder, shuffle=True, num_replicas=2, rank=rank)) for rank in range(2)]
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == list(range(COUNT))


def reds(batches):
    return [batch["image"][:, 0, 0, 0].tolist() for batch in batches.as_numpy_iterator()]


@pytest.mark.parametrize(
    ("options", "settings", "sizes"),
    [
        ({}, {"batch_size": 5}, [5, 5, 5]),
        ({"shards": 1}, {"batch_size": 4, "shuffle": True}, [4, 4, 4, 3]),
        ({"shards": 60}, {"batch_size": 8, "drop_remainder": True}, [8]),
    ],
)
def test_equal_steps_give_every_rank_the_same_batches(load, numbered, options, settings, sizes):
    ranks = [load(numbered(**options), **settings, num_replicas=3, rank=rank, equal_steps=True) for rank in range(3)]
    batches = list(map(reds, ranks))
    assert [(len(rank), list(map(len, own))) for rank, own in zip(ranks, batches, strict=True)] == [
        (len(sizes), sizes)
    ] * 3
    assert len({number for own in batches for batch in own for number in batch}) == 3 * sum(sizes)


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_rank_leaves_out_other_examples_in_each_pass(load, numbered, shuffle):
    dataset = load(numbered(), batch_size=15, shuffle=shuffle, seed=0, num_replicas=3, rank=2, equal_steps=True)
    for passes in (reds(dataset.repeat(3)), [reds(dataset)[0] for _ in range(3)]):
        assert (list(map(len, passes)), len(set().union(*passes))) == ([15] * 3, 16)


def test_equal_steps_need_an_example_for_each_rank(load, numbered):
    with pytest.raises(UsageError, match="47 examples for 48 ranks"):
        load(numbered(), num_replicas=48, equal_steps=True)


@pytest.mark.parametrize("equal_steps", [False, True])
def test_datasets_that_are_stored_in_different_ways_are_mixed_and_divided(load, numbered, equal_steps):
    stored = [{"layout": "raw", "compression": "gzip"}, *({"container": name} for name in list(CONTAINERS)[1:])]
    folders = [numbered(), *(numbered(first=50 * number, **options) for number, options in enumerate(stored, 1))]
    settings = {"batch_size": 200, "shuffle": True, "seed": 0, "num_replicas": 3, "equal_steps": equal_steps}
    parts = [reds(load(folders, **settings, rank=rank))[0] for rank in range(3)]
    total = 47 * len(folders)
    assert len(set().union(*parts)) == sum(map(len, parts)) == total - total % 3 * equal_steps
    datasets = [number // 50 for number in parts[1]]
    assert datasets != sorted(datasets)


def test_a_pass_ends_for_a_user_who_ignores_an_image_that_cannot_be_decoded(tf, load, numbered, monkeypatch):
    decode = tf.io.decode_image

    def failing(data, *arguments, **settings):
        image = decode(data, *arguments, **settings)
        with tf.control_dependencies([tf.debugging.assert_positive(tf.cast(image[0, 0, 0], tf.int32))]):
            return tf.identity(image)

    monkeypatch.setattr(tf.io, "decode_image", failing)
    assert sum(1 for _ in load(numbered()).ignore_errors()) == 46


def test_a_transform_may_give_keras_its_pair(tf, load, every_kind):
    def pair(example):
        return tf.image.resize(example["image"], (8, 8)), example["label"]

    images, labels = next(iter(load(every_kind("classification"), batch_size=4, transform=pair)))
    assert (images.shape, labels.shape) == ((4, 8, 8, 3), (4,))


@pytest.mark.parametrize("case", CASES)
def test_tfds_loads_the_folder_as_it_is(tf, every_kind, case):
    import tensorflow_datasets as tfds

    builder, reader = tfds.builder_from_directory(every_kind(case)), Reader(every_kind(case))
    loaded = {row["image/filename"].decode(): row for row in builder.as_dataset(split="train").as_numpy_iterator()}
    assert builder.info.splits["train"].num_examples == len(loaded) == COUNT
    assert len(list(builder.as_dataset(split="train[:7]"))) == 7
    for example in reader:
        row = loaded[example["filename"]]
        image = row[reader.manifest.schema.image_keys[0]]
        np.testing.assert_array_equal(
            np.frombuffer(image, np.uint8) if "raw" in case else image.ravel(), example["image"].ravel()
        )
        assert row.keys() == {field.key for field in reader.manifest.schema.fields}


def test_tfds_passes_empty_shards(tf, tmp_path):
    import tensorflow_datasets as tfds

    assert (
        len(list(tfds.builder_from_directory(samples.build("ctc", tmp_path, shards=30)).as_dataset("train"))) == COUNT
    )


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_shard_of_the_wrong_size_is_named_before_training_starts(load, tmp_path, compression):
    shard = min(samples.build("ctc", tmp_path, compression=compression).glob("train-*"))
    shard.write_bytes(b"")
    with pytest.raises(DataError, match=f"{shard.name}: has 0 bytes"):
        load(shard.parent, num_replicas=3, rank=2)


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(("num_replicas", "equal_steps"), [(1, False), (2, False), (3, False), (2, True)])
def test_a_shard_whose_count_changes_later_is_named(tf, load, tmp_path, copies, num_replicas, equal_steps):
    shard = min(samples.build("ctc", tmp_path).glob("train-*"))
    dataset = load(shard.parent, num_replicas=num_replicas, equal_steps=equal_steps)
    shard.write_bytes(shard.read_bytes() * copies)
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"{shard.name}: does not have the \d records"):
        numbers(dataset)


@pytest.mark.parametrize(
    ("names", "in_tfds"), [(["all"], ["all_"]), (["all", "all_", "ALL"], ["all__", "all_", "ALL"])]
)
def test_tfds_loads_a_split_called_all(tf, tmp_path, names, in_tfds):
    import tensorflow_datasets as tfds

    folder = samples.build("ctc", tmp_path, split=dict.fromkeys(names, 1 / len(names)))
    builder = tfds.builder_from_directory(folder)

    def filenames(split):
        return sorted(row["image/filename"].decode() for row in builder.as_dataset(split).as_numpy_iterator())

    for ours, theirs in zip(names, in_tfds, strict=True):
        assert filenames(theirs) == sorted(example["filename"] for example in Reader(folder, ours)) != []
    assert len(filenames("all")) == COUNT
