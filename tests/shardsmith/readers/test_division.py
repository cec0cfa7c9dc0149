"""The division of an epoch and its order, as plain functions of the shards' counts."""

import itertools

from hypothesis import example, given, settings
from hypothesis import strategies as st

from shardsmith.readers import division, shuffling
from shardsmith.readers.division import Share
from shardsmith.readers.epoch import StreamSettings, pieces_of

COUNTS = st.lists(st.sampled_from([0, 0, 1, 2, 7, 60]), min_size=1, max_size=9).filter(lambda counts: sum(counts) >= 5)


def places(pieces):
    return [(piece.shard, number) for piece in pieces for number in piece.numbers]


@settings(max_examples=150)
@given(
    COUNTS, st.integers(1, 5), st.integers(1, 5), st.integers(1, 6), st.integers(0, 99), st.booleans(), st.booleans()
)
@example([61], 3, 4, 2, 60, True, True)
def test_any_shards_are_divided_once_and_evenly(counts, ranks, workers, batch_size, epoch, shuffle, equal_steps):
    chosen = StreamSettings(shuffle=shuffle, batch_size=batch_size, equal_steps=equal_steps)
    plan = [
        [pieces_of(counts, chosen, Share(r, ranks, w, workers), epoch) for w in range(workers)] for r in range(ranks)
    ]
    pieces = [piece for rank in plan for worker in rank for piece in worker]
    everything = places(division.whole_shards(counts))
    left_out = [everything[number] for number in division.remainder(sum(counts), ranks, epoch)] * equal_steps
    assert sorted(places(pieces) + left_out) == everything
    assert len(left_out) == sum(counts) % ranks * equal_steps
    # Each shard that is read is proven by one reader.
    assert sorted(piece.shard for piece in pieces if piece.is_last) == sorted({piece.shard for piece in pieces})
    sizes = [[division.length(worker) for worker in rank] for rank in plan]
    assert max(map(sum, sizes)) - min(map(sum, sizes)) <= (not equal_steps)
    for own in sizes:
        by_worker = [[min(batch_size, size - start) for start in range(0, size, batch_size)] for size in own]
        batches = [size for turn in itertools.zip_longest(*by_worker) for size in turn if size]
        assert set(batches[:-1]) <= {batch_size}


def test_every_example_takes_its_turn_in_the_remainder():
    remainders = [division.remainder(47, 3, epoch) for epoch in range(47)]
    assert all(not set(one) & set(following) for one, following in itertools.pairwise(remainders))
    assert sorted(itertools.chain(*remainders)) == sorted([*range(47)] * 2)


@settings(max_examples=60)
@given(st.integers(0, 40), st.integers(1, 45), st.integers(0, 9))
def test_a_buffer_goes_on_from_any_point_and_reads_only_what_is_to_come(count, size, seed):
    def read(positions):
        asked[:] = positions
        return iter(asked)

    asked = []
    whole = list(shuffling.through_buffer(read, count, size, seed))
    assert sorted(whole) == list(range(count))
    assert all(position < step + size for step, position in enumerate(whole))
    for stop in range(count + 1):
        assert list(shuffling.through_buffer(read, count, size, seed, stop)) == whole[stop:]
        assert asked == sorted(whole[stop:])


def test_a_buffer_is_restored_without_going_through_the_pass():
    assert next(shuffling.through_buffer(iter, 10**12, 100, 0, 10**11)) in range(10**11 - 5000, 10**11 + 100)


def test_a_short_piece_is_spread_over_the_long_one_beside_it():
    assert shuffling.turns([6, 2])[:, 0].tolist() == [0, 0, 1, 0, 0, 0, 1, 0]


def test_the_order_is_that_which_saved_states_count_in():
    # If this must change, so must the version of the state.
    assert list(shuffling.through_buffer(iter, 10, 4, 0)) == [1, 4, 3, 2, 7, 5, 0, 9, 8, 6]
    assert pieces_of([3, 4, 5], StreamSettings(shuffle=True), Share(1, 5), 1) == [(2, range(2), False)]
