"""Tells a lack of memory from damaged data, for the libraries that report both alike."""

import numpy as np


def require_memory(size: int) -> None:
    """Raises `MemoryError` unless this many bytes can be had. It touches none of them, so it costs nothing."""
    np.empty(size, np.uint8)
