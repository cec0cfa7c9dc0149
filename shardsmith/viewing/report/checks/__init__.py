"""The checks behind the report's verdict. A check passes only if it ran on the whole dataset."""

from typing import NamedTuple

from shardsmith.text import counted
from shardsmith.viewing.report.checks import classes, leakage, source
from shardsmith.viewing.report.checks.check import Check, Status
from shardsmith.viewing.report.facts import Facts


class Verdict(NamedTuple):
    """Whether the dataset is fit to train on, and the checks that say so."""

    status: Status
    headline: str
    summary: str
    # By the value of their status.
    checks: dict[str, list[Check]]
    of_leakage: list[Check]


def judge(facts: Facts) -> Verdict:
    of_leakage = list(leakage.checks(facts))
    checks = [*of_leakage, *source.checks(facts), *classes.checks(facts), *source.beyond_the_report(facts)]
    by_status = {status.value: [check for check in checks if check.status is status] for status in Status}
    fix, look, unchecked, passed = map(len, by_status.values())
    if fix:
        status, headline = Status.FIX, f"Not fit to train on yet: {counted(fix, 'problem')} to fix"
    elif facts.dataset.manifest is None:
        status, headline = Status.NOT_CHECKED, "Too little could be checked to call it fit to train on"
    elif look:
        status, headline = Status.LOOK, f"Look at {counted(look, 'warning')} before you train"
    else:
        status, headline = Status.PASSED, "Fit to train on, as far as it was checked"
    summary = f"{counted(passed, 'check')} passed, and {unchecked:,} did not run."
    if look and status is not Status.LOOK:
        summary = f"There {'is' if look == 1 else 'are'}{' also' * bool(fix)} {counted(look, 'warning')}. {summary}"
    return Verdict(status, headline, summary, by_status, of_leakage)
