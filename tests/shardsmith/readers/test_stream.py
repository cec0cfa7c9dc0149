"""The streaming reader without PyTorch: its passes, its state, and what it reads."""

import json
import shutil

import pytest

from shardsmith import DataError, Reader, UsageError
from shardsmith.containers import CONTAINERS
from shardsmith.dataset.shards import Shard
from shardsmith.readers.division import Share
from shardsmith.readers.epoch import StreamSettings
from shardsmith.readers.split import Split
from shardsmith.readers.stream import CELLS, Stream
from tests import samples

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ALONE = Share()
SHARES = [Share(rank, 3, worker, 2) for rank in range(3) for worker in range(2)]
STORED = [{"compression": "gzip"}, *({"container": name} if number else {} for number, name in enumerate(CONTAINERS))]


def stream_of(folder, split="train", cells=None, **settings):
    settings = StreamSettings(**{"shuffle": True, "shuffle_buffer": 3, **settings})
    return Stream(Split(folder, split), settings, cells or [0] * CELLS)


def numbers(stream, records):
    return [int(stream.split.example(*found)["image"][0, 0, 0]) for found in records]


def epoch_of(stream, epoch, share=ALONE):
    stream.set_epoch(epoch, share)
    return numbers(stream, stream.start(share))


def state_after(stream, epoch, count, share=ALONE):
    stream.set_epoch(epoch, share)
    records = stream.start(share)
    for _ in range(count):
        next(records)
    return json.loads(json.dumps(stream.state_dict(share)))


@pytest.fixture
def opened(monkeypatch):
    paths, original = [], Shard.open
    monkeypatch.setattr(Shard, "open", lambda shard: paths.append(shard.path) or original(shard))
    return paths


@pytest.mark.parametrize("options", [*STORED, {"shards": 1}, {"shards": 60}], ids=str)
def test_three_ranks_of_two_workers_get_each_example_once_but_for_the_remainder(numbered, options):
    stream, left_out = stream_of(numbered(**options)), []
    for epoch in range(2):
        parts = [epoch_of(stream, epoch, share) for share in SHARES]
        seen = [number for part in parts for number in part]
        assert (list(map(len, parts)), len(set(seen))) == ([8, 7] * 3, 45)
        left_out.append(set(range(47)) - set(seen))
    assert not left_out[0] & left_out[1]


def test_the_order_is_the_readers_or_follows_the_seed_and_the_epoch(numbered):
    in_order = [int(example["image"][0, 0, 0]) for example in Reader(numbered())]
    assert epoch_of(stream_of(numbered(), shuffle=False), 4) == in_order
    orders = [
        tuple(epoch_of(stream_of(numbered(), seed=seed), epoch)) for seed, epoch in [(0, 1), (1, 0), (0, 0), (0, 0)]
    ]
    assert (len({*orders, tuple(in_order)}), orders[2]) == (4, orders[3])


@pytest.mark.parametrize("options", STORED, ids=str)
@pytest.mark.parametrize(("shuffle", "share"), [(True, ALONE), (True, SHARES[3]), (False, SHARES[2])])
def test_a_pass_goes_on_from_any_example_and_opens_only_the_shards_of_the_rest(
    numbered, opened, options, shuffle, share
):
    unbroken = stream_of(numbered(**options), shuffle=shuffle)
    unbroken.set_epoch(2, share)
    steps = [(unbroken.state_dict(share), found[:2]) for found in unbroken.start(share)]
    assert len(steps) >= 7
    for done, (state, _) in enumerate(steps, 1):
        resumed, rest = stream_of(numbered(**options), shuffle=shuffle), [place for _, place in steps[done:]]
        resumed.load_state_dict(state, share)
        assert resumed.state_dict(share) == state
        opened.clear()
        assert [found[:2] for found in resumed.start(share)] == rest
        assert sorted(opened) == sorted({resumed.split.shards[shard].path for shard, _ in rest})
        assert resumed.state_dict(share) == steps[-1][0]


