"""Importing Beam, which is most of the time that a small job takes."""

import importlib
import logging
import sys
from typing import Any

# Beam loads these where it finds them, for features that our steps do not use. They are half of its import.
_OPTIONAL = ("pandas", "pyarrow", "pymongo", "bson")
# With the cloud extras installed, these take longer than all the rest. Only a cluster's runner may need them.
_CLOUDS = (
    "apache_beam.io.aws.s3filesystem",
    "apache_beam.io.gcp.bigquery",
    "apache_beam.io.gcp.gcsfilesystem",
    "apitools",
    "google.api_core.exceptions",
    "google.auth",
    "google.cloud.dataflow",
)

_is_trimmed = False


def trim() -> None:
    """Only for a process that runs nothing but our steps: Beam will go without its DataFrame and Parquet parts."""
    global _is_trimmed
    _is_trimmed = True


def import_beam(*, for_cluster: bool = False) -> Any:
    """Without its warnings about cloud libraries that we do not need. The first call decides what is loaded."""
    if "apache_beam" in sys.modules:
        return importlib.import_module("apache_beam")
    unwanted = _OPTIONAL if for_cluster else _OPTIONAL + _CLOUDS
    hidden = [name for name in unwanted if _is_trimmed and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        return importlib.import_module("apache_beam")
    finally:
        logging.disable(disabled)
        for name in hidden:
            del sys.modules[name]
