"""shardsmith's commands, as functions.

The launcher is the process that calls one of them. Workers are the processes that run the pipeline's steps.
Names load when first used, so that `--help` and `verify` do not wait for Beam.
"""

import importlib
from typing import TYPE_CHECKING

from beam_pipelines import own_transforms

if TYPE_CHECKING:
    from beam_pipelines.api import check, convert, generate_tfrecord, verify, xml_to_csv
    from beam_pipelines.runners.local.engine import LocalRunner
    from beam_pipelines.running import read_summary
    from transforms.config.options import Options
    from transforms.model.summary import RunFailed, Summary
    from transforms.workdir.progress import Progress

__all__ = [
    "LocalRunner",
    "Options",
    "Progress",
    "RunFailed",
    "Summary",
    "check",
    "convert",
    "generate_tfrecord",
    "read_summary",
    "verify",
    "xml_to_csv",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        own_transforms.require()
        module = "runners.local.engine" if name == "LocalRunner" else "api"
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
