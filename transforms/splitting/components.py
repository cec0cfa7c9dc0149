"""Connected components, on arrays. Each item's label is the lowest item that a chain of links reaches from it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


def linked(labels: Numbers, first: Numbers, second: Numbers) -> Numbers:
    """The labels once each item of `first` is linked to that of `second`."""
    labels = labels.copy()
    while (differ := labels[first] != labels[second]).any():
        first, second = first[differ], second[differ]
        one, other = labels[first], labels[second]
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while ((onward := labels[labels]) != labels).any():
            labels = onward
    return labels


def linked_by(labels: Numbers, keys: NDArray[Any], items: Numbers | None = None) -> Numbers:
    """The labels once items with equal keys are linked. `items` says whose each key is, unless each item has one."""
    items = np.arange(len(keys)) if items is None else items
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return linked(labels, items, items[firsts[which]])


def members(labels: NDArray[Any]) -> list[Numbers]:
    """The items of each label that several have."""
    _, which, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(sizes[which] > 1)
    return np.split(shared[np.argsort(which[shared], kind="stable")], np.cumsum(sizes[sizes > 1]))[:-1]