def test_a_state_is_small_and_serves_a_moved_copy_and_another_rank(numbered, tmp_path):
    state = state_after(stream_of(numbered()), 1, 5, Share(0, 3))
    resumed = stream_of(shutil.copytree(numbered(), tmp_path / "moved"))
    resumed.load_state_dict(state, Share(2, 3))
    assert numbers(resumed, resumed.start(Share(2, 3))) == epoch_of(stream_of(numbered()), 1, Share(2, 3))[5:]
    assert len(json.dumps(state)) < 400


@pytest.mark.parametrize("loads_first", [True, False])
@pytest.mark.parametrize(
    ("given", "named", "expected", "warning"),
    [
        (5, 3, (3, 5), None),
        (47, 3, (3, 47), None),
        (47, 4, (4, 0), None),
        (5, 4, (4, 0), "the rest of epoch 3 is left out"),
        (5, 0, (3, 5), "goes on with epoch 3"),
    ],
)
def test_a_state_and_set_epoch_give_the_same_in_either_order(
    numbered, recwarn, loads_first, given, named, expected, warning
):
    state, stream = state_after(stream_of(numbered()), 3, given), stream_of(numbered())
    calls = [lambda: stream.set_epoch(named, ALONE), lambda: stream.load_state_dict(state, ALONE)]
    for call in calls[::-1] if loads_first else calls:
        call()
    assert numbers(stream, stream.start(ALONE)) == epoch_of(stream_of(numbered()), expected[0])[expected[1] :]
    assert [warning in str(each.message) for each in recwarn] == [True] * bool(warning)
    assert epoch_of(stream, 5) == epoch_of(stream_of(numbered()), 5)


def test_a_stream_goes_back_to_a_state_of_an_earlier_epoch(numbered):
    stream = stream_of(numbered())
    state, whole = state_after(stream, 1, 9), epoch_of(stream, 1)
    epoch_of(stream, 2)
    stream.load_state_dict(state, ALONE)
    assert (numbers(stream, stream.start(ALONE)), stream.epoch) == (whole[9:], 1)


def test_nothing_warns_where_torchdata_goes_on_after_a_finished_epoch(numbered):
    stream = stream_of(numbered(), batch_size=5)
    state = state_after(stream, 0, 45)
    stream.set_epoch(1, ALONE)
    stream.load_state_dict(state, ALONE)
    dropped, kept = (numbers(stream, stream.start(ALONE)) for _ in range(2))
    assert dropped == kept == epoch_of(stream_of(numbered()), 1)


def test_a_pass_that_began_before_set_epoch_says_which_epoch_it_gives(numbered):
    records = (stream := stream_of(numbered())).start(ALONE)
    stream.set_epoch(1, ALONE)
    with pytest.warns(UserWarning, match="gives epoch 0, as it began before set_epoch named 1"):
        assert numbers(stream, records) == epoch_of(stream_of(numbered()), 0)


def test_a_second_shuffled_pass_without_set_epoch_warns(numbered):
    stream = stream_of(numbered())
    first = numbers(stream, stream.start(ALONE))
    with pytest.warns(UserWarning, match="Call set_epoch"):
        assert numbers(stream, stream.start(ALONE)) == first


@pytest.mark.parametrize(
    ("settings", "share", "message"),
    [
        ({"seed": 1}, ALONE, "other settings: seed was 0 and is 1"),
        (
            {"shuffle": False, "shuffle_buffer": 9},
            ALONE,
            "shuffle was True and is False; shuffle_buffer was 3 and is 9",
        ),
        ({"batch_size": 2}, ALONE, "batch_size was 1 and is 2"),
        ({"equal_steps": False}, ALONE, "equal_steps was True and is False"),
        ({}, Share(0, 2), "num_replicas was 1 and is 2"),
        ({}, Share(0, 1, 0, 2), "num_workers was 0 and is 2"),
    ],
)
def test_a_state_of_other_settings_is_refused_by_name(numbered, settings, share, message):
    with pytest.raises(UsageError, match=message):
        stream_of(numbered(), **settings).load_state_dict(state_after(stream_of(numbered()), 0, 1), share)


