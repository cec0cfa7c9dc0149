"""The outcome of one check, in words."""

import enum
from collections.abc import Sequence
from typing import NamedTuple


class Status(enum.Enum):
    """The worst comes first. A value is a class of the page's styles."""

    FIX = "fix"
    LOOK = "look"
    NOT_CHECKED = "unchecked"
    PASSED = "passed"


class Link(NamedTuple):
    """Leads to a section of the page, and with a code, to that code's findings."""

    text: str
    section: str
    code: str = ""


class Check(NamedTuple):
    """What one check found, or why it did not run."""

    status: Status
    text: str
    # Why it matters, and what to do.
    advice: str = ""
    links: Sequence[Link] = ()
    command: str = ""


def some(names: Sequence[str], most: int = 5) -> str:
    """The start of a list, for a sentence."""
    listed = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))
