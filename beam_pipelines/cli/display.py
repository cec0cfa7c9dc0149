"""What the terminal shows. Users' text is never read as markup or as control codes."""

import os
import shlex
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from shardsmith import layout
from shardsmith.dataset.manifest import Account
from shardsmith.errors import RESTORE
from shardsmith.labels.kinds import KINDS
from shardsmith.text import counted, printable
from shardsmith.verification.results import Verification
from transforms.model.findings import Code
from transforms.model.summary import FindingGroup, Summary

console = Console(stderr=True, markup=False, highlight=False, emoji=False)

_LEVEL_STYLES = {"reject": "bold red", "repair": "yellow", "note": "cyan"}
_CLASSES_SHOWN = 20
_FAULTS_SHOWN = 50


def say(text: str = "", style: str = "") -> None:
    """Prints a line on standard error."""
    # Left to the terminal to wrap, so that a path can be copied and a log searched.
    console.print(Text(printable(text), style), soft_wrap=True)


def show_error(message: str) -> None:
    for line in message.split("\n"):
        say(line, "red")


def show_summary(summary: Summary, in_full: bool) -> None:
    """Prints a run's counts, findings and verdict. `in_full` adds every class and more examples of findings."""
    say(f"Found {'; '.join(summary.source)}.")
    if summary.splits:
        say()
        console.print(_split_table(summary, in_full))
    say()
    say(f"Files:  {', '.join(f'{count:,} {name}' for name, count in vars(summary.files).items())}")
    say(f"Images: {_account(summary.images, summary.output is not None)}")
    if KINDS[summary.kind].accounts_for_boxes:
        say(f"Boxes:  {_account(summary.boxes, summary.output is not None)}")
    if summary.changes:
        say(f"Update: {', '.join(f'{count:,} {name}' for name, count in summary.changes.items())}")
    if summary.findings:
        say()
        # The gravest last, where the eye lands.
        for group in sorted(summary.findings, key=lambda group: -list(_LEVEL_STYLES).index(group.level)):
            _show_group(group, len(group.examples) if in_full or _is_grave(group) else 1)
        if summary.findings_file:
            say(f"Every finding is in {_short(summary.findings_file)}")
        elif any(group.count > 1 for group in summary.findings):
            say("--findings FILE writes every finding to a file.")
    say()
    for warning in summary.warnings:
        say(warning, "yellow")
    if summary.error:
        show_error(f"Failed, and nothing was written. {summary.error}")
    elif summary.output:
        kept = f", keeping {counted(summary.shards_kept, 'shard')} of an earlier run" if summary.shards_kept else ""
        workers = f" with {counted(summary.workers, 'worker')}" if summary.workers else ""
        say(f"Wrote {_short(summary.output)}{workers}{kept}.", "bold green")
        if summary.findings_file == f"{summary.output}/{layout.FINDINGS}":
            say(f"Look at it before you train: shardsmith report {shlex.quote(_short(summary.output))}")
    else:
        say("Passed: convert would write this dataset.", "bold green")


def show_verification(result: Verification) -> None:
    for remark, count in sorted(result.remarks.items()):
        say(f"note: {remark} ({counted(count, 'record')}).", _LEVEL_STYLES["note"])
    for fault in result.faults[:_FAULTS_SHOWN]:
        say(f"{fault._replace(path=_short(fault.path))}.")
    if (hidden := result.fault_count - len(result.faults[:_FAULTS_SHOWN])) > 0:
        say(f"... and {hidden:,} more.")
    scope = f"{counted(result.records, 'record')} in {counted(result.files, 'file')}"
    if result.ok:
        say(f"Verified {scope}.", "bold green")
    else:
        show_error(f"Failed: {counted(result.fault_count, 'fault')} among {scope}. {RESTORE}")


def _split_table(summary: Summary, in_full: bool) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 3))
    table.add_column(overflow="fold")
    for name in summary.splits:
        table.add_column(name, justify="right")
    splits = summary.splits.values()
    table.add_row("examples", *(f"{split.examples:,}" for split in splits))
    if summary.output:
        table.add_row("shards", *(f"{split.shards:,}" for split in splits))
    unit = "labels" if summary.parameters.get("multi_label") else summary.unit
    table.add_row(unit, *(f"{sum(split.by_class.values()):,}" for split in splits))
    totals = sum((Counter(split.by_class) for split in splits), Counter[str]())
    shown = {name for name, _ in totals.most_common(None if in_full else _CLASSES_SHOWN)}
    for number, name, _ in summary.classes:
        if name in shown:
            counts = (f"{split.by_class.get(name, 0):,}" for split in splits)
            table.add_row(Text(f"{number:>4} {printable(name) if name.strip() else repr(name)}"), *counts)
    if len(totals) > len(shown):
        rest = (sum(count for name, count in split.by_class.items() if name not in shown) for split in splits)
        table.add_row(f"     {len(totals) - len(shown):,} more", *(f"{count:,}" for count in rest))
    return table


def _account(account: Account, is_written: bool) -> str:
    outcomes = {
        "written" if is_written else "passed": account.written,
        "rejected": account.rejected,
        "skipped": account.skipped,
    }
    return f"{account.found:,} found, " + ", ".join(f"{count:,} {name}" for name, count in outcomes.items())


def _is_grave(group: FindingGroup) -> bool:
    """Whether each of its findings may be about other data that was left out."""
    return group.level == "reject" or group.code == Code.UNREAD_FILE.public


def _show_group(group: FindingGroup, examples: int) -> None:
    say(f"{group.level} {group.code} ({group.count:,})", _LEVEL_STYLES[group.level])
    for example in group.examples[:examples]:
        say(f"  {example}")
    if group.count > examples > 1:
        say(f"  ... and {group.count - examples:,} more.")
    say(f"    {group.advice}", "dim")


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd().rstrip("/") + "/")
