"""Groups the picture hashes that are close, without comparing all pairs.

A band is a fixed choice of a few of a hash's bits. Two hashes are compared only if they agree in all bits of some band.
"""

import functools
import hashlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from transforms.splitting.components import Numbers, linked
from transforms.splitting.picture_hash import HASH_BYTES

# The most bits in which the hashes of one picture differ.
THRESHOLD = 31

# Two hashes at the threshold agree in a band 1 time in 26, so they miss all bands 1 time in 2,000. Closer ones do so
# far less often. Unrelated ones agree 1 time in 16 million.
_BAND_BITS, _BANDS = 24, 180
# Where many agree in a band, as the frames of a still camera do, each meets only this many. Further bits put them in
# order, so those are likely the closest.
_NEIGHBOURS, _ORDER_BITS = 16, 12
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93], np.uint64)
_HALF = np.uint64(32)

_Words = NDArray[np.uint64]


def group_hashes(hashes: bytes) -> Numbers:
    """A number for each of some joined hashes, which it shares with all that a chain of close ones reaches."""
    # Equal hashes are compared once. Sorting also makes the result independent of the order in which they came.
    distinct, which = np.unique(np.frombuffer(hashes, f"V{HASH_BYTES}"), return_inverse=True)
    words = distinct.view("<u8").reshape(-1, len(_MIXERS))
    labels = np.arange(len(words))
    for band, order in _masks():
        pairs = [_close(words, *candidates) for candidates in _candidates(words, band, order, labels)]
        if pairs:
            labels = linked(labels, *np.concatenate(pairs, axis=1))
    return labels[which]


def _candidates(words: _Words, band: _Words, order: _Words, labels: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    """The pairs that agree in a band, and are not yet in one group."""
    keys = _keys(words, band)
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return
    items = np.argsort(keys << _HALF | _keys(words, order), kind="stable")
    starts = np.arange(len(items))
    for gap in range(1, _NEIGHBOURS + 1):
        starts = starts[starts + gap < len(items)]
        starts = starts[ordered[starts] == ordered[starts + gap]]
        if not len(starts):
            return
        first, second = items[starts], items[starts + gap]
        apart = labels[first] != labels[second]
        yield first[apart], second[apart]


def _keys(words: _Words, mask: _Words) -> _Words:
    """A 32-bit hash of the bits that the mask chooses."""
    chosen = words & mask
    keys: _Words = ((chosen ^ chosen >> _HALF) @ _MIXERS) >> _HALF
    return keys


def _close(words: _Words, first: Numbers, second: Numbers) -> Numbers:
    distances = _bit_counts()[(words[first] ^ words[second]).view(np.uint16)].sum(axis=1)
    return np.stack([first, second])[:, distances <= THRESHOLD]


@functools.cache
def _bit_counts() -> NDArray[np.uint8]:
    return np.array([number.bit_count() for number in range(1 << 16)], np.uint8)


@functools.cache
def _masks() -> list[tuple[_Words, _Words]]:
    """The bits of each band, and those that order it. Bands that share no bit miss together less often."""
    bits = 8 * HASH_BYTES
    masks = []
    for number in range(_BANDS):
        shuffle, place = divmod(number, bits // _BAND_BITS)
        # Not NumPy's generator, whose numbers may change with its version.
        draws = np.frombuffer(hashlib.shake_128(bytes([shuffle])).digest(4 * bits), "<u4")
        ranks = (np.argsort(draws, kind="stable") - place * _BAND_BITS) % bits
        band, order = ranks < _BAND_BITS, (ranks >= _BAND_BITS) & (ranks < _BAND_BITS + _ORDER_BITS)
        masks.append((np.packbits(band).view("<u8"), np.packbits(order).view("<u8")))
    return masks
