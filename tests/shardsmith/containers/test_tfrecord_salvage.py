"""Reading on past the damage in a TFRecord file."""

import gzip
import io
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from shardsmith.containers.container import Damage, Salvaged
from shardsmith.containers.tfrecord import FRAMING
from shardsmith.containers.tfrecord_salvage import salvage
from tests.records import record_file, serialized

RECORDS = [{"number": number, "padding": bytes([number]) * 30 * number} for number in range(6)]
PAYLOADS, FILE = list(map(serialized, RECORDS)), record_file(*RECORDS)
ENDS = list(itertools.accumulate((len(payload) + FRAMING for payload in PAYLOADS), initial=0))


def salvaged(data):
    found = list(salvage(io.BytesIO(data), "a.record"))
    return [entry.record.payload for entry in found if isinstance(entry, Salvaged)], any(
        isinstance(entry, Damage) for entry in found
    )


@settings(max_examples=150)
@given(st.integers(0, len(FILE) - 1), st.integers(1, 15), st.sampled_from(["changed", "removed"]))
def test_every_record_that_the_damage_spares_is_found(start, length, harm):
    end = min(start + length, len(FILE))
    middle = bytes(byte ^ 0x55 for byte in FILE[start:end]) if harm == "changed" else b""
    spans = zip(PAYLOADS, itertools.pairwise(ENDS), strict=True)
    spared = [payload for payload, (first, last) in spans if last <= start or first >= end]
    assert salvaged(FILE[:start] + middle + FILE[end:]) == (spared, True)


def test_each_member_of_a_gzip_file_is_read():
    assert salvaged(gzip.compress(FILE) * 2) == (PAYLOADS * 2, False)


def test_a_gzip_file_that_ends_early_is_damaged_even_between_records():
    assert salvaged(gzip.compress(FILE)[:-8]) == (PAYLOADS, True)
