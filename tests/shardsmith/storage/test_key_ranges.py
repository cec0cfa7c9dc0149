"""The division of a listing, on a store in memory whose pages are short."""

import bisect
import math
import random

import pytest

from shardsmith import TransientError, UsageError
from shardsmith.storage import FileVersion, key_ranges
from shardsmith.storage.client import Address
from tests.key_names import NAMINGS

PAGE = 20


def by_folder(key):
    return key.split("/")


class Store:
    """`on_request(after)` may raise, or give another place to start at."""

    def __init__(self, names, order=str, *, is_inclusive=False):
        self.keys, self.order = sorted({f"in/{name}" for name in names}, key=order), order
        self.find = bisect.bisect_left if is_inclusive else bisect.bisect_right
        self.served, self.on_request, self.handed_over = [], lambda after: after, 0

    def pages(self, folder, *, after="", size=PAGE):
        after.encode()  # A request can hold no lone surrogate.
        start = self.find(self.keys, self.order(self.on_request(after)), key=self.order)
        for offset in range(start, max(len(self.keys), start + 1), size):
            self.served.append(page := self.keys[offset : offset + size])
            yield [(key, FileVersion(len(key), 0, 0, 2**64 - 1)) for key in page]

    def entries(self, skipped, most, keys=key_ranges.ALL_KEYS):
        for found in key_ranges.list_keys(self, Address("s3", "data", "in"), skipped, keys, most):
            if isinstance(found, key_ranges.KeyRange):
                self.handed_over += 1
                found = self.entries(skipped, most, found)
            yield from found

    def listed(self, skipped=lambda key: "", most=math.inf):
        entries = list(self.entries(skipped, most))
        assert all(version.size == len(key) and version.inode == 2**64 - 1 for key, version in entries)
        return [key for key, _ in entries]


@pytest.fixture(autouse=True)
def rounds(monkeypatch):
    """The number of open ranges in each round of requests."""
    counts, send = [], key_ranges._Listing._send_probes
    monkeypatch.setattr(key_ranges, "_SMALL_LISTING", 4 * PAGE)
    monkeypatch.setattr(
        key_ranges._Listing, "_send_probes", lambda self, ranges: counts.append(len(ranges)) or send(self, ranges)
    )
    return counts


def test_any_keys_are_listed_once_and_in_the_stores_order(rounds):
    divided = handed_over = 0
    for seed in range(50):
        chance = random.Random(seed)
        letters = chance.sample("/// !-.09:AZaz~é\x7fя写\ud7ff\ue000😀\U0010ffff", chance.randint(3, 12))
        names = ["".join(chance.choices(letters, k=chance.randint(1, 9))) for _ in range(chance.randrange(600))]
        names += map(chance.choice(list(NAMINGS.values())), range(chance.randrange(600)))
        store = Store(names, chance.choice([str, by_folder]), is_inclusive=chance.random() < 0.5)
        folder = chance.choice(["in/images/", "in/a/", f"in/{letters[0]}/"])
        rounds.clear()
        wanted = [key for key in store.keys if not key.startswith(folder) and not key.endswith("/")]
        for most in (math.inf, 10 * PAGE):
            assert store.listed(lambda key, folder=folder: folder * key.startswith(folder), most) == wanted, seed
        divided += max(rounds) > 1
        handed_over += store.handed_over > 1
    assert divided > 35 and handed_over > 15


@pytest.mark.parametrize("naming", NAMINGS)
def test_a_large_listing_takes_few_rounds_and_few_more_requests(rounds, naming):
    # A sample, so that a folder fills as many of these pages as of real ones.
    store = Store(map(NAMINGS[naming], random.Random(0).sample(range(200_000), 200 * PAGE)))
    assert store.listed() == store.keys
    assert len(rounds) <= 200 / 8
    assert len(store.served) <= 3 * 200


@pytest.mark.parametrize(("count", "requests"), [(0, 1), (PAGE, 1), (4 * PAGE - 1, 4)])
def test_a_small_listing_takes_a_request_a_page(count, requests):
    store = Store(map(str, range(count)))
    assert (store.listed(), len(store.served)) == (store.keys, requests)


def test_a_skipped_folder_is_not_walked():
    store = Store(f"{folder}/{number:05}" for folder in "abc" for number in range(10_000 if folder == "b" else 1000))
    assert store.listed(lambda key: "in/b/" * key.startswith("in/b/")) == store.keys[:1000] + store.keys[-1000:]
    assert sum(len(page) == PAGE and page[-1].startswith("in/b/") for page in store.served) <= 2


def test_keys_that_are_deleted_once_a_probe_has_found_them_lose_no_others(rounds):
    store = Store(map(NAMINGS["numbers"], range(1000)))
    pages, gone = store.pages, set()

    def deleting(folder, *, after="", size=PAGE):
        gone.update([after] if size == PAGE else [])
        return ([entry for entry in page if entry[0] not in gone] for page in pages(folder, after=after, size=size))

    store.pages = deleting
    assert (store.listed(), max(rounds) > 1) == ([key for key in store.keys if key not in gone], True)


def test_a_range_whose_ends_were_deleted_after_it_was_handed_over_gives_only_its_own_keys():
    store = Store(map(NAMINGS["numbers"], range(1000)))
    keys, wanted = key_ranges.KeyRange(store.keys[100], store.keys[710]), store.keys[101:710]
    del store.keys[710], store.keys[100]
    assert [key for key, _ in store.entries(lambda key: "", 10 * PAGE, keys)] == wanted


def refuse(after):
    if after:
        raise UsageError("refused")
    return after


@pytest.mark.parametrize("on_request", [refuse, lambda after: ""])
def test_a_store_that_has_no_order_and_cannot_start_in_the_middle_is_listed_in_one_range(rounds, on_request):
    store = Store(map(NAMINGS["hashes"], range(1000)), lambda key: key[::-1])
    store.on_request = on_request
    assert (store.listed(most=PAGE), max(rounds), store.handed_over) == (store.keys, 1, 0)


def test_a_range_that_keeps_failing_fails_the_listing():
    def fail(after):
        if after in store.keys:
            raise TransientError("failed")
        return after

    store = Store(map(NAMINGS["numbers"], range(1000)))
    store.on_request = fail
    with pytest.raises(TransientError):
        store.listed()
