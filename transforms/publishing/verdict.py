"""Adds the receipts up, and decides whether the data passes."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from shardsmith import storage
from shardsmith.dataset.manifest import Account
from shardsmith.errors import TransientError
from shardsmith.statistics import Statistics
from shardsmith.text import counted, printable
from transforms.model.findings import FATAL_CODES, Code, Finding
from transforms.model.plan import Plan
from transforms.model.receipts import Receipt, WrittenShard
from transforms.model.summary import Cause, FindingGroup, SplitSummary, Summary
from transforms.publishing.cures import Circumstances, with_fitting_cure
from transforms.publishing.publication import Publication
from transforms.sharding.sampling import LEFT_OUT
from transforms.workdir.sorted_parts import merge_parts, write_part
from transforms.writing.measuring import add_shards

_EXAMPLES_KEPT = {"reject": 100, "repair": 3, "note": 3}


@dataclass
class Totals:
    """The sum of a run's receipts."""

    plan: Plan | None = None
    counts: Statistics = field(default_factory=Statistics)
    # By split, in order. Splits with no example are left out.
    shards: dict[str, list[WrittenShard]] = field(default_factory=dict)
    fingerprints: set[str] = field(default_factory=set)
    finding_parts: list[str] = field(default_factory=list)
    row_parts: list[str] = field(default_factory=list)

    def statistics(self, split: str) -> Statistics:
        return add_shards(self.shards[split])

    def named_count(self, split: str) -> int:
        """The count in the names of a split's shards."""
        extension = self.plan.extension(split) if self.plan else None
        return extension.named_count if extension else len(self.shards[split])


def add_up(receipts: Iterable[Receipt], keeps_empty_shards: bool) -> Totals:
    totals = Totals()
    by_split: defaultdict[str, list[WrittenShard]] = defaultdict(list)
    for receipt in receipts:
        totals.plan = totals.plan or receipt.plan
        totals.counts.merge(receipt.counts)
        totals.finding_parts += receipt.finding_parts
        totals.row_parts += receipt.row_parts
        if receipt.shard:
            totals.fingerprints.add(receipt.shard.fingerprint)
            by_split[receipt.shard.split].append(receipt.shard)
    for split in sorted(by_split, key=_split_order):
        shards = sorted(by_split[split], key=lambda shard: shard.number)
        if not (filled := [shard for shard in shards if shard.examples]):
            continue
        if totals.plan and (extension := totals.plan.extension(split)):
            # The others keep their names only if an empty one keeps its place.
            totals.shards[split] = shards[: max(extension.named_count, filled[-1].number + 1)]
        else:
            totals.shards[split] = shards if keeps_empty_shards else filled
    return totals


def judge(totals: Totals, run: Publication) -> Summary:
    """The run's summary. It also writes all findings, in order, to the work folder."""
    images, boxes = (Account(**totals.counts[unit]) for unit in ("images", "boxes"))
    if not images.balances or not boxes.balances:
        raise TransientError(
            f"The counts do not add up (images: {images}, boxes: {boxes}), so nothing was published. "
            "A step of your own that adds or drops examples must do so through MapExamples or FlatMapExamples."
        )
    empty = sorted(set(run.wanted_splits) - totals.shards.keys()) if totals.shards else []
    findings = [Finding(Code.EMPTY_SPLIT, "", f"No example fell to {split}") for split in empty]
    statistics = {split: totals.statistics(split) for split in totals.shards}
    planned = totals.plan.classes if totals.plan else ()
    classes, parameters = run.kind.conclude(planned, statistics, findings)
    parameters |= run.kind.decided_parameters(totals.plan.decisions) if totals.plan else {}
    parameters |= run.kind.tile_parameters
    findings += _not_in_train(statistics, run)
    files, unread_notes = run.work.read_account().settled(totals.counts)
    findings += unread_notes
    # Faulty annotations are found in the whole source, so those that --limit left out count as sound ones.
    annotated = images.written + images.rejected + totals.counts[LEFT_OUT]["images"]
    is_over_budget = images.rejected > run.settings.reject_budget.allowance(annotated)
    parts = totals.finding_parts + write_part(run.work, map(Finding.to_row, findings))
    groups = _write_findings(run, parts, Circumstances(run.kind, run.kind_options, run.settings, is_over_budget))
    splits = {
        split: SplitSummary(
            sum(shard.examples for shard in shards),
            len(shards),
            statistics[split].plain().get(f"{run.kind.unit}_by_class", {}),
        )
        for split, shards in totals.shards.items()
    }
    return Summary(
        kind=run.kind.name,
        unit=run.kind.unit,
        source=tuple(map(printable, run.source.description)),
        classes=classes,
        images=images,
        boxes=boxes,
        splits=splits,
        findings=groups,
        parameters=parameters,
        error=_failure(images, annotated, groups, run),
        shards_kept=sum(shard.was_kept for shards in totals.shards.values() for shard in shards),
        files=files,
    )


