"""Applies the user's function to each example of a batch, counts what it adds or drops, and checks what it made."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator

from shardsmith.errors import UsageError
from transforms.kinds.kind import Kind
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code, Finding, Rejected, of_image
from transforms.model.ledger import Ledger

# It becomes the start of a file's name.
_SPLIT = re.compile(r"\w[^/\\\x00-\x1f]*")


def map_batch(batch: Batch, function: Callable[[Example], Iterable[Example]], kind: Kind) -> Batch:
    """Replaces each example by those that `function` makes of it. Each one past the first counts as an image found."""
    result = Batch()
    result.ledger.merge(batch.ledger)
    for example in batch.examples:
        before = kind.count_boxes(example.label)
        made = [_with_image(_well_formed(entry, example.path), example) for entry in function(example) or ()]
        if not (made := [entry for entry in made if entry.splits]):
            result.ledger.findings.append(Finding(Code.SKIPPED_BY_STEP, example.path, "was left out by a step"))
            result.ledger.count("skipped", 1, before)
            continue
        with _explaining_labels(example.path, kind):
            added = sum(kind.count_boxes(entry.label) for entry in made) - before
        result.ledger.count("found", len(made) - 1, max(added, 0))
        result.ledger.count("skipped", boxes=max(-added, 0))
        result.examples += made
    return result


def check_batch(batch: Batch, kind: Kind) -> Batch:
    """Holds the examples to the rules for annotations. It follows the user's last step, which may mend an earlier's."""
    result = Batch(places=batch.places)
    result.ledger.merge(batch.ledger)
    for example in batch.examples:
        _well_formed(example, getattr(example, "path", "A batch"))
        with _explaining_labels(example.path, kind):
            if checked := _checked(example, kind, result.ledger):
                result.examples.append(checked)
    return result


def _checked(example: Example, kind: Kind, ledger: Ledger) -> Example | None:
    boxes = kind.count_boxes(example.label)
    findings: list[Finding] = []
    try:
        label = kind.check_label(example.label, findings)
    except Rejected as rejection:
        ledger.findings += map(_after_a_step, rejection.findings)
        ledger.count("rejected", 1, boxes)
        return None
    if not findings:
        return example
    ledger.findings += of_image(example.name, findings := list(map(_after_a_step, findings)))
    ledger.count("skipped", boxes=boxes - kind.count_boxes(label))
    first_of_each = {found.code: found for found in reversed([*example.repairs, *findings])}
    return example._replace(label=label, repairs=tuple(first_of_each.values()))


def _after_a_step(finding: Finding) -> Finding:
    return finding._replace(seen=f"after a step of your own, {finding.seen}")


@contextlib.contextmanager
def _explaining_labels(path: str, kind: Kind) -> Iterator[None]:
    try:
        yield
    except (TypeError, AttributeError) as error:
        raise UsageError(
            f"{path}: a step gave it a label that is none for {kind.name} ({error}). "
            "Return a label of the same types as the one that the step got."
        ) from None


def _with_image(made: Example, given: Example) -> Example:
    """An example that was built anew keeps its image. For a row's, nothing else tells where that lies."""
    is_same = made.image is None and (made.path, made.stamp) == (given.path, given.stamp)
    return made._replace(image=given.image) if is_same else made


def _well_formed(example: object, path: str) -> Example:
    """Raises `UsageError` for what is a fault of the step's code, and not of its data."""
    if not isinstance(example, Example):
        raise UsageError(
            f"{path}: a step gave a {type(example).__name__} for it. "
            "Return an Example from MapExamples, and a list of them from FlatMapExamples."
        )
    if not isinstance(example.name, str) or not example.name:
        raise UsageError(f"{example.path}: a step gave it the name {example.name!r}. Give it some text.")
    splits = example.splits or ()
    if isinstance(splits, str) or not all(isinstance(split, str) and _SPLIT.fullmatch(split) for split in splits):
        raise UsageError(f"{example.path}: a step gave it the splits {splits!r}. Give a tuple of names: ('train',).")
    if len(set(splits)) < len(splits):
        raise UsageError(f"{example.path}: a step gave it the splits {splits!r}. Name each of them once.")
    if example.crop is not None and not _is_part_of_an_image(example.crop):
        raise UsageError(
            f"{example.path}: a step gave it the crop {example.crop}, which is no part of an image. "
            "Give left, top, right and bottom as shares of its size, from 0 to 1."
        )
    return example


def _is_part_of_an_image(crop: Iterable[float]) -> bool:
    with contextlib.suppress(TypeError, ValueError):
        left, top, right, bottom = crop
        return 0 <= left < right <= 1 and 0 <= top < bottom <= 1
    return False
