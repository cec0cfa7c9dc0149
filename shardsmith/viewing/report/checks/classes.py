"""The checks of the classes or characters: their names, and how they are spread."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from shardsmith.text import class_text, counted, letters_and_digits, shortened
from shardsmith.viewing.report.balance import ClassRow
from shardsmith.viewing.report.checks.check import Check, Link, Status, some
from shardsmith.viewing.report.facts import Facts
from shardsmith.viewing.report.splits import MOST_SPLITS, trains

_TABLE = (Link("See the table", "classes"),)
_STRATIFY = "Convert with --split and --stratify."
# The commonest class is in this many times as many images as the rarest.
_IMBALANCE = 10


def checks(facts: Facts) -> Iterator[Check]:
    found = facts.survey
    for conflict in found.conflicts[:5]:
        yield Check(Status.FIX, shortened(conflict, 200).rstrip("."), "Write the records with one label map.", _TABLE)
    used = [row for row in facts.rows if row.amount]
    if used and not found.kind.vocabulary.may_share_ids:
        yield _similar_names(facts, used)
    if facts.classified < facts.examples:
        text = f"Whether {found.kind.vocabulary.plural} are rare, missing or unevenly split"
        yield Check(Status.NOT_CHECKED, text, f"Only the first {counted(facts.classified, 'record')} were read.")
    elif used:
        yield from _missing(facts, used)
        yield from _spread(facts, used)
    elif found.kind.empty_warning:
        yield Check(Status.FIX, found.kind.empty_warning)


def _name(row: ClassRow) -> str:
    return f"“{class_text(row.name, 30)}”"


def _are(facts: Facts, rows: Sequence[ClassRow], state: str) -> str:
    subject = f"{counted(len(rows), facts.survey.kind.vocabulary.noun)} {'is' if len(rows) == 1 else 'are'}"
    return f"{subject} {state}: {some([_name(row) for row in rows])}"


def _similar_names(facts: Facts, rows: list[ClassRow]) -> Check:
    by_plain = defaultdict(list)
    for row in rows:
        by_plain[letters_and_digits(row.name)].append(_name(row))
    if alike := [" and ".join(names[:4]) for names in by_plain.values() if len(names) > 1]:
        advice = "A model must tell them apart. If they are one class, convert with --rename OLD=NEW."
        return Check(Status.LOOK, f"Class names look alike: {some(alike)}", advice, _TABLE)
    if facts.is_estimate:
        return Check(Status.NOT_CHECKED, "Whether class names look alike", "None do in the records that were read.")
    return Check(Status.PASSED, "No two class names differ only in case or punctuation")


def _missing(facts: Facts, rows: list[ClassRow]) -> Iterator[Check]:
    vocabulary, splits = facts.survey.kind.vocabulary, list(facts.survey.splits)
    training = set(filter(trains, splits))
    if unlearnt := [row for row in rows if training and training <= set(row.missing_from)]:
        # A character that is never seen costs a few words, and a class all of its score.
        status = Status.LOOK if vocabulary.may_share_ids else Status.FIX
        text = _are(facts, unlearnt, "missing from training")
        yield Check(status, text, f"No model can learn what it never sees. Add images, or {_STRATIFY.lower()}", _TABLE)
    for split in [split for split in splits if split not in training][:MOST_SPLITS]:
        if missing := [row for row in rows if split in row.missing_from]:
            text = _are(facts, missing, f"missing from {shortened(split, 40)}")
            yield Check(Status.LOOK, text, "That split's score says nothing of what it lacks.", _TABLE)
    if len(splits) > 1 and not any(row.missing_from for row in rows):
        yield Check(Status.PASSED, f"Every {vocabulary.noun} that is used is in every split")
    if unused := [row for row in facts.rows if not row.amount]:
        yield Check(Status.LOOK, _are(facts, unused, "never used"), "", _TABLE)


def _spread(facts: Facts, rows: list[ClassRow]) -> Iterator[Check]:
    vocabulary = facts.survey.kind.vocabulary
    skewed = [row for row in rows if row.skew]
    if skewed and (skew := skewed[0].skew):
        advice = (
            f"{skew.share:.1%} of the {skew.unit} in {shortened(skew.split, 40)} show {_name(skewed[0])}, "
            f"against {skew.elsewhere:.1%} elsewhere. {_STRATIFY}"
        )
        yield Check(Status.LOOK, _are(facts, skewed, "unevenly split"), advice, _TABLE)
    elif len(facts.survey.splits) > 1 and not any(row.missing_from for row in rows):
        yield Check(
            Status.PASSED, f"No {vocabulary.noun} is clearly in twice the share of one split's images as of the others'"
        )
    rarest, commonest = min(rows, key=lambda row: row.images), max(rows, key=lambda row: row.images)
    if rare := sorted((row for row in rows if row.is_rare), key=lambda row: row.images):
        advice = f"{_name(rarest)} is in {counted(rarest.images, facts.example_noun)}."
        yield Check(Status.LOOK, _are(facts, rare, "rare"), advice, _TABLE)
    elif commonest.images >= _IMBALANCE * rarest.images and not vocabulary.may_share_ids:
        advice = f"{_name(commonest)} is in {counted(commonest.images, facts.example_noun)}"
        advice += f", and {_name(rarest)} in {rarest.images:,}."
        yield Check(Status.LOOK, "The classes are out of balance", advice, _TABLE)
    elif len(rows) > 1:
        yield Check(Status.PASSED, f"No {vocabulary.noun} is in far fewer images than the average one")
