"""A colour for each class, the same in every picture of a dataset."""

import colorsys
import zlib

from shardsmith.labels.overlay import Label
from shardsmith.viewing.dataset import Dataset

Colour = tuple[int, int, int]

# Ordered so that neighbours differ most. Later classes get hues that are spread by the golden ratio.
_FIRST = (
    "2f81f7 ff7a1a 2fc65e e8389f ffd21f 8b5cf6 19d3d3 e5322d a6e22e ffb59e "
    "ffa6c9 0f9d80 b9b0ff b9773a ffe3a3 4f5bff 9fe8ff 9aa31a d05ce3 a8f5c8"
)
_PALETTE = [(red, green, blue) for red, green, blue in map(bytes.fromhex, _FIRST.split())]


class Colours:
    """The colours of one dataset's classes."""

    def __init__(self, dataset: Dataset) -> None:
        self._ranks = {entry.id: rank for rank, entry in enumerate(dataset.classes)}

    def of(self, label: Label) -> Colour:
        if label.id is None:
            rank = zlib.crc32(label.name.encode()) % 1_000
        else:
            rank = self._ranks.get(label.id, len(self._ranks) + label.id % 1_000)
        if rank < len(_PALETTE):
            return _PALETTE[rank]
        red, green, blue = colorsys.hls_to_rgb(rank * 0.618034 % 1, (0.5, 0.74, 0.42)[rank % 3], 0.8)
        return round(255 * red), round(255 * green), round(255 * blue)


def ink_on(colour: Colour) -> Colour:
    """Black or white, whichever has more contrast as WCAG measures it. That is never under 4.5 to 1."""
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (v / 255 for v in colour))
    return (0, 0, 0) if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else (255, 255, 255)
