"""Pickles and compresses values, for a shuffle or for a file that only the same run reads."""

import io
import pickle
from typing import Any

import zstandard


def pack(value: object) -> bytes:
    return zstandard.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), 1)


def pickle_by_value(value: object) -> bytes:
    """Pickles so that equal values give equal bytes. An ordinary pickle also records which are one object."""
    pickler = pickle.Pickler(output := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True
    pickler.dump(value)
    return output.getvalue()


def unpack(packed: bytes) -> Any:
    return pickle.loads(zstandard.decompress(packed))
