import numpy as np

from transforms.splitting import hash_join
from transforms.splitting.components import linked, members
from transforms.splitting.hash_join import THRESHOLD, group_hashes


def random_bits(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2, (count, 256), np.uint8)


def flipped(bits, distance, seed=1):
    return bits ^ np.random.default_rng(seed).permuted(np.tile(np.arange(256) < distance, (len(bits), 1)), axis=1)


def groups(*bits):
    return group_hashes(np.packbits(np.concatenate(bits)).tobytes())


def test_pairs_at_the_threshold_are_found_and_none_beyond_it():
    bits = random_bits(2000)
    originals, near = groups(bits, flipped(bits, THRESHOLD)).reshape(2, -1)
    assert (originals == near).mean() >= 0.997
    assert len(set(originals)) == 2000
    assert len(set(groups(bits, flipped(bits, THRESHOLD + 1)))) == 4000


def test_a_chain_is_one_group_in_any_order():
    chain = random_bits(1) ^ (np.arange(256) < 20 * np.arange(12)[:, None])
    bits = np.concatenate([chain, random_bits(5, seed=2)])
    found = groups(bits)
    assert [rows.tolist() for rows in members(found)] == [list(range(12))]
    assert groups(bits[::-1]).tolist() == found[::-1].tolist()


def test_thousands_of_equal_and_of_close_hashes_are_not_compared_in_pairs(monkeypatch):
    compared, close = [], hash_join._close
    monkeypatch.setattr(hash_join, "_close", lambda *given: (compared.append(len(given[1])), close(*given))[1])
    equal, still = random_bits(1).repeat(3000, 0), flipped(random_bits(1, seed=2).repeat(3000, 0), 6)
    assert [len(rows) for rows in members(groups(equal, still))] == [3000, 3000]
    assert 3000 < sum(compared) < 30 * 3000


def test_a_copy_is_found_in_a_crowd_of_pictures_that_are_alike_but_not_close():
    crowd = flipped(random_bits(1).repeat(1000, 0), 32)
    originals, copies = groups(crowd, flipped(crowd, 8, seed=2)).reshape(2, -1)
    assert (originals == copies).all()
    assert len(set(originals)) > 990


def test_each_item_gets_the_lowest_that_its_links_reach():
    assert linked(np.arange(7), np.array([5, 4, 3, 6]), np.array([4, 3, 1, 2])).tolist() == [0, 1, 2, 1, 1, 1, 2]
