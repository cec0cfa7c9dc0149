"""The checks of what became of the source, and of which splits there are."""

from collections.abc import Iterator, Sequence

from shardsmith.labels.kinds import NO_IMAGE, UNLABELLED
from shardsmith.text import counted, shortened
from shardsmith.viewing.findings import FindingGroup
from shardsmith.viewing.report import codes
from shardsmith.viewing.report.checks.check import Check, Link, Status, some
from shardsmith.viewing.report.facts import Facts
from shardsmith.viewing.report.splits import role_of, trains

# Images are seldom rejected at random, so without a larger share the rest may be no fair sample.
_MOST_REJECTED = 0.1


def checks(facts: Facts) -> Iterator[Check]:
    found = facts.survey
    if found.kind is NO_IMAGE or found.kind is UNLABELLED:
        lacking = "image" if found.kind is NO_IMAGE else "label"
        advice = "This command shows their keys:"
        text = f"The records have no {lacking} under a known key"
        yield Check(Status.LOOK, text, advice, command=f"shardsmith inspect {facts.arguments}")
    if found.broken_images:
        text = f"{counted(found.broken_images, 'image')} cannot be decoded"
        yield Check(Status.FIX, text, "This command names them:", command=f"shardsmith verify {facts.arguments}")
    yield from _findings(facts)
    yield _splits(facts)


def beyond_the_report(facts: Facts) -> Iterator[Check]:
    """What no report checks."""
    advice = "The report reads only some records. This command reads them all:"
    yield Check(
        Status.NOT_CHECKED, "Whether every record is sound", advice, command=f"shardsmith verify {facts.arguments}"
    )
    if facts.survey.kind is not NO_IMAGE:
        links = [Link("Look at the images", "images")]
        yield Check(Status.NOT_CHECKED, "Whether the labels are true of their images", "Only you can tell.", links)


def _splits(facts: Facts) -> Check:
    splits = [name for name, split in facts.survey.splits.items() if split.examples]
    roles, names = set(map(role_of, splits)), some([shortened(split, 40) for split in splits])
    if not any(map(trains, splits)):
        return Check(Status.LOOK, f"No split is named train: there {'is only' if len(splits) == 1 else 'are'} {names}")
    if "val" in roles:
        return Check(Status.PASSED, "There are splits for training and for validation")
    harm = "Choosing a model on test makes its scores too good" if "test" in roles else "Overfitting will not show"
    advice = f"{harm}. Add one, or divide all images anew, as with --split train=0.8,val=0.1,test=0.1."
    return Check(Status.LOOK, f"There is no val split, only {names}", advice)


def _findings(facts: Facts) -> Iterator[Check]:
    if (manifest := facts.dataset.manifest) is None:
        advice = "Loose files keep no account of their source."
        yield Check(Status.NOT_CHECKED, "Whether images were lost, or labels need a repair", advice)
        return
    account = manifest.images
    rejects = [group for group in facts.findings if group.level == "reject"]
    skips = [group for group in facts.findings if group.code in codes.SKIPS]
    others = [group for group in facts.findings if group.code not in codes.ROUTINE | codes.CHECKED_APART]
    of_all = f"of {counted(account.found, 'image')}"
    if account.rejected or rejects:
        text = f"{account.rejected:,} {of_all} {_was(account.rejected)} rejected"
        status = Status.FIX if account.rejected > _MOST_REJECTED * account.found else Status.LOOK
        yield Check(status, text, "The dataset lacks them. Mend their files, and convert again.", _links(rejects))
    if account.skipped:
        text = f"{account.skipped:,} {of_all} {_was(account.skipped)} skipped"
        yield Check(Status.LOOK, text, "The dataset lacks them.", _links(skips))
    if account.written == account.found and not rejects:
        yield Check(Status.PASSED, "Every image that was found was written")
    if repairs := [group for group in others if group.level == "repair"]:
        total = sum(group.total for group in repairs)
        text = f"{counted(total, 'repair')} {_was(total)} made"
        yield Check(Status.LOOK, text, "See that the result is what was meant.", _links(repairs))
    else:
        yield Check(Status.PASSED, "No label that was written needed a repair")
    if notes := [group for group in others if group.level == "note"]:
        text = f"The conversion left {counted(sum(group.total for group in notes), 'note')} for you to judge"
        yield Check(Status.LOOK, text, "", _links(notes))


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def _links(groups: Sequence[FindingGroup]) -> list[Link]:
    return [Link(f"{group.code} ({group.total:,})", "findings", group.code) for group in groups]
