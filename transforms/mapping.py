"""Applies a function to each example of a batch, and counts the images and boxes that it adds or drops."""

from collections.abc import Callable

from transforms.kinds.kind import Kind
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger


def map_batch(batch: Batch, function: Callable[[Example], Example | None], kind: Kind) -> Batch:
    result = Batch(ledger=Ledger())
    result.ledger.merge(batch.ledger)
    for example in batch.examples:
        before = kind.count_boxes(example.label)
        if (mapped := function(example)) is None or not mapped.splits:
            result.ledger.findings.append(Finding(Code.SKIPPED_BY_STEP, example.path, "was left out by a step"))
            result.ledger.count("skipped", 1, before)
            continue
        added = kind.count_boxes(mapped.label) - before
        result.ledger.count("found" if added > 0 else "skipped", boxes=abs(added))
        result.examples.append(mapped)
    return result
