"""Decodes a brush mask, which is the RGBA bytes of the whole image in the bit stream of the rle-pack library."""

from transforms.formats import rasters
from transforms.formats.values import BadBox
from transforms.model.objects import Raster


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def take(self, count: int) -> int:
        first, self._position = self._position >> 3, self._position + count
        if (end := (self._position + 7) >> 3) > len(self._data):
            raise BadBox("its brush mask is cut short")
        return int.from_bytes(self._data[first:end], "big") >> (-self._position & 7) & ((1 << count) - 1)


def decode(rle: object, size: tuple[float, float]) -> Raster:
    """The pixels that are not wholly transparent. Raises `BadBox`.

    A header has the number of values, their width in bits, and four widths for lengths. Each block then has a bit for
    whether it repeats one value, two bits that choose a width, its length less one, and its value or values.
    """
    if not isinstance(rle, list) or not all(isinstance(byte, int) and 0 <= byte < 256 for byte in rle):
        raise BadBox("its brush mask is no list of bytes")
    bits = _Bits(bytes(rle))
    total, value_bits = bits.take(32), bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in range(4)]
    if total != 4 * size[0] * size[1]:
        raise BadBox(f"its brush mask has {total // 4:,} pixels, but its image is said to be {size[0]:g}x{size[1]:g}")
    runs, position = [0], 0
    while position < total:
        repeats = bits.take(1)
        length = bits.take(length_bits[bits.take(2)]) + 1
        for step in [length] if repeats else [1] * length:
            is_marked = bits.take(value_bits) > 0
            # Only the last of a pixel's four values counts.
            if pixels := min(position + step, total) // 4 - min(position, total) // 4:
                if is_marked == len(runs) % 2:
                    runs.append(0)
                runs[-1] += pixels
            position += step
    return rasters.from_runs(runs, size, by_rows=True)
