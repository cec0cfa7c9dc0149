"""The findings about groups: near-duplicates, and groups of --group-by that lie in several splits."""

from collections.abc import Iterator

import numpy as np

from transforms.model.findings import Code, Finding, Member
from transforms.splitting.census import Census
from transforms.splitting.components import Numbers, members
from transforms.writing.leakage import group_finding


def report_copies(census: Census, copies: Numbers, splits: Numbers) -> Iterator[Finding]:
    """A finding for each group of near-duplicates."""
    for rows, found in _described(census, members(copies), splits):
        if len({member.split for member in found}) == 1:
            yield group_finding(Code.NEAR_DUPLICATES, found, "shows the same picture as")
        elif np.ptp(census.rows["digest"][rows]):  # Otherwise leakage-same-bytes says it all.
            yield group_finding(Code.LEAKAGE_NEAR_DUPLICATES, found, "shows the same picture as")


def report_torn_groups(census: Census, splits: Numbers) -> Iterator[Finding]:
    """A finding for each group whose images an earlier run put in several splits."""
    torn = [rows for rows in members(census.rows["group_key"]) if np.ptp(splits[rows])]
    for _, found in _described(census, torn, splits):
        yield group_finding(Code.GROUP_ACROSS_SPLITS, found, "is of one group with")


def _described(census: Census, groups: list[Numbers], splits: Numbers) -> Iterator[tuple[Numbers, set[Member]]]:
    """Each group with its members, unless those are all one file."""
    paths = census.paths_of(np.concatenate(groups)) if groups else {}
    for rows in groups:
        found = {Member(paths[row], split) for row in rows.tolist() for split in census.splits[splits[row]]}
        if len({member.path for member in found}) > 1:
            yield rows, found
