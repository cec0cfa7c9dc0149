"""A record's label in brief, for the catalogue. It goes by the names of the classes, so new ids do not change it."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardsmith.labels.schemas import IGNORE

_DIGEST_DIGITS = 16
# Runs are found in this many pixels at a time, as a noisy mask has nearly as many runs as pixels.
_PIXELS_AT_ONCE = 1 << 20


class LabelSummary(NamedTuple):
    """What a label marks, and a digest that differs whenever the label does."""

    # Each once, and sorted.
    classes: tuple[str, ...]
    objects: int
    digest: str


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=_DIGEST_DIGITS // 2).hexdigest()


def summarise_mask(ids: NDArray[np.uint8], counts: NDArray[np.int64], names: Mapping[int, str]) -> LabelSummary:
    """The summary of a mask, of which `counts` has the pixels of each id. An id with no name is its own name."""
    present = {number: names.get(number, str(number)) for number in counts[:IGNORE].nonzero()[0].tolist()}
    classes = sorted(set(present.values()))
    ranks = np.full(IGNORE + 1, IGNORE, np.uint8)
    ranks[list(present)] = [classes.index(name) for name in present.values()]
    digest, pixels = hashlib.sha256(ascii((ids.shape, classes)).encode()), ids.ravel()
    for start in range(0, len(pixels), _PIXELS_AT_ONCE):
        some = pixels[start : start + _PIXELS_AT_ONCE]
        ends = np.append(np.flatnonzero(some[1:] != some[:-1]), len(some) - 1)
        digest.update(ends.astype("<u4").tobytes() + ranks[some[ends]].tobytes())
    return LabelSummary(tuple(classes), len(classes), digest.hexdigest()[:_DIGEST_DIGITS])
