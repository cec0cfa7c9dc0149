"""Which image is which. An image is written `name=bytes`, and no file is read."""

import pytest

from transforms.growth import recognising
from transforms.growth.known import Known
from transforms.model.growth import Place
from transforms.model.packed import PackedExample
from transforms.sharding.batches import comparable


def recognise(before, now):
    """Each pair as `new<old`, and the images whose bytes were asked for."""
    known = [Known(*text.split("="), (Place("train", 0, at, {}),)) for at, text in enumerate(before.split())]
    contents, read = dict(text.split("=") for text in now.split()), []
    examples = [PackedExample(0, name, ("train",), b"", name, 0, None, ()) for name in contents]

    def hasher(wanted):
        read.extend(example.name for example in wanted)
        return [contents[example.name] for example in wanted]

    named = recognising.by_file_name(examples, known, hasher)
    pairs = named.pairs + recognising.by_bytes(named.new, named.gone, hasher).pairs
    return " ".join(sorted(f"{new.name}<{old.name}" for new, old in pairs)), read


@pytest.mark.parametrize(
    ("before", "now", "pairs"),
    [
        ("a=1 b=2", "a=2 b=1", "a<a b<b"),
        ("a=1 b=2", "a=2", "a<a"),
        ("a=1", "w1/a=1 w2/a=2", "w1/a<a"),
        ("a=1", "w1/a=1 a=2", "w1/a<a"),
        ("a=1", "a=1 copy/a=1", "a<a"),
        ("a=1 w/a=2", "a=2", "a<w/a"),
        ("a=1", "w1/a=3", "w1/a<a"),
        ("w1/a=1", "a=3", "a<w1/a"),
        ("a=1", "w1/a=3 w2/a=4", ""),
        ("w1/a=1", "w2/a=2", ""),
        ("train/a=1 val/a=2", "val/a=2 test/a=1", "test/a<train/a val/a<val/a"),
        ("a=1", "b=1", "b<a"),
        ("a=1", "b=1 c=1", ""),
        ("a=1 b=1", "c=1", ""),
    ],
)
def test_pairs(before, now, pairs):
    assert recognise(before, now)[0] == pairs


def test_no_file_is_read_where_images_were_only_added():
    assert recognise("w1/a=1 w1/b=2", "w1/a=1 w1/b=2 w2/a=3 w2/c=4") == ("w1/a<w1/a w1/b<w1/b", [])


def test_a_name_is_the_same_after_a_copy_from_macos():
    assert comparable("e\u0301.jpg") == comparable("\u00e9.jpg")
