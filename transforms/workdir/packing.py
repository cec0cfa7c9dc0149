"""Many small values as one compact string of bytes, for a shuffle or a file of the same run."""

import io
import pickle
from typing import Any

import zstandard


def pack(value: object) -> bytes:
    return zstandard.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), 1)


def pickle_by_value(value: object) -> bytes:
    """Equal values give equal bytes. An ordinary pickle also records which of them are one object."""
    pickler = pickle.Pickler(output := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True
    pickler.dump(value)
    return output.getvalue()


def unpack(packed: bytes) -> Any:
    return pickle.loads(zstandard.decompress(packed))
