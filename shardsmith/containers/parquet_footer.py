"""What our Parquet files add to their footer: each row's checksum and its image's range, and the classes' ids.

It is no part of the Arrow schema, so a file that another tool has changed and saved again does not have it.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shardsmith.containers.container import CHECKSUM_BYTES
from shardsmith.labels.label_map import LabelClass

KEY = b"shardsmith"

ROW = np.dtype([("checksum", f"V{CHECKSUM_BYTES}"), ("offset", "<u8"), ("length", "<u4")])


class Footer(NamedTuple):
    classes: tuple[LabelClass, ...]
    # Of the type `ROW`.
    rows: NDArray[np.void]

    def to_bytes(self) -> bytes:
        """The value for `KEY`. It starts with its own checksum."""
        classes = [[entry.id, entry.name] for entry in self.classes]
        text = json.dumps({"classes": classes, "rows": base64.b64encode(self.rows.tobytes()).decode()}).encode()
        return _checksum(text) + text

    @classmethod
    def of(cls, metadata: Mapping[bytes, bytes]) -> Self | None:
        """Takes it from a file's key-value metadata. None for another tool's file. Raises ValueError."""
        if KEY not in metadata:
            return None
        stated, text = metadata[KEY][:8], metadata[KEY][8:]
        if stated != _checksum(text):
            raise ValueError("its metadata fails its checksum")
        fields = json.loads(text)
        classes = tuple(LabelClass(number, name) for number, name in fields["classes"])
        return cls(classes, np.frombuffer(base64.b64decode(fields["rows"]), ROW))


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)
