"""A finished dataset: read it, verify it, look at it and export it. Nothing here needs Beam.

`shardsmith.readers.tensorflow` and `shardsmith.readers.pytorch` feed it to those frameworks.
"""

import importlib
from typing import TYPE_CHECKING

from shardsmith.containers.tfrecord import read_examples
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.errors import DataError, ShardsmithError, TransientError, UsageError
from shardsmith.readers.plain import Reader
from shardsmith.verification.datasets import verify
from shardsmith.verification.results import Verification
from shardsmith.version import VERSION as __version__

if TYPE_CHECKING:
    from shardsmith.exporting.exporter import Export, export
    from shardsmith.viewing.diffing import diff
    from shardsmith.viewing.frames import catalog, dataframes
    from shardsmith.viewing.inspection import inspect
    from shardsmith.viewing.previewing import Preview, preview
    from shardsmith.viewing.reporting import report

__all__ = [
    "DataError",
    "Export",
    "Manifest",
    "Preview",
    "Reader",
    "ShardsmithError",
    "TransientError",
    "UsageError",
    "Verification",
    "__version__",
    "catalog",
    "dataframes",
    "diff",
    "export",
    "inspect",
    "preview",
    "read_examples",
    "read_manifest",
    "report",
    "verify",
]

# These load when first used, so that training code does not wait for pandas.
_LAZY = {
    "Export": "exporting.exporter",
    "Preview": "viewing.previewing",
    "catalog": "viewing.frames",
    "dataframes": "viewing.frames",
    "diff": "viewing.diffing",
    "export": "exporting.exporter",
    "inspect": "viewing.inspection",
    "preview": "viewing.previewing",
    "report": "viewing.reporting",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
