"""Many small values as one compact string of bytes, for a shuffle or a file of the same run."""

import pickle
import zlib
from typing import Any


def pack(value: object) -> bytes:
    return zlib.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), 1)


def unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))
