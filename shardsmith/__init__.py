"""A finished dataset: read it and verify it. Nothing here needs Beam.

`shardsmith.readers.tensorflow` and `shardsmith.readers.pytorch` feed it to those frameworks.
"""

from shardsmith.errors import DataError, ShardsmithError, TransientError, UsageError
from shardsmith.example import read_examples
from shardsmith.manifest import Manifest, read_manifest
from shardsmith.readers.plain import Reader
from shardsmith.verification import Verification, verify
from shardsmith.version import VERSION as __version__

__all__ = [
    "DataError",
    "Manifest",
    "Reader",
    "ShardsmithError",
    "TransientError",
    "UsageError",
    "Verification",
    "__version__",
    "read_examples",
    "read_manifest",
    "verify",
]
