"""An example as it is stored: a list of values for each key."""

from dataclasses import dataclass
from typing import Any

Features = dict[str, list[Any]]


@dataclass(frozen=True)
class TypedFeatures:
    """An example's features with the type of each, for reading a record that may hold anything."""

    features: Features
    types: dict[str, str]

    def values(self, value_type: str, *keys: str) -> list[Any]:
        """The values of the first of these keys that holds this type."""
        return next((self.features[key] for key in keys if self.types.get(key) == value_type), [])

    def texts(self, *keys: str) -> list[str]:
        return [value.decode(errors="replace") for value in self.values("bytes", *keys)]
