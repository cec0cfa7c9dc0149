"""In a bucket, the starts of files in many small folders are read together."""

import threading

import pytest

from shardsmith import storage
from transforms.listing import listing
from transforms.listing.name_lists import NameList, Spool
from transforms.model.roots import Roots


def small_folders(count):
    files = {f"v{number}": {"xml": NameList(Spool(), ["a.xml"])} for number in range(count)}
    return listing.Listing(Roots({"": "s3://data"}), files, {})


def test_requests_overlap_across_folders_and_none_is_repeated(monkeypatch):
    asked, together = [], threading.Barrier(8, timeout=20)

    def peek(location, limit):
        asked.append(location)
        together.wait()
        return location.encode()

    monkeypatch.setattr(storage, "peek", peek)
    monkeypatch.setattr(listing, "_CHARACTERS_REMEMBERED", 0)
    assert list(small_folders(80).select(["xml"], lambda start: "7/" in start)) == [f"v{n}" for n in range(7, 80, 10)]
    assert len(asked) == len(set(asked)) == 80


def test_a_file_that_cannot_be_read_ahead_fails_only_whoever_needs_it(monkeypatch):
    def peek(location, limit):
        raise PermissionError(location)

    monkeypatch.setattr(storage, "peek", peek)
    found = small_folders(3)
    assert len(list(found.in_turn(found.with_extension("xml")))) == 3
    with pytest.raises(PermissionError, match="v0/"):
        found.select(["xml"], bool)
