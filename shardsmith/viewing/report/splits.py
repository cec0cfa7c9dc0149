"""What a split is for, as its name tells."""

import re

# The report's tables and charts have room for no more.
MOST_SPLITS = 12

_ROLES = (
    ("trainval", re.compile(r"train.?val")),
    ("train", re.compile(r"(?<![a-z])train")),
    ("val", re.compile(r"(?<![a-z])(e?val|dev|minival)")),
    ("test", re.compile(r"(?<![a-z])test")),
)


def role_of(split: str) -> str:
    """One of train, val, test and trainval, or "" for a name that tells none."""
    for part in reversed(split.lower().split("/")):
        for role, pattern in _ROLES:
            if pattern.search(part):
                return role
    return ""


def trains(split: str) -> bool:
    return role_of(split) in ("train", "trainval")


def may_overlap(one: str, other: str) -> bool:
    """Whether two splits can share images at no harm: both are for training, or one is the trainval of the other."""
    return (trains(one) and trains(other)) or {role_of(one), role_of(other)} == {"trainval", "val"}
