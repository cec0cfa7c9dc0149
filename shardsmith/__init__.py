"""A finished dataset: read its manifest and records, and verify it. Nothing here needs Beam."""

from shardsmith.errors import DataError, ShardsmithError, TransientError, UsageError
from shardsmith.example import read_examples
from shardsmith.manifest import Manifest, read_manifest
from shardsmith.verification import Verification, verify
from shardsmith.version import VERSION as __version__

__all__ = [
    "DataError",
    "Manifest",
    "ShardsmithError",
    "TransientError",
    "UsageError",
    "Verification",
    "__version__",
    "read_examples",
    "read_manifest",
    "verify",
]
