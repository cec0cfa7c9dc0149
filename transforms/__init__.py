"""The steps of shardsmith's pipeline, and what travels between them.

    pipeline | ReadAnnotations(job) | GroupByImage(job) | AssignShards(job) | WriteShards(job) | PublishDataset(job)

Names load when first used, so that `--help` and `verify` do not wait for Beam.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transforms.job import Job
    from transforms.model.captions import Caption
    from transforms.model.examples import Batch, Example
    from transforms.model.objects import Box, Drawing, Skeleton
    from transforms.opening import open_job
    from transforms.steps.assign import AssignShards
    from transforms.steps.dataset import WriteDataset
    from transforms.steps.group import GroupByImage
    from transforms.steps.mapping import FlatMapExamples, MapExamples
    from transforms.steps.outcome import RequirePassed
    from transforms.steps.publish import PublishDataset, ReportFindings
    from transforms.steps.read import ReadAnnotations
    from transforms.steps.rows import FromRows
    from transforms.steps.write import WriteShards

__all__ = [
    "AssignShards",
    "Batch",
    "Box",
    "Caption",
    "Drawing",
    "Example",
    "FlatMapExamples",
    "FromRows",
    "GroupByImage",
    "Job",
    "MapExamples",
    "PublishDataset",
    "ReadAnnotations",
    "ReportFindings",
    "RequirePassed",
    "Skeleton",
    "WriteDataset",
    "WriteShards",
    "open_job",
]

_MODULES = {
    "model.captions": ("Caption",),
    "model.objects": ("Box", "Drawing", "Skeleton"),
    "model.examples": ("Batch", "Example"),
    "job": ("Job",),
    "opening": ("open_job",),
    "steps.assign": ("AssignShards",),
    "steps.dataset": ("WriteDataset",),
    "steps.group": ("GroupByImage",),
    "steps.mapping": ("FlatMapExamples", "MapExamples"),
    "steps.outcome": ("RequirePassed",),
    "steps.publish": ("PublishDataset", "ReportFindings"),
    "steps.read": ("ReadAnnotations",),
    "steps.rows": ("FromRows",),
    "steps.write": ("WriteShards",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
