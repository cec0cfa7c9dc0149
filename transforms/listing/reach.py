"""Which folders a listing passes over."""

from collections.abc import Collection
from typing import NamedTuple

from transforms.listing.listing import is_ignored_folder
from transforms.model import names


class Reach(NamedTuple):
    """The folders that a listing is for. Its methods can be pickled, so that workers can list too."""

    # These are listed with all that lies below them.
    needed: Collection[str]
    # The folders on the way to these are listed.
    passed: Collection[str]
    outputs: Collection[str]

    def is_far(self, location: str) -> bool:
        is_needed = any(names.is_within(location, folder) for folder in self.needed)
        is_on_the_way = any(names.is_within(folder, location) for folder in self.passed)
        return is_ignored_folder(location) or not (is_needed or is_on_the_way)

    def skips(self, location: str) -> bool:
        return location in self.outputs or self.is_far(location)
