"""Applies a function to each example of a batch, and counts the images and boxes that it adds or drops."""

from collections.abc import Callable, Iterable

from shardsmith.errors import UsageError
from transforms.kinds.kind import Kind
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code, Finding


def map_batch(batch: Batch, function: Callable[[Example], Iterable[Example]], kind: Kind) -> Batch:
    """Replaces each example by those that `function` makes of it. Each one past the first counts as an image found."""
    result = Batch()
    result.ledger.merge(batch.ledger)
    for example in batch.examples:
        before = kind.count_boxes(example.label)
        if not (made := [_checked(entry) for entry in function(example) if entry.splits]):
            result.ledger.findings.append(Finding(Code.SKIPPED_BY_STEP, example.path, "was left out by a step"))
            result.ledger.count("skipped", 1, before)
            continue
        added = sum(kind.count_boxes(entry.label) for entry in made) - before
        result.ledger.count("found", len(made) - 1, max(added, 0))
        result.ledger.count("skipped", boxes=max(-added, 0))
        result.examples += made
    return result


def _checked(example: Example) -> Example:
    if example.crop is not None:
        left, top, right, bottom = example.crop
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise UsageError(
                f"{example.path}: a step gave it the crop {example.crop}, which is no part of an image. "
                "Give left, top, right and bottom as shares of its size, from 0 to 1."
            )
    return example
