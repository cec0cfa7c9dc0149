"""What a dataset's keypoints are: their names, the lines between them, and which swap in a mirror."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

Pairs = tuple[tuple[int, int], ...]


class KeypointSet(NamedTuple):
    """The keypoints that each box has: `keypoints` among a manifest's parameters. Pairs are positions from 0."""

    names: tuple[str, ...] = ()
    skeleton: Pairs = ()
    # Left and right.
    flip_pairs: Pairs = ()

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """The set that a manifest's parameters state, empty where they have none. Raises ValueError or TypeError."""
        stated = parameters.get("keypoints", {})
        names = tuple(map(str, stated.get("names", ())))
        pairs = [tuple((int(a), int(b)) for a, b in stated.get(key, ())) for key in ("skeleton", "flip_pairs")]
        if not all(0 <= position < len(names) for own in pairs for pair in own for position in pair):
            raise ValueError("a pair of keypoints has one that is not named")
        return cls(names, *pairs)

    def to_json(self) -> dict[str, list[Any]]:
        return {
            "names": list(self.names),
            "skeleton": list(map(list, self.skeleton)),
            "flip_pairs": list(map(list, self.flip_pairs)),
        }
