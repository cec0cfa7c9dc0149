"""What a run came to."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from shardsmith.dataset.manifest import Account, FileAccount
from shardsmith.errors import DataError
from shardsmith.labels.label_map import LabelClass


@dataclass(frozen=True)
class SplitSummary:
    """The counts of one split."""

    examples: int
    shards: int
    # In the summary's unit.
    by_class: dict[str, int]


@dataclass(frozen=True)
class Cause:
    """The findings of one code that have one cure."""

    count: int
    # The first few, each with its file.
    examples: tuple[str, ...]
    advice: str


@dataclass(frozen=True)
class FindingGroup:
    """All findings with one code."""

    level: str
    code: str
    count: int
    # The first few, each with its file.
    examples: tuple[str, ...]
    # What was done, and the flag or edit that changes it. It is that of the examples, and of most of the others.
    advice: str
    # The findings that need another cure than most, the commonest first.
    other_causes: tuple[Cause, ...] = ()

    @property
    def causes(self) -> tuple[Cause, ...]:
        others = sum(cause.count for cause in self.other_causes)
        return Cause(self.count - others, self.examples, self.advice), *self.other_causes


@dataclass(frozen=True)
class Summary:
    """What a run found and wrote, as the command prints it."""

    kind: str
    # What the splits count a class by: boxes, pixels, images or characters.
    unit: str
    # What was found in the source, in words.
    source: tuple[str, ...]
    classes: tuple[LabelClass, ...]
    # Where nothing was published, `written` counts what passed its checks.
    images: Account
    boxes: Account
    splits: dict[str, SplitSummary]
    findings: tuple[FindingGroup, ...]
    # As in the manifest.
    parameters: dict[str, Any]
    # Why the data failed, or None.
    error: str | None = None
    output: str | None = None
    # The file that lists every finding, where one outlives the run.
    findings_file: str | None = None
    # About this run rather than the dataset, so no findings.
    warnings: tuple[str, ...] = ()
    shards_kept: int = 0
    # The processes that wrote shards, or checked their images, in this run.
    workers: int = 0
    files: FileAccount = dataclasses.field(default_factory=FileAccount)
    # What --incremental did to the images of an earlier dataset. See `image_changes`.
    changes: dict[str, int] | None = None
    # The id and the page of the job on its cluster, where the launcher submitted one.
    job_id: str | None = None
    job_url: str | None = None

    @property
    def ok(self) -> bool:
        return self.error is None

    def to_json(self) -> dict[str, Any]:
        classes = [{"id": entry.id, "name": entry.name} for entry in self.classes]
        return {"ok": self.ok, **dataclasses.asdict(self), "classes": classes}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Summary":
        nested: dict[str, Any] = {
            "source": tuple(fields["source"]),
            "classes": tuple(LabelClass(**entry) for entry in fields["classes"]),
            "images": Account(**fields["images"]),
            "boxes": Account(**fields["boxes"]),
            "files": FileAccount(**fields.get("files", {})),
            "splits": {name: SplitSummary(**split) for name, split in fields["splits"].items()},
            "findings": tuple(map(_group_from_json, fields["findings"])),
            "warnings": tuple(fields["warnings"]),
        }
        return cls(**{key: value for key, value in (fields | nested).items() if key != "ok"})


def _group_from_json(fields: dict[str, Any]) -> FindingGroup:
    others = (Cause(**cause | {"examples": tuple(cause["examples"])}) for cause in fields.get("other_causes", ()))
    nested: dict[str, Any] = {"examples": tuple(fields["examples"]), "other_causes": tuple(others)}
    return FindingGroup(**fields | nested)


def image_changes(written: int, added: int = 0, changed: int = 0, removed: int = 0) -> dict[str, int]:
    """A summary's `changes`. An image is changed if its name, pixels, label or splits are."""
    return {"added": added, "changed": changed, "removed": removed, "unchanged": written - added - changed}


class RunFailed(DataError):
    """The data failed, and nothing was published. `summary` has the findings."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        causes = (cause for group in self.summary.findings if group.level == "reject" for cause in group.causes)
        rejects = [f"{cause.examples[0]} {cause.advice}" for cause in causes]
        return "\n  ".join([str(self.summary.error), *rejects])
