"""Decides the splits of all examples from their census, so that each group stays together."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from shardsmith.hashing import seeded_hash
from transforms.config.settings import SplitSettings
from transforms.splitting.census import Census
from transforms.splitting.components import Numbers, linked, linked_by
from transforms.splitting.hash_join import group_hashes
from transforms.splitting.stratifying import UNPLACED, Groups, stratify


def find_copies(census: Census) -> Numbers:
    """A label for each row, which it shares with its near-duplicates."""
    return linked_by(np.arange(len(census.rows)), group_hashes(census.hashes), census.owners("hashes"))


def settle(census: Census, copies: Numbers, settings: SplitSettings) -> Numbers:
    """The splits of each row, as a position in `census.splits`, to which it adds any that are lacking."""
    rows = census.rows
    if not settings.shares or not len(rows):
        return rows["splits"].astype(np.int64)
    names = _in_order_of_safety({*settings.shares, *(name for own in census.splits for name in own)}, settings.shares)
    census.splits += [(name,) for name in names if (name,) not in census.splits]
    # From here on, a split is a position in `names`.
    own = np.array([min(map(names.index, splits)) for splits in census.splits])[rows["splits"]]
    group, leaders = _groups(census, copies)
    is_fixed = rows["is_fixed"]
    joined = np.full(len(leaders), len(names))
    np.minimum.at(joined, group[is_fixed], own[is_fixed])
    splits = np.where(is_fixed, own, np.where(joined < len(names), joined, UNPLACED)[group])
    shares = [settings.shares[name] for name in names if name in settings.shares]
    if settings.stratifies:
        chosen = _stratified(census, group, splits, shares, settings.seed)
    else:
        chosen = _drawn(group, own, leaders, shares)
    splits = np.where(splits == UNPLACED, chosen, splits)
    return np.where(is_fixed, rows["splits"], np.array([census.splits.index((name,)) for name in names])[splits])


def _in_order_of_safety(names: Iterable[str], shares: Mapping[str, float]) -> list[str]:
    """The split that is trained on, and then the others from the largest.

    A new image whose group lies in several splits already joins the first, so that evaluation gains no leaked image.
    """
    return sorted(names, key=lambda name: (name not in shares, name != "train", -shares.get(name, 0), name))


def _groups(census: Census, copies: Numbers) -> tuple[Numbers, Numbers]:
    """Each row's group, and each group's row of the lowest rank. Groups are numbered in the order of those."""
    rows = census.rows
    order = np.lexsort((rows["image_key"], rows["rank"]))
    place = np.argsort(order)
    labels = linked(np.arange(len(rows)), place, place[copies])
    for key in ("image_key", "group_key"):
        labels = linked_by(labels, rows[key], place)
    leaders, group = np.unique(labels[place], return_inverse=True)
    return group, order[leaders]


def _drawn(group: Numbers, own: Numbers, leaders: Numbers, shares: list[float]) -> Numbers:
    """For each row, the split that was drawn for its group's leader, which keeps the odds of each split."""
    chosen = own[leaders].clip(max=len(shares) - 1)
    is_torn = np.bincount(group, own != chosen[group]) > 0
    # A chain of video frames can be most of a dataset.
    overfills = np.bincount(group) > np.array(shares)[chosen] * len(group)
    return np.where(is_torn & overfills, np.argmax(shares), chosen)[group]


def _stratified(census: Census, group: Numbers, given: Numbers, shares: list[float], seed: int) -> Numbers:
    """For each row that `given` leaves unplaced, its split."""
    chosen = given.copy()
    counts = given < len(shares)  # Images in a split that --split does not name fill no share.
    if not (given == UNPLACED).any():
        return chosen
    # The rows that are placed count as one group for each split.
    _, firsts, merged = np.unique(
        np.where(given == UNPLACED, group + len(shares), given)[counts], return_index=True, return_inverse=True
    )
    owners = census.owners("classes")
    images, classes = (np.cumsum(counts) - 1)[owners[counts[owners]]], census.classes[counts[owners]]
    groups = Groups.of(merged, images, _by_rarity(classes, census.class_names, seed))
    chosen[counts] = stratify(groups, given[counts][firsts], shares, training=0)[merged]
    return chosen


def _by_rarity(classes: NDArray[np.uint32], names: list[str], seed: int) -> Numbers:
    """The classes, numbered anew from the rarest."""
    sizes = np.bincount(classes, minlength=len(names)).tolist()
    order = sorted(range(len(names)), key=lambda at: (sizes[at], seeded_hash(b"class", seed, names[at]), names[at]))
    return np.argsort(order)[classes]