def _not_in_train(statistics: dict[str, Statistics], run: Publication) -> Iterator[Finding]:
    if "train" not in statistics and "train" not in run.wanted_splits:
        return
    trained = statistics.get("train", Statistics())["images_by_class"]
    for name, images in sum((split["images_by_class"] for split in statistics.values()), Counter[str]()).items():
        if not trained[name]:
            seen = f"The {run.kind.class_noun} {name!r} has {counted(images, 'image')}, and none in train"
            yield Finding(Code.CLASS_NOT_IN_TRAIN, "", seen)


def _split_order(split: str) -> tuple[int, str]:
    return {"train": 0, "val": 1, "test": 2}.get(split, 3), split


def _write_findings(run: Publication, parts: list[str], circumstances: Circumstances) -> tuple[FindingGroup, ...]:
    groups = []
    findings = (with_fitting_cure(Finding.from_row(row), circumstances) for row in merge_parts(run.work, parts))
    with storage.replacing(run.work.findings, durable=True) as file:
        for code, same_code in itertools.groupby(findings, lambda finding: finding.code):
            counts, examples = Counter[str](), defaultdict(list)
            for finding in same_code:
                file.write(json.dumps(finding.to_json(), ensure_ascii=False).encode() + b"\n")
                counts[finding.advice] += 1
                if counts[finding.advice] <= _EXAMPLES_KEPT[code.level]:
                    examples[finding.advice].append(str(finding))
            main, *others = (Cause(count, tuple(examples[advice]), advice) for advice, count in counts.most_common())
            groups.append(FindingGroup(code.level, code.public, counts.total(), main.examples, main.advice, (*others,)))
    return tuple(groups)


def _failure(images: Account, annotated: int, groups: tuple[FindingGroup, ...], run: Publication) -> str | None:
    """Why the data fails, as a sentence for the user, or None if it passes."""
    counts = {Code.named(group.code): group.count for group in groups}
    if unreadable := counts.get(Code.UNREADABLE_FILE):
        return f"{counted(unreadable, 'file')} cannot be read."
    if unknown := counts.get(Code.UNKNOWN_CLASS):
        return f"The label map lacks {counted(unknown, 'class')}."
    if Code.AMBIGUOUS_LABELS in counts:
        return "The labels can be read in two ways."
    if counts.keys() & FATAL_CODES:
        return "What the masks' values mean must be stated."
    if not run.source.image_count and not images.written:
        return "No image was found. Pass --images with the folder or the archive that holds them."
    if not images.written:
        return f"No example is left to write: of {counted(images.found, 'image')}, none passed."
    budget = run.settings.reject_budget
    if images.rejected > (allowed := budget.allowance(annotated)):
        return (
            f"{images.rejected:,} of {counted(annotated, 'image')} rejected, and --max-rejects "
            f"{budget.as_given} allows {allowed:,}. "
            f"Mend them, or pass --max-rejects {images.rejected} to go on without them."
        )
    return None
