"""What `verify` prints."""

import re
from collections import Counter

from beam_pipelines.cli.summary_display import LEVEL_STYLES
from beam_pipelines.cli.terminal import Line, clipped, nearby, rows_left, rows_of, show
from shardsmith.errors import RESTORE
from shardsmith.text import counted
from shardsmith.verification.results import Verification

_REMARKS_SHOWN, _ALIKE_SHOWN = 5, 3


def show_verification(result: Verification) -> None:
    """Prints the verdict, and as many of the faults as fit the screen."""
    remarks = [
        Line(clipped(f"note: {remark} ({counted(count, 'record')}).", 2), LEVEL_STYLES["note"])
        for remark, count in sorted(result.remarks.most_common(_REMARKS_SHOWN))
    ]
    if hidden := len(result.remarks) - len(remarks):
        remarks.append(Line(f"--json lists {counted(hidden, 'more note')}.", LEVEL_STYLES["note"]))
    ending = []
    if len(result.loose_splits) > 1:
        splits = ", ".join(f"{count:,} in {split}" for split, count in result.loose_splits.items())
        ending.append(Line(clipped(f"Records: {splits}.", 3)))
    scope = f"{counted(result.records, 'record')} in {counted(result.files, 'file')}"
    if result.ok:
        ending.append(Line(f"Verified {scope}.", "bold green"))
    else:
        # Files with no manifest may be of any tool, which has no --force.
        are_loose = result.loose_splits and result.loose_splits.total() == result.records
        cure = "Copy the files again, or write them again." if are_loose else RESTORE
        ending.append(Line(f"Failed: {counted(result.fault_count, 'fault')} among {scope}. {cure}", "red"))
    show([*remarks, *_faults(result, rows_left() - rows_of([*remarks, *ending])), *ending])


def _faults(result: Verification, rows: int) -> list[Line]:
    lines: list[Line] = []
    seen = Counter[tuple[str, str]]()
    for fault in result.faults:
        # Without its numbers and its image's name, a message says what sort of fault it is.
        seen[sort := (fault.path, re.sub(r"\d+| \(.*\)", "", fault.message))] += 1
        if fault.record is not None and seen[sort] > _ALIKE_SHOWN:
            continue
        line = Line(clipped(f"{fault._replace(path=nearby(fault.path))}.", 5))
        if rows_of([*lines, line]) >= rows:
            break
        lines.append(line)
    if hidden := result.fault_count - len(lines):
        lines.append(Line(f"... and {hidden:,} more. --json lists the first of each file."))
    return lines
