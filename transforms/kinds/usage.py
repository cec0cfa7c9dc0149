"""How a kind introduces itself to a user."""

from typing import NamedTuple


class Usage(NamedTuple):
    """What --help says of a kind."""

    # What it labels an image with, and what its sources hold.
    label: str
    sources: str
    # A source and some flags.
    example: str
    # The options that most of its runs want, besides those of every kind.
    common: tuple[str, ...]
