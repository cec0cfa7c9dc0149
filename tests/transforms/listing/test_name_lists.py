import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from shardsmith.storage import Folder
from transforms import open_job
from transforms.listing import name_lists
from transforms.listing.listing import list_files
from transforms.listing.name_lists import NameList, NameSet, Spool
from transforms.model.roots import Roots


@given(st.lists(st.lists(st.text(max_size=3), max_size=5), max_size=4), st.slices(12), st.text(max_size=2))
def test_they_behave_as_a_list_and_a_set(parts, part, name):
    plain, spooled = [name for names in parts for name in names], NameList(Spool())
    for names in parts:
        spooled.extend(names)
    assert (list(spooled), len(spooled), spooled[part]) == (plain, len(plain), plain[part])
    assert spooled == NameList(spooled.spool, plain) != NameList(spooled.spool, [*plain, name])
    assert (name in NameSet(spooled)) == (name in plain)
    assert (name in NameSet(spooled, only_repeated=True)) == (plain.count(name) > 1)


def test_a_store_that_lists_out_of_order_or_twice_gives_a_sorted_listing(monkeypatch):
    pages = [Folder("a", ["2.jpg"]), Folder("", ["x.jpg"]), Folder("a", ["1.jpg", "2.jpg"])]
    monkeypatch.setattr("shardsmith.storage.walk", lambda *_: pages)
    assert list(list_files(Roots({"": "s3://bucket"}), bool).files["a"]["jpg"]) == ["1.jpg", "2.jpg"]


def test_the_launcher_does_not_hold_a_listing_that_arrives_in_pages(source, monkeypatch):
    source.pair("a")
    count = 60_000

    def pages(root, skip, on_unopenable):
        for start in range(0, count, 500):
            files = [f"{number:09d}.{ending}" for number in range(start, start + 500) for ending in ("jpg", "xml")]
            yield Folder("", files)

    monkeypatch.setattr("shardsmith.storage.walk", pages)
    monkeypatch.setattr("transforms.listing.listing.Listing.peek", lambda *_: "<annotation>")
    monkeypatch.setattr("transforms.opening.estimated_bytes", lambda *_: 0)
    monkeypatch.setattr(name_lists, "_BYTES_IN_MEMORY", 1)
    tracemalloc.start()
    try:
        with open_job("detection", source) as job:
            peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert job.source.image_count == count
    assert peak < 25 * count  # The two names of an image alone would take 140 bytes.