def test_a_state_of_other_data_or_an_unequal_rank_or_none_at_all_is_refused(numbered):
    stream = stream_of(numbered(), equal_steps=False)
    state = state_after(stream, 0, 1, Share(0, 2))
    for loader, wrong, rank, message in [
        (stream_of(numbered(first=50), equal_steps=False), state, 0, "other data: digest was"),
        (stream, state, 1, "rank was 0 and is 1"),
        (stream, state | {"given": 24}, 0, "is damaged"),
        (stream, {"_snapshot": {}}, 0, "no state of a StreamingDataset"),
    ]:
        with pytest.raises(UsageError, match=message):
            loader.load_state_dict(wrong, Share(rank, 2))


def test_the_main_process_gives_no_state_that_its_workers_hold_and_takes_none_for_them(numbered):
    main = stream_of(numbered())
    worker, share = stream_of(numbered(), cells=main.cells), Share(0, 1, 0, 2)
    next(worker.start(share))
    with pytest.raises(UsageError, match=r"only they know how far\. Use torchdata's StatefulDataLoader"):
        main.state_dict(ALONE)
    main.set_epoch(1, ALONE)
    main.load_state_dict(main.state_dict(ALONE), ALONE)
    assert numbers(worker, worker.start(share)) == epoch_of(stream_of(numbered()), 1, share)
    main.set_epoch(2, ALONE)
    main.load_state_dict(state_after(stream_of(numbered()), 2, 4), ALONE)
    with pytest.raises(UsageError, match="saved with num_workers=0"):
        next(worker.start(share))


@pytest.mark.parametrize("settings", [{"shuffle_buffer": 0}, {"batch_size": None}, {"seed": None}])
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(UsageError, match=f"{next(iter(settings))} is"):
        StreamSettings(**settings)


@pytest.mark.parametrize("epoch", [0, 23])
@pytest.mark.parametrize("damage", ["digest", "byte", "missing"])
def test_damage_is_named_though_readers_share_the_shard_and_its_end_is_left_out(tmp_path, damage, epoch):
    folder = samples.build_numbered(tmp_path, shards=1)
    (shard,) = folder.glob("train-*")
    if damage == "digest":
        manifest = folder / "manifest.json"
        manifest.write_text(manifest.read_text().replace('"digest": "', '"digest": "0'))
    stream = stream_of(folder)
    if damage == "byte":
        shard.write_bytes(shard.read_bytes()[:-9] + bytes(9))
    elif damage == "missing":
        shard.unlink()
    with pytest.raises(DataError, match=shard.name):
        for share in SHARES:
            epoch_of(stream, epoch, share)


def test_a_dataset_that_has_grown_is_read_whole_and_refuses_an_earlier_state(tmp_path):
    state = state_after(stream_of(samples.build_numbered(tmp_path, count=20, shards=None)), 0, 1)
    shutil.rmtree(tmp_path / "source")
    grown = stream_of(samples.build_numbered(tmp_path, count=24, shards=None, incremental=True))
    assert sorted(number for share in SHARES for number in epoch_of(grown, 0, share)) == list(range(24))
    with pytest.raises(UsageError, match="other data: examples was 20 and is 24"):
        grown.load_state_dict(state, ALONE)


def test_several_datasets_are_mixed(numbered):
    stream = stream_of([numbered(shards=1), numbered(first=50, shards=1, compression="gzip")])
    order = epoch_of(stream, 0)
    assert sorted(order) == [*range(47), *range(50, 97)]
    assert all(3 <= sum(number < 50 for number in order[start : start + 12]) <= 9 for start in range(0, 84, 12))
